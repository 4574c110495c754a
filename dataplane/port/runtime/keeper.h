/* The keeper thread (see state.h), and the stages through which it takes the ports. */
#pragma once

#include "dataplane/port/state.h"

/* Starts a thread that takes none of the application's signals, nor do those that it starts. */
int ports_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
		       struct error *error) MUST_USE;

/* Returns when the ports run, or have failed and are stopped. Either way, call keeper_finish. */
int keeper_start(struct ports *ports, struct error *error) MUST_USE;

/* With the lock: has the devices closed, and waits for it. */
void keeper_stop_ports(struct ports *ports);

/* Frees DPDK's memory and ends the thread. */
void keeper_finish(struct ports *ports);
