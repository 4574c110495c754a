/* Opening connections, and answering segments that belong to none (RFC 9293, 3.10.7.1 to 3). */
#pragma once

#include "dataplane/net/tcp/connection.h"

static inline bool handshake_at_limit(const struct net_stack *stack)
{
	return stack->tcp.groups[TCP_GROUP_OPEN].count >= stack->options.max_connections;
}

/* Begins an active open. NULL when the heap is full. */
struct tcp_connection *handshake_connect(struct net_stack *stack, const struct net_flow *flow);

/* For a segment that has no connection. Returns the one that its cookie made, if it had one. */
struct tcp_connection *handshake_stranger(struct net_stack *stack,
					  const struct tcp_segment *segment);

/* For a SYN that takes the place of a connection in TIME-WAIT. */
void handshake_reopen(struct tcp_connection *old, const struct tcp_segment *segment);

/* For a segment in SYN-SENT. */
void handshake_syn_sent(struct tcp_connection *connection, const struct tcp_segment *segment);

/* For an acceptable ACK in SYN-RECEIVED. False if the rest of the segment is to be dropped. */
bool handshake_complete(struct tcp_connection *connection, const struct tcp_segment *segment);
