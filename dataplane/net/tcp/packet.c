#include "dataplane/net/tcp/packet.h"

/* Below these, a copy costs less than the descriptors and the reference counts. */
#define WORTH_LENDING_BYTES 1024
#define WORTH_A_LOAN_BYTES 256

static uint32_t whole_segments(uint32_t size, uint32_t most, uint32_t mss)
{
	return size <= most ? size : most - most % mss;
}

/* The most payload that one packet may have. */
static uint32_t packet_limit(const struct net_stack *stack, uint32_t mss, uint32_t headers_size)
{
	const struct net_device_limits *limits = &stack->env.device->limits;
	uint32_t most = MIN(limits->tso_bytes, (uint32_t)IPV4_MAX_PACKET + stack->link_header_size);

	if (!limits->tcp_checksum || most < headers_size + mss || mss < limits->tso_min_mss ||
	    mss > limits->tso_max_mss)
		return mss;
	return most - headers_size;
}

/* How many of the loans so far reach into the frame in which the next one would start. */
static unsigned loans_in_last_frame(const struct payload *payload, uint32_t mss)
{
	uint32_t in_frame = payload->size % mss, covered = 0;
	unsigned count = 0;

	while (count < payload->loan_count && covered < in_frame)
		covered += (uint32_t)payload->loans[payload->loan_count - ++count].size;
	return count;
}

static bool may_add_loan(const struct payload *payload, const struct net_device_limits *limits,
			 uint32_t mss)
{
	return payload->loan_count < MIN(limits->loans_per_packet, PAYLOAD_MAX_LOANS) &&
	       (limits->loans_per_frame == 0 ||
		loans_in_last_frame(payload, mss) < limits->loans_per_frame);
}

/* Covers as much of `size` as the limits allow. Nothing can be copied after the first loan. */
static void lay_out(struct payload *payload, const struct net_device_limits *limits, uint32_t size,
		    uint32_t mss, uint32_t copy_limit)
{
	const struct span *span = payload->span;

	for (uint32_t offset = payload->offset; payload->size < size;) {
		if (offset == span->size) {
			span = span->next;
			offset = 0;
		}
		uint32_t part = MIN(span->size - offset, size - payload->size);
		bool reachable = span->buffer->io_address != 0;

		if (payload->loan_count == 0 && (!reachable || part < WORTH_A_LOAN_BYTES) &&
		    payload->copied + part <= copy_limit) {
			payload->copied += part;
		} else if (reachable && may_add_loan(payload, limits, mss)) {
			part = MIN(part, limits->loan_bytes);
			payload->own_chunks |= (uint32_t)!span->lent << payload->loan_count;
			payload->loans[payload->loan_count++] =
				(struct loan){span->buffer, span->data + offset, part};
		} else {
			return;
		}
		payload->size += part;
		offset += part;
	}
}

static void shorten(struct payload *payload, uint32_t size)
{
	while (payload->size > size && payload->loan_count > 0) {
		struct loan *last = &payload->loans[payload->loan_count - 1];
		uint32_t cut = MIN((uint32_t)last->size, payload->size - size);

		payload->size -= cut;
		last->size -= cut;
		payload->loan_count -= last->size == 0;
	}
}

static void return_own_chunks(const struct payload *payload, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (payload->own_chunks >> i & 1)
			buffer_return(payload->loans[i].buffer);
}

/* The device can only retain a loan that exists, and the queue owns its chunks outright. */
static bool lend_own_chunks(const struct payload *payload)
{
	for (unsigned i = 0; i < payload->loan_count; i++) {
		if ((payload->own_chunks >> i & 1) && !buffer_lend(payload->loans[i].buffer)) {
			return_own_chunks(payload, i);
			return false;
		}
	}
	return true;
}

static bool gather_loans(struct payload *payload, const struct net_device_limits *limits,
			 uint32_t size, uint32_t mss, uint32_t copy_limit)
{
	if (size < WORTH_LENDING_BYTES || limits->loans_per_packet == 0)
		return false;
	lay_out(payload, limits, size, mss, copy_limit);
	shorten(payload, whole_segments(size, payload->size, mss));
	return payload->size - payload->copied >= WORTH_LENDING_BYTES &&
	       payload->size >= MIN(size, mss) && lend_own_chunks(payload);
}

void payload_gather(struct payload *payload, const struct net_stack *stack, const struct span *span,
		    uint32_t offset, uint32_t size, uint32_t mss, uint32_t header_size)
{
	const struct net_device_limits *limits = &stack->env.device->limits;
	uint32_t headers_size = stack->link_header_size + IPV4_SIZE + header_size;
	uint32_t copy_limit = limits->inline_bytes - headers_size;

	payload->span = span;
	payload->offset = offset;
	payload->size = payload->copied = payload->loan_count = payload->own_chunks = 0;
	if (size > mss)
		size = whole_segments(size, packet_limit(stack, mss, headers_size), mss);
	if (!gather_loans(payload, limits, size, mss, copy_limit)) {
		payload->size = payload->copied = whole_segments(size, copy_limit, mss);
		payload->loan_count = 0;
	}
	payload->tso_mss = payload->size > mss ? (uint16_t)mss : 0;
}

static void copy_prefix(const struct payload *payload, uint8_t *to)
{
	const struct span *span = payload->span;
	uint32_t offset = payload->offset;

	for (uint32_t left = payload->copied; left > 0; span = span->next, offset = 0) {
		uint32_t part = MIN(span->size - offset, left);

		to = mempcpy(to, span->data + offset, part);
		left -= part;
	}
}

static void fill_checksum(const struct net_stack *stack, const struct ip_route *route,
			  uint8_t *segment, uint32_t header_size, const struct payload *payload)
{
	struct checksum checksum = checksum_begin_tcp(stack->options.address, route->address,
						      header_size + payload->size);

	checksum_add(&checksum, segment, header_size + payload->copied);
	for (unsigned i = 0; i < payload->loan_count; i++)
		checksum_add(&checksum, payload->loans[i].data, payload->loans[i].size);
	checksum_store(&checksum, segment + TCP_AT_CHECKSUM);
}

/* Writes the inline bytes. */
static struct net_output compose(const struct net_stack *stack, uint8_t *frame,
				 const struct ip_route *route, const struct tcp_header *header,
				 const struct payload *payload)
{
	uint32_t header_size = tcp_header_size(header);
	struct net_output output = {
		.inline_size = stack->link_header_size + IPV4_SIZE + header_size + payload->copied,
		.loans = payload->loans,
		.loan_count = payload->loan_count,
		.l4_size = (uint8_t)header_size,
		.fill_tcp_checksum = stack->env.device->limits.tcp_checksum,
		.tso_mss = payload->tso_mss,
	};
	uint8_t *segment =
		ip_write(stack, frame, route, IPPROTO_TCP, header_size + payload->size, &output);

	tcp_header_write(header, segment);
	copy_prefix(payload, segment + header_size);
	if (!output.fill_tcp_checksum)
		fill_checksum(stack, route, segment, header_size, payload);
	return output;
}

static const struct payload no_payload;

bool tcp_packet_send(struct net_stack *stack, const struct ip_route *route,
		     const struct tcp_header *header, const struct payload *payload)
{
	if (!payload)
		payload = &no_payload;

	uint8_t *frame = ethernet_begin(stack, payload->loan_count);
	if (frame) {
		struct net_output output = compose(stack, frame, route, header, payload);

		ethernet_send(stack, &output);
		stack->counters.bytes_lent += payload->size - payload->copied;
		stack->counters.tso_packets += payload->tso_mss != 0;
	}
	return_own_chunks(payload, payload->loan_count);
	return frame != NULL;
}

bool tcp_packet_reply(struct net_stack *stack, const struct ip_route *route,
		      const struct tcp_header *header)
{
	struct short_frame frame;

	frame.output = compose(stack, frame.bytes, route, header, &no_payload);
	return ethernet_send_short(stack, &frame);
}
