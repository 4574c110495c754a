/* What happens between the two ends: the path's MTU (RFC 1191), ICMP errors, ARP and the link. */
#pragma once

#include "dataplane/net/tcp/connection.h"

/* The MSS that we offer. */
static inline uint16_t path_local_mss(const struct net_stack *stack)
{
	return (uint16_t)(stack->options.mtu - IPV4_SIZE - TCP_SIZE);
}

/* Sets the segment size to the most that both ends allow. */
void path_reset_mss(struct tcp_connection *connection);
