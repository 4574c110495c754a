#include "dataplane/net/tcp/header.h"

enum {
	OPTION_END = 0,
	OPTION_PAD = 1,
	OPTION_MSS = 2,
	OPTION_WINDOW_SCALE = 3,
	OPTION_SACK_PERMITTED = 4,
	OPTION_SACK = 5,
	OPTION_TIMESTAMP = 8,
};

/* The first word of an option that two pads align. */
#define PADDED(kind, size) (OPTION_PAD << 24 | OPTION_PAD << 16 | (kind) << 8 | (size))

static void read_timestamp(struct tcp_header *header, const uint8_t *value)
{
	header->has_timestamp = true;
	header->timestamp = load_be32(value);
	header->echo = load_be32(value + 4);
}

static void read_sacks(struct tcp_header *header, const uint8_t *value, size_t count)
{
	header->sack_count = (uint8_t)MIN(count, TCP_MAX_SACKS);
	for (unsigned i = 0; i < header->sack_count; i++, value += 8)
		header->sacks[i] = (struct tcp_range){load_be32(value), load_be32(value + 4)};
}

/* An option of an unknown kind or the wrong size is skipped. */
static void read_option(struct tcp_header *header, uint8_t kind, const uint8_t *value, size_t size)
{
	if (kind == OPTION_TIMESTAMP && size == 8) {
		read_timestamp(header, value);
	} else if (kind == OPTION_SACK && size % 8 == 0) {
		read_sacks(header, value, size / 8);
	} else if (kind == OPTION_MSS && size == 2) {
		header->offer.mss = load_be16(value);
	} else if (kind == OPTION_WINDOW_SCALE && size == 1) {
		header->offer.scales = true;
		header->offer.window_shift = MIN(value[0], TCP_MAX_WINDOW_SHIFT);
	} else if (kind == OPTION_SACK_PERMITTED && size == 0) {
		header->offer.sacks = true;
	}
}

static bool read_options(struct tcp_header *header, const uint8_t *at, const uint8_t *end)
{
	/* Nearly every segment begins its options this way (RFC 7323, appendix A). */
	if (end - at >= TCP_TIMESTAMP_SIZE && load_be32(at) == PADDED(OPTION_TIMESTAMP, 10)) {
		read_timestamp(header, at + 4);
		at += TCP_TIMESTAMP_SIZE;
	}
	while (at < end && at[0] != OPTION_END) {
		if (at[0] == OPTION_PAD) {
			at++;
			continue;
		}
		if (end - at < 2 || at[1] < 2 || at[1] > end - at)
			return false;
		read_option(header, at[0], at + 2, at[1] - 2U);
		at += at[1];
	}
	return true;
}

uint32_t tcp_header_parse(struct tcp_header *header, const uint8_t *bytes, size_t size)
{
	if (size < TCP_SIZE)
		return 0;

	uint32_t header_size = (bytes[TCP_AT_OFFSET] >> 4) * 4U;
	*header = (struct tcp_header){
		.source_port = load_be16(bytes + TCP_AT_SOURCE),
		.destination_port = load_be16(bytes + TCP_AT_DESTINATION),
		.sequence = load_be32(bytes + TCP_AT_SEQUENCE),
		.ack = load_be32(bytes + TCP_AT_ACK),
		.window = load_be16(bytes + TCP_AT_WINDOW),
		/* Urgent data stays in line, and ECN is never agreed, so their flags mean nothing.
		 */
		.flags = bytes[TCP_AT_FLAGS] & (TCP_FIN | TCP_SYN | TCP_RST | TCP_ACK),
	};
	if (header_size < TCP_SIZE || header_size > size || header->source_port == 0 ||
	    !read_options(header, bytes + TCP_SIZE, bytes + header_size))
		return 0;
	return header_size;
}

static uint8_t *put(uint8_t *at, uint32_t word)
{
	store_be32(at, word);
	return at + sizeof(word);
}

static uint8_t *write_offer(const struct tcp_offer *offer, uint8_t *at)
{
	if (offer->mss)
		at = put(at, OPTION_MSS << 24 | 4 << 16 | offer->mss);
	if (offer->scales)
		at = put(at, OPTION_PAD << 24 | OPTION_WINDOW_SCALE << 16 | 3 << 8 |
				     offer->window_shift);
	if (offer->sacks)
		at = put(at, PADDED(OPTION_SACK_PERMITTED, 2));
	return at;
}

void tcp_header_write(const struct tcp_header *header, uint8_t *bytes)
{
	uint8_t *at = put(bytes, (uint32_t)header->source_port << 16 | header->destination_port);

	at = put(at, header->sequence);
	at = put(at, header->ack);
	at = put(at,
		 tcp_header_size(header) << 26 | (uint32_t)header->flags << 16 | header->window);
	at = put(at, 0);
	at = write_offer(&header->offer, at);
	if (header->has_timestamp)
		at = put(put(put(at, PADDED(OPTION_TIMESTAMP, 10)), header->timestamp),
			 header->echo);
	if (header->sack_count)
		at = put(at, PADDED(OPTION_SACK, 2 + 8 * header->sack_count));
	for (unsigned i = 0; i < header->sack_count; i++)
		at = put(put(at, header->sacks[i].start), header->sacks[i].end);
}
