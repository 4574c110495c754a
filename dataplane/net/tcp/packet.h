/* Turns a header and queued bytes into one packet that is within all of the device's limits. */
#pragma once

#include "dataplane/net/ip.h"
#include "dataplane/net/tcp/header.h"

#define PAYLOAD_MAX_LOANS 32

/* Bytes of a queue, laid out for one packet: some to copy after the headers, then the loans. */
struct payload {
	const struct span *span; /* where it starts */
	uint32_t offset;
	uint32_t size;
	uint32_t copied;
	uint16_t tso_mss;
	unsigned loan_count;
	uint32_t own_chunks; /* a bit for each loan that this payload began */
	struct loan loans[PAYLOAD_MAX_LOANS];
};

/*
 * Takes all of `size` bytes at this place in a queue, or else a whole number of segments, and at
 * least one. `header_size` is TCP's. tcp_packet_send must follow.
 */
void payload_gather(struct payload *payload, const struct net_stack *stack, const struct span *span,
		    uint32_t offset, uint32_t size, uint32_t mss, uint32_t header_size);

/* The payload may be NULL. False when the device is full or the link is down. */
bool tcp_packet_send(struct net_stack *stack, const struct ip_route *route,
		     const struct tcp_header *header, const struct payload *payload);

/* For a reply that has no connection. False if it is lost. */
bool tcp_packet_reply(struct net_stack *stack, const struct ip_route *route,
		      const struct tcp_header *header);
