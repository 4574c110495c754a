/* A port's life as a DPDK device, step by step. Only the keeper calls these. */
#pragma once

#include "dataplane/port/state.h"

/* Before DPDK starts: decides queues, rings and buffers, and checks what it can of the host. */
int port_plan(struct port *port, struct error *error) MUST_USE;

/* Makes the devices, and settles the plan against what they offer. */
int port_probe(struct port *port, struct error *error) MUST_USE;

/* Needs the queues' pools. */
int port_start(struct port *port, struct error *error) MUST_USE;

/* For a paused port whose device has asked to be reset. */
int port_reset(struct port *port, struct device *device, struct error *error) MUST_USE;

/* Undoes whichever steps were taken. The drivers then hold no buffer. */
void port_stop(struct port *port);
