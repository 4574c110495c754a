/*
 * A queue's mbufs. The stack keeps no received packet, and every other holder has a bound, so the
 * pool is sized for all of them at once and sending can never starve receiving.
 */
#pragma once

#include "dataplane/port/queue/queue.h"

/* The private area of an mbuf that carries a loan. */
struct loan_part {
	struct rte_mbuf_ext_shared_info shared;
};

/* The most packets on one lane. */
unsigned pools_lane_limit(const struct port *port);

/* The most memory that one queue's pools take. */
size_t pools_bytes(const struct port *port);

bool pools_create(struct queue *queue, int socket) MUST_USE;
