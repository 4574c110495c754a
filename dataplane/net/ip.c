#include "dataplane/net/ip.h"

#include "dataplane/net/icmp.h"

#define TIME_TO_LIVE 64

static bool in_subnet(const struct net_stack *stack, uint32_t address)
{
	return ((address ^ stack->options.address) & stack->netmask) == 0;
}

bool ip_is_host(const struct net_stack *stack, uint32_t address)
{
	uint32_t network = address >> 24, host = address & ~stack->netmask;

	if (network == 0 || network == IN_LOOPBACKNET || IN_MULTICAST(address) ||
	    address == INADDR_BROADCAST)
		return false;
	/* Both addresses of a /31 are hosts (RFC 3021). */
	return !in_subnet(stack, address) || stack->options.prefix_length >= 31 ||
	       (host != 0 && host != ~stack->netmask);
}

uint32_t ip_next_hop(const struct net_stack *stack, uint32_t address)
{
	if (address == stack->options.address || !ip_is_host(stack, address))
		return 0;
	return in_subnet(stack, address) ? address : stack->options.gateway;
}

bool net_on_link(const struct net_stack *stack, uint32_t address)
{
	/* Clouds give a host a /32, and a gateway that is on the link all the same. */
	bool lone_gateway = stack->options.prefix_length == 32 && address == stack->options.gateway;

	return (in_subnet(stack, address) || lone_gateway) && net_reaches(stack, address);
}

bool net_reaches(const struct net_stack *stack, uint32_t address)
{
	return ip_next_hop(stack, address) != 0;
}

bool pieces_add_up(struct pieces pieces, struct checksum checksum)
{
	for (struct slice piece; pieces_next(&pieces, &piece);)
		checksum_add(&checksum, piece.data, piece.size);
	return checksum_good(&checksum);
}

static bool header_adds_up(const uint8_t *header, size_t size)
{
	struct checksum checksum = checksum_of(header, size);

	return checksum_good(&checksum);
}

static size_t bytes_present(const struct net_input *input, const struct link_payload *link)
{
	size_t size = link->size;

	for (unsigned i = 1; i < input->part_count; i++)
		size += input->parts[i].size;
	return size;
}

static void dispatch(struct net_stack *stack, const struct net_input *input,
		     const struct link_payload *link, size_t header_size)
{
	const uint8_t *header = link->data;
	uint32_t size = load_be16(header + IPV4_LENGTH); /* leaves out the frame's padding */
	struct ip_packet packet = {
		.back.address = load_be32(header + IPV4_SOURCE),
		.payload = {{header, MIN(link->size, size)}, input->parts + 1, size},
		.checksum_good = input->l4_checksum_good,
	};

	memcpy(&packet.back.mac, input->parts->data + ETHERNET_SOURCE, MAC_SIZE);
	pieces_skip(&packet.payload, (uint32_t)header_size);
	if (header[IPV4_PROTOCOL] == IPPROTO_TCP)
		tcp_input(stack, &packet);
	else if (header[IPV4_PROTOCOL] == IPPROTO_ICMP)
		icmp_input(stack, &packet);
	else
		stack->counters.drop_ip_protocol++;
}

void ip_input(struct net_stack *stack, const struct net_input *input,
	      const struct link_payload *link)
{
	const uint8_t *header = link->data;
	size_t header_size = ipv4_header_size(header, link->size);

	if (header_size == 0 || load_be16(header + IPV4_LENGTH) < header_size ||
	    load_be16(header + IPV4_LENGTH) > bytes_present(input, link))
		stack->counters.drop_ip_malformed++;
	else if (!input->ip_checksum_good && !header_adds_up(header, header_size))
		stack->counters.drop_ip_checksum++;
	else if (load_be32(header + IPV4_DESTINATION) != stack->options.address)
		stack->counters.drop_ip_other_address++;
	else if (!net_reaches(stack, load_be32(header + IPV4_SOURCE)))
		stack->counters.drop_ip_source++;
	else if (ipv4_is_fragment(header))
		stack->counters.drop_ip_fragment++;
	else
		dispatch(stack, input, link, header_size);
}

uint8_t *ip_write(const struct net_stack *stack, uint8_t *frame, const struct ip_route *route,
		  uint8_t protocol, uint32_t payload_size, struct net_output *output)
{
	uint8_t *header = ethernet_write(stack, frame, &route->mac, ETHERNET_TYPE_IP);

	store_be16(header + IPV4_VERSION, 0x4500);
	store_be16(header + IPV4_LENGTH, (uint16_t)(IPV4_SIZE + payload_size));
	store_be16(header + IPV4_ID, route->id);
	store_be16(header + IPV4_FRAGMENT, IPV4_DONT_FRAGMENT);
	header[IPV4_TTL] = TIME_TO_LIVE;
	header[IPV4_PROTOCOL] = protocol;
	store_be16(header + IPV4_CHECKSUM, 0);
	store_be32(header + IPV4_SOURCE, stack->options.address);
	store_be32(header + IPV4_DESTINATION, route->address);

	output->l2_size = stack->link_header_size;
	output->l3_size = IPV4_SIZE;
	output->fill_ip_checksum = stack->env.device->limits.ip_checksum;
	if (!output->fill_ip_checksum) {
		/* Summed from the values: loading the narrow stores above as words would stall. */
		struct checksum checksum =
			checksum_of_words((uint64_t)0x4500 + IPV4_SIZE + payload_size + route->id +
					  IPV4_DONT_FRAGMENT + (TIME_TO_LIVE << 8 | protocol) +
					  stack->options.address + route->address);

		checksum_store(&checksum, header + IPV4_CHECKSUM);
	}
	return header + IPV4_SIZE;
}
