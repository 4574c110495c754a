#include "tests/unit/dataplane/net/support/segment.h"

#include "base/check.h"

static uint8_t *put16(uint8_t *at, uint32_t value)
{
	store_be16(at, (uint16_t)value);
	return at + 2;
}

static uint8_t *put32(uint8_t *at, uint32_t value)
{
	store_be32(at, value);
	return at + 4;
}

static struct frame *ethernet_frame(const struct conversation *conversation, uint16_t type,
				    size_t size)
{
	struct frame *frame = frame_create((conversation->vlan ? 18 : 14) + size);
	struct mac_address local = mac_of(conversation->flow.local_address);
	uint8_t *at = mempcpy(mempcpy(frame->bytes, &local, 6), &conversation->peer_mac, 6);

	if (conversation->vlan)
		at = put16(put16(at, 0x8100), conversation->vlan);
	put16(at, type);
	return frame;
}

static uint8_t *put_ip(uint8_t *at, uint32_t from, uint32_t to, uint8_t protocol, size_t size)
{
	at = put32(put16(put16(at, 0x4500), (uint32_t)(20 + size)), 0x4000);
	return put32(put32(put16(put16(at, 64 << 8 | protocol), 0), from), to);
}

struct frame *ip_frame(const struct conversation *conversation, uint8_t protocol, size_t size)
{
	struct frame *frame = ethernet_frame(conversation, 0x0800, 20 + size);

	put_ip(frame_network(frame), conversation->flow.peer_address,
	       conversation->flow.local_address, protocol, size);
	frame_seal_ip(frame);
	return frame;
}

struct frame *arp_frame(const struct conversation *conversation, uint16_t operation,
			uint32_t target)
{
	struct frame *frame = ethernet_frame(conversation, 0x0806, 28);
	uint8_t *at = put16(put16(put32(frame_network(frame), 0x00010800), 0x0604), operation);

	at = put32(mempcpy(at, &conversation->peer_mac, 6), conversation->flow.peer_address);
	put32(at + 6, target);
	if (operation == 1)
		memset(frame->bytes, 0xff, 6);
	return frame;
}

struct frame *icmp_error_frame(const struct conversation *conversation, uint8_t type, uint8_t code,
			       uint16_t mtu, uint32_t sequence)
{
	const struct net_flow *flow = &conversation->flow;
	struct frame *frame = ip_frame(conversation, IPPROTO_ICMP, 8 + 20 + 8);
	uint8_t *at = put32(put32(frame_transport(frame), (uint32_t)type << 24 | code << 16), mtu);

	at = put_ip(at, flow->local_address, flow->peer_address, IPPROTO_TCP, 1480);
	put32(put16(put16(at, flow->local_port), flow->peer_port),
	      conversation->local_base + sequence);
	frame_seal_transport(frame);
	return frame;
}

static uint8_t *put_options(uint8_t *at, const struct segment *segment, uint32_t local_base)
{
	unsigned count = 0;

	if (segment->raw_options.data)
		return mempcpy(at, segment->raw_options.data, segment->raw_options.size);
	if (segment->mss)
		at = put16(put16(at, 0x0204), segment->mss);
	if (segment->sack_permitted)
		at = put16(at, 0x0402);
	if (segment->stamped)
		at = put32(put32(put32(at, 0x0101080a), segment->timestamp), segment->echo);
	if (segment->scales)
		at = put32(at, 0x01030300 | segment->shift);
	while (count < ARRAY_SIZE(segment->sacks) &&
	       (segment->sacks[count].start || segment->sacks[count].end))
		count++;
	if (count > 0)
		at = put32(at, 0x01010502 + 8 * count);
	for (const struct block *block = segment->sacks; count > 0; count--, block++)
		at = put32(put32(at, local_base + block->start), local_base + block->end);
	return at;
}

struct frame *segment_frame(const struct conversation *conversation, const struct segment *segment)
{
	uint8_t options[80] = {0};
	size_t options_size = ALIGN_UP(
		(size_t)(put_options(options, segment, conversation->local_base) - options), 4);
	struct frame *frame =
		ip_frame(conversation, IPPROTO_TCP, 20 + options_size + segment->size);
	uint8_t *at = frame_transport(frame);

	ASSERT(options_size <= 40);
	at = put16(put16(at, conversation->flow.peer_port), conversation->flow.local_port);
	at = put32(at, conversation->peer_base + segment->sequence);
	at = put32(at, conversation->local_base + segment->ack);
	at = put16(put16(at, (uint32_t)(20 + options_size) << 10 | segment->flags),
		   segment->window);
	at = mempcpy(put32(at, 0), options, options_size);
	pattern_fill(at, segment->sequence - !(segment->flags & SYN), segment->size);
	frame_seal_transport(frame);
	return frame;
}

static void read_option(struct segment *segment, const uint8_t *option, uint32_t peer_base)
{
	switch (option[0]) {
	case 2:
		segment->mss = load_be16(option + 2);
		break;
	case 3:
		segment->scales = true;
		segment->shift = option[2];
		break;
	case 4:
		segment->sack_permitted = true;
		break;
	case 5:
		for (size_t i = 0; i < (option[1] - 2U) / 8; i++)
			segment->sacks[i] =
				(struct block){load_be32(option + 2 + 8 * i) - peer_base,
					       load_be32(option + 6 + 8 * i) - peer_base};
		break;
	default:
		ASSERT(option[0] == 8);
		segment->stamped = true;
		segment->timestamp = load_be32(option + 2);
		segment->echo = load_be32(option + 6);
	}
}

struct segment segment_read(struct conversation *conversation, struct frame *frame)
{
	const uint8_t *tcp = frame_transport(frame), *payload = tcp + (tcp[12] >> 4) * 4;

	ASSERT(frame_is_tcp(frame));
	if (tcp[13] & SYN)
		conversation->local_base = load_be32(tcp + 4);

	struct segment segment = {
		.flags = tcp[13] & ~PSH,
		.sequence = load_be32(tcp + 4) - conversation->local_base,
		.ack = tcp[13] & ACK ? load_be32(tcp + 8) - conversation->peer_base : 0,
		.size = (uint32_t)(frame->bytes + frame->size - payload),
		.window = load_be16(tcp + 14),
	};
	for (const uint8_t *option = tcp + 20; option < payload;
	     option += *option == 1 ? 1 : option[1])
		if (*option != 1)
			read_option(&segment, option, conversation->peer_base);
	ASSERT(pattern_matches(payload, segment.sequence - 1, segment.size));
	return segment;
}
