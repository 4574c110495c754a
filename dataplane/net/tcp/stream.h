/*
 * A connection as its owner sees it. A stream takes only about what the peer's window and the
 * congestion window can use, so its owner keeps the backlog and a slow reader holds next to
 * nothing.
 */
#pragma once

#include "dataplane/net/tcp/connection.h"

extern const struct stream_ops tcp_stream_ops;

/* Calls `writable`, if it is owed and there is room. */
void tcp_offer_room(struct tcp_connection *connection);

/* Gives writers that found no pool their turns, while it lasts. Returns how many had one. */
unsigned tcp_serve_starved(struct net_stack *stack);
void tcp_starved_timer_fire(struct timer *timer);
