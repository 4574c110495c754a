/* Starts DPDK so that it shares no file, socket or name with any other process. */
#pragma once

#include "dataplane/port/state.h"

/* After the ports are planned. The calling thread becomes DPDK's main one, on the control cores. */
int eal_start(struct ports *ports, struct error *error) MUST_USE;
