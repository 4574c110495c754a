/*
 * The stack's device: from its packets to the device's queue. What the ring does not take waits in
 * a backlog, and when that is full the stack waits. A loan travels as an external mbuf, and goes
 * back to its pool only when the driver frees that.
 */
#pragma once

#include "dataplane/port/queue/queue.h"

void transmit_init(struct queue *queue);

/* Gives the device what it will take, and returns how many packets. */
unsigned transmit_flush(struct queue *queue);

/* Frees whatever waits to be sent. */
void transmit_discard(struct queue *queue);

static inline bool transmit_waiting(const struct queue *queue)
{
	return queue->backlog_count > 0 || queue->first_guest;
}
