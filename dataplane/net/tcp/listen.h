/* The transport: listeners, and outbound connections with their choice of source port. */
#pragma once

#include "dataplane/net/net.h"

extern const struct transport_ops tcp_transport_ops;

/* NULL when nobody listens on the port. */
struct acceptor *tcp_acceptor_of(const struct net_stack *stack, uint16_t port);
void tcp_unlisten_all(struct net_stack *stack);
