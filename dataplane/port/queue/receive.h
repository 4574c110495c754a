/* From the device's queue to the stack that owns each packet. */
#pragma once

#include "dataplane/port/queue/queue.h"

/* Takes a burst from the device, unless one is waiting. Returns how many packets wait. */
unsigned receive_fetch(struct queue *queue);

/* Fetches, and passes each packet on. Returns how many. */
unsigned receive_burst(struct queue *queue);

/* Borrows a packet for this thread's stack. */
void receive_deliver(struct queue *queue, const struct rte_mbuf *packet);
