/* A TCP header and its options, read from the wire and written to it. */
#pragma once

#include "dataplane/net/tcp/sequence.h"
#include "dataplane/net/wire.h"

#define TCP_MAX_SACKS 4
#define TCP_MAX_WINDOW_SHIFT 14
#define TCP_TIMESTAMP_SIZE 12 /* with its padding; it leaves room for one SACK block fewer */

/* The options of a SYN. */
struct tcp_offer {
	uint16_t mss; /* 0 when absent */
	uint8_t window_shift;
	bool scales;
	bool sacks;
};

struct tcp_header {
	uint16_t source_port, destination_port;
	uint32_t sequence, ack;
	uint16_t window;
	uint8_t flags;
	uint8_t sack_count;
	bool has_timestamp;
	struct tcp_offer offer;
	uint32_t timestamp, echo;
	struct tcp_range sacks[TCP_MAX_SACKS];
};

/* Returns the header's size, or 0 if it is malformed. */
uint32_t tcp_header_parse(struct tcp_header *header, const uint8_t *bytes, size_t size);

static inline uint32_t tcp_header_size(const struct tcp_header *header)
{
	const struct tcp_offer *offer = &header->offer;

	return TCP_SIZE + (header->has_timestamp ? TCP_TIMESTAMP_SIZE : 0) +
	       (header->sack_count ? 4 + 8 * header->sack_count : 0) +
	       4 * ((offer->mss != 0) + offer->scales + offer->sacks);
}

/* Leaves the checksum zero. */
void tcp_header_write(const struct tcp_header *header, uint8_t *bytes);
