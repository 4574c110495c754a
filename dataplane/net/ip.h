/* IPv4 for a host with one address. It neither fragments nor reassembles, and skips options. */
#pragma once

#include "dataplane/net/checksum.h"
#include "dataplane/net/ethernet.h"

/* Received bytes that may continue through the later parts of their frame. */
struct pieces {
	struct slice first; /* at most `size` long */
	const struct slice *rest;
	uint32_t size;
};

/* Takes the next piece, which may be empty. False when none is left. */
static inline bool pieces_next(struct pieces *pieces, struct slice *piece)
{
	if (pieces->size == 0)
		return false;
	*piece = pieces->first;
	pieces->size -= (uint32_t)piece->size;
	if (pieces->size > 0) {
		pieces->first = *pieces->rest++;
		pieces->first.size = MIN(pieces->first.size, pieces->size);
	}
	return true;
}

/* Drops a header, which lies within the first piece. */
static inline void pieces_skip(struct pieces *pieces, uint32_t size)
{
	pieces->first.data += size;
	pieces->first.size -= size;
	pieces->size -= size;
}

bool pieces_add_up(struct pieces pieces, struct checksum checksum);

/* Where a packet goes. */
struct ip_route {
	uint32_t address;
	struct mac_address mac; /* of the next hop */
	uint16_t id;
};

struct ip_packet {
	struct ip_route back; /* the sender, by way of whoever gave us the frame */
	struct pieces payload;
	bool checksum_good; /* of the payload, by the device's word */
};

void ip_input(struct net_stack *stack, const struct net_input *input,
	      const struct link_payload *link);

/* Writes the Ethernet and IP headers and their part of `output`. Returns where the payload goes. */
uint8_t *ip_write(const struct net_stack *stack, uint8_t *frame, const struct ip_route *route,
		  uint8_t protocol, uint32_t payload_size, struct net_output *output);

/* False for a broadcast, multicast, loopback or network address. */
bool ip_is_host(const struct net_stack *stack, uint32_t address);

/* The address itself, the gateway, or 0 when there is no way there. */
uint32_t ip_next_hop(const struct net_stack *stack, uint32_t address);
