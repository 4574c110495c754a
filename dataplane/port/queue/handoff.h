/* What one thread passes to another on the same port, by reference, over the mailbox's rings. */
#pragma once

#include "dataplane/port/queue/queue.h"

void handoff_init(struct queue *queue);

/* Takes a received packet to the thread that owns its flow, or drops and counts it. */
void handoff_steer(struct queue *queue, unsigned thread, struct rte_mbuf *packet);

/* Tells every other thread's stack. */
void handoff_neighbor(struct queue *queue, const struct net_neighbor *neighbor);

/* For a thread that has no queue pair: takes a packet to send, after asking whether there is room.
 */
bool handoff_can_relay(struct queue *queue);
void handoff_relay(struct queue *queue, struct rte_mbuf *packet);

/* The oldest packet that another thread wants sent, or NULL. Taking it frees its room. */
struct rte_mbuf *handoff_take_guest(struct queue *queue);
