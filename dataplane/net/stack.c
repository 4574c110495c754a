#include "dataplane/net/stack.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/stages.h"
#include "dataplane/net/ip.h"

#define MAX_VLAN 4094
#define MIN_BUFFER_BYTES (4 * KIB)
#define MAX_BUFFER_BYTES (64 * MIB)
#define MAX_RTO_FLOOR_MS 60000
#define MAX_ACK_DELAY_US 500000 /* RFC 9293, 3.8.6.3 */

DEFINE_COUNTER_TABLE(net_counter_table, "net", NET_COUNTERS);

struct net_options net_default_options(void)
{
	return (struct net_options){
		.mtu = 1500,
		.announces = true,
		.rto_floor_ms = 200,
		.ack_delay_us = 1000,
		.give_up_ms = 120000,
		.linger_ms = 30000,
		.keepalive_idle_ms = 120000,
		.keepalive_interval_ms = 15000,
		.keepalive_probes = 4,
		.max_connections = 65536,
		.max_half_open = 1024,
		.max_time_wait = 4096,
		.receive_bytes = 1 * MIB,
		.send_bytes = 4 * MIB,
	};
}

static int check_ranges(const struct net_options *options, struct error *error)
{
	const struct {
		const char *name;
		uint32_t value, least, most;
	} ranges[] = {
		{"the prefix length", options->prefix_length, 1, 32},
		{"the MTU", options->mtu, NET_MIN_MTU, NET_MAX_MTU},
		{"the VLAN", options->vlan, 0, MAX_VLAN},
		{"the RTO floor in ms", options->rto_floor_ms, 1, MAX_RTO_FLOOR_MS},
		{"the ACK delay in us", options->ack_delay_us, 0, MAX_ACK_DELAY_US},
		{"the time to give up in ms", options->give_up_ms, 1, UINT32_MAX},
		{"the keepalive interval in ms", options->keepalive_interval_ms, 1, UINT32_MAX},
		{"the number of keepalive probes", options->keepalive_probes, 1, UINT8_MAX},
		{"the limit on connections", options->max_connections, 1, UINT32_MAX},
		{"the limit on TIME_WAIT entries", options->max_time_wait, 1, UINT32_MAX},
		{"the receive window", options->receive_bytes, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES},
		{"the send buffer", options->send_bytes, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES},
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most)
			return error_set(error, -EINVAL, "%s is %u, and must be from %u to %u",
					 ranges[i].name, ranges[i].value, ranges[i].least,
					 ranges[i].most);
	return 0;
}

#define DOTTED "%u.%u.%u.%u"
#define DOTTED_ARGS(address) \
	(address) >> 24, (address) >> 16 & 0xff, (address) >> 8 & 0xff, (address)&0xff

static int check_setup(const struct net_stack *stack, struct error *error)
{
	const struct net_options *options = &stack->options;
	uint32_t inline_bytes = stack->env.device->limits.inline_bytes;

	if (!ip_is_host(stack, options->address))
		return error_set(error, -EINVAL, DOTTED "/%u is not the address of a host",
				 DOTTED_ARGS(options->address), options->prefix_length);
	if (options->gateway && !net_on_link(stack, options->gateway))
		return error_set(error, -EINVAL,
				 "the gateway " DOTTED " is not another host of " DOTTED "/%u",
				 DOTTED_ARGS(options->gateway), DOTTED_ARGS(options->address),
				 options->prefix_length);
	if (options->mtu + stack->link_header_size > inline_bytes)
		return error_set(error, -EINVAL,
				 "the MTU is %u, but the device's frames hold only %u bytes",
				 options->mtu, inline_bytes);
	if (sodium_init() < 0)
		return error_set(error, -EIO, "cannot initialise libsodium");
	return 0;
}

int net_create(const struct net_options *options, const struct net_environment *environment,
	       struct net_stack **created, struct error *error)
{
	int result = check_ranges(options, error);
	if (result < 0)
		return result;

	struct net_stack *stack = must_allocate(1, sizeof(*stack));
	*stack = (struct net_stack){
		.env = *environment,
		.options = *options,
		.netmask = UINT32_MAX << (32 - options->prefix_length),
		.link_header_size = ETHERNET_SIZE + (options->vlan ? VLAN_TAG_SIZE : 0),
	};
	result = check_setup(stack, error);
	if (result < 0) {
		free(stack);
		return result;
	}
	arp_init(stack);
	tcp_init(stack);
	*created = stack;
	return 0;
}

void net_destroy(struct net_stack *stack)
{
	tcp_destroy(stack);
	arp_destroy(stack);
	sodium_memzero(stack->options.secret, sizeof(stack->options.secret));
	free(stack);
}

unsigned net_flush(struct net_stack *stack)
{
	IN_STAGE(STAGE_TCP);
	if (unlikely(stack->backlog_count > 0))
		ethernet_send_backlog(stack);

	unsigned work = tcp_flush(stack);
	work += (unsigned)(stack->counters.packets_sent - stack->packets_flushed);
	stack->packets_flushed = stack->counters.packets_sent;
	return work;
}

bool net_pending(const struct net_stack *stack)
{
	return !list_empty(&stack->tcp.events) ||
	       (stack->link_up && (stack->backlog_count > 0 || !list_empty(&stack->tcp.output)));
}

void net_set_link(struct net_stack *stack, bool up)
{
	if (up == stack->link_up)
		return;
	stack->link_up = up;
	if (up) {
		arp_link_up(stack);
		tcp_link_up(stack);
	}
}

struct transport *net_transport(struct net_stack *stack)
{
	return &stack->tcp.transport;
}

const struct net_counters *net_counters(const struct net_stack *stack)
{
	return &stack->counters;
}

struct net_gauges net_gauges(const struct net_stack *stack)
{
	return (struct net_gauges){
		.connections = stack->tcp.groups[TCP_GROUP_OPEN].count,
		.half_open = stack->tcp.groups[TCP_GROUP_HALF_OPEN].count,
		.time_wait = stack->tcp.groups[TCP_GROUP_TIME_WAIT].count,
		.neighbors = (uint32_t)stack->arp.table.count,
	};
}
