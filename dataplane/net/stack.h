/* The state that a stack's layers share. Private to this folder. */
#pragma once

#include "dataplane/net/arp.h"
#include "dataplane/net/net.h"
#include "dataplane/net/tcp/tcp.h"
#include "dataplane/net/wire.h"

#define BACKLOG_FRAMES 32

/* Headers with no payload, from a sender that keeps no state to send them again from. */
struct short_frame {
	struct net_output output;
	uint8_t bytes[ETHERNET_SIZE + VLAN_TAG_SIZE + IPV4_SIZE + TCP_MAX_SIZE];
};

struct net_stack {
	struct net_environment env;
	struct net_options options;

	uint32_t netmask;
	uint8_t link_header_size;
	bool link_up;
	uint64_t packets_flushed; /* counters.packets_sent when the last flush ended */
	struct rate_limit echo_limit;

	struct arp arp;
	struct tcp tcp;
	struct net_counters counters;

	/* Short frames that found the device full. They go first, so bulk cannot starve ARP. */
	unsigned backlog_count;
	struct short_frame backlog[BACKLOG_FRAMES];
};

static inline uint64_t stack_now(const struct net_stack *stack)
{
	return stack->env.clock->now_ns;
}
