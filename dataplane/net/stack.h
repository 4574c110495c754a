/* The state that a stack's layers share. Private to this folder. */
#pragma once

#include "dataplane/net/arp.h"
#include "dataplane/net/net.h"
#include "dataplane/net/tcp/tcp.h"

struct net_stack {
	const struct clock *clock;
	struct timers *timers;
	struct span_pool *pool;
	struct heap *heap;
	struct net_device *device;
	struct net_hooks hooks;
	struct net_options options;

	uint32_t netmask;
	uint8_t link_header_size;
	bool link_up;
	uint64_t packets_flushed; /* counters.packets_sent when the last flush ended */
	struct rate_limit echo_limit;

	struct arp arp;
	struct tcp tcp;
	struct net_counters counters;
};

static inline uint64_t stack_now(const struct net_stack *stack)
{
	return stack->clock->now_ns;
}
