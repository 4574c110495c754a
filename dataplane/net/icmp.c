#include "dataplane/net/icmp.h"

#include <errno.h>

#define ECHO_INTERVAL_NS (100 * NS_PER_US)
#define ECHO_BURST 100

static bool is_error(uint8_t type)
{
	return type == ICMP_TYPE_UNREACHABLE || type == ICMP_TYPE_TIME_EXCEEDED;
}

const uint8_t *icmp_quoted_segment(const uint8_t *message, size_t size, struct net_flow *flow)
{
	if (size < ICMP_SIZE || !is_error(message[ICMP_AT_TYPE]))
		return NULL;

	const uint8_t *ip = message + ICMP_SIZE;
	size_t header_size = ipv4_header_size(ip, size - ICMP_SIZE);
	if (header_size == 0 || size < ICMP_SIZE + header_size + ICMP_QUOTED_BYTES ||
	    ip[IPV4_PROTOCOL] != IPPROTO_TCP || ipv4_is_fragment(ip))
		return NULL;

	const uint8_t *tcp = ip + header_size;
	*flow = (struct net_flow){
		.peer_address = load_be32(ip + IPV4_DESTINATION),
		.local_address = load_be32(ip + IPV4_SOURCE),
		.peer_port = load_be16(tcp + TCP_AT_DESTINATION),
		.local_port = load_be16(tcp + TCP_AT_SOURCE),
	};
	return tcp;
}

static int errno_of(const uint8_t *message)
{
	if (message[ICMP_AT_TYPE] != ICMP_TYPE_UNREACHABLE)
		return -EHOSTUNREACH;
	switch (message[ICMP_AT_CODE]) {
	case ICMP_CODE_NO_NETWORK:
		return -ENETUNREACH;
	case ICMP_CODE_NO_PROTOCOL:
	case ICMP_CODE_NO_PORT:
		return -ECONNREFUSED;
	case ICMP_CODE_TOO_BIG:
		return -EMSGSIZE;
	default:
		return -EHOSTUNREACH;
	}
}

static void report_error(struct net_stack *stack, struct slice message)
{
	struct net_flow flow;
	const uint8_t *tcp = icmp_quoted_segment(message.data, message.size, &flow);

	if (!tcp || flow.local_address != stack->options.address ||
	    !tcp_path_error(stack, &flow, load_be32(tcp + TCP_AT_SEQUENCE), errno_of(message.data),
			    load_be16(message.data + ICMP_AT_MTU)))
		stack->counters.drop_icmp_unmatched++;
}

static void send_echo_reply(struct net_stack *stack, const struct ip_packet *request)
{
	struct pieces pieces = request->payload;
	uint32_t size = pieces.size;
	struct net_output output = {.inline_size = stack->link_header_size + IPV4_SIZE + size};
	uint8_t *frame = ethernet_begin(stack, 0);

	if (!frame) {
		stack->counters.replies_lost++;
		return;
	}
	uint8_t *reply = ip_write(stack, frame, &request->back, IPPROTO_ICMP, size, &output);
	uint8_t *end = reply;
	for (struct slice piece; pieces_next(&pieces, &piece);)
		end = mempcpy(end, piece.data, piece.size);
	reply[ICMP_AT_TYPE] = ICMP_TYPE_ECHO_REPLY;
	store_be16(reply + ICMP_AT_CHECKSUM, 0);

	struct checksum checksum = checksum_of(reply, size);
	checksum_store(&checksum, reply + ICMP_AT_CHECKSUM);
	ethernet_send(stack, &output);
	stack->counters.echo_replies_sent++;
}

static void answer_echo(struct net_stack *stack, const struct ip_packet *request)
{
	if (IPV4_SIZE + request->payload.size > stack->options.mtu)
		stack->counters.drop_icmp_malformed++;
	else if (!rate_limit_take(&stack->echo_limit, stack_now(stack), ECHO_INTERVAL_NS,
				  ECHO_BURST))
		stack->counters.drop_icmp_limited++;
	else
		send_echo_reply(stack, request);
}

void icmp_input(struct net_stack *stack, const struct ip_packet *packet)
{
	struct slice message = packet->payload.first;

	/* A NIC's verdict on the checksum covers TCP and UDP only. */
	if (message.size < ICMP_SIZE)
		stack->counters.drop_icmp_malformed++;
	else if (!pieces_add_up(packet->payload, (struct checksum){0}))
		stack->counters.drop_icmp_checksum++;
	else if (message.data[ICMP_AT_TYPE] == ICMP_TYPE_ECHO)
		answer_echo(stack, packet);
	else if (is_error(message.data[ICMP_AT_TYPE]))
		report_error(stack, message);
	else
		stack->counters.drop_icmp_type++;
}
