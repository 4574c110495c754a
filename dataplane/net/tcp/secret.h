/* The numbers that a peer must not be able to guess. All are SipHash under the stack's secret. */
#pragma once

#include "dataplane/net/net.h"
#include "dataplane/net/tcp/header.h"

/* A cookie is good in the period in which it was made, and in the next. */
#define COOKIE_PERIOD_NS (32 * NS_PER_S)

/* RFC 6528: it rises with time for one flow, and tells nothing of another's. */
uint32_t secret_initial_sequence(const struct net_stack *stack, const struct net_flow *flow);

/* Added to the timestamp clock, which would otherwise give away the uptime. */
uint32_t secret_timestamp_offset(const struct net_stack *stack, const struct net_flow *flow);

/* Where the next search for a source port begins (RFC 6056). */
uint32_t secret_port_offset(struct net_stack *stack, const struct net_flow *flow);

/* An initial sequence number that holds what the peer's SYN offered. */
uint32_t secret_make_cookie(const struct net_stack *stack, const struct net_flow *flow,
			    uint32_t peer_sequence, const struct tcp_offer *offer);

/* Gets the offer back, with the MSS rounded down. False if the cookie is forged or old. */
bool secret_open_cookie(const struct net_stack *stack, const struct net_flow *flow,
			uint32_t peer_sequence, uint32_t cookie, struct tcp_offer *offer);
