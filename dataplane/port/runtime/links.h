/* How the keeper tells the threads about a port: its link, and whether they may touch it. */
#pragma once

#include "dataplane/port/state.h"

/* These need the lock. */

/* Asks the device, and publishes any change. */
void port_check_link(struct port *port);

/* On return no thread is in the port's driver, and none enters it until port_resume. */
void port_pause(struct port *port);
void port_resume(struct port *port);

/* Leaves a paused port so for good, with its link down. */
void port_give_up(struct port *port, const struct error *error);

/* Without the lock: waits until every thread has begun a new turn, or is asleep. */
void ports_wait_for_threads(struct ports *ports);
