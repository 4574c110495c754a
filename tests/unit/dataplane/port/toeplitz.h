/* The Toeplitz hash as a NIC computes it, a bit at a time. It shares no code with the product's. */
#pragma once

#include "dataplane/net/net.h"

static inline uint32_t toeplitz(const uint8_t *key, const struct net_flow *flow)
{
	uint8_t input[12];
	uint32_t hash = 0;

	store_be32(input, flow->peer_address);
	store_be32(input + 4, flow->local_address);
	store_be32(input + 8, (uint32_t)flow->peer_port << 16 | flow->local_port);
	for (unsigned bit = 0; bit < 8 * sizeof(input); bit++)
		if (input[bit / 8] & (0x80 >> bit % 8))
			hash ^= (uint32_t)(load_be64(key + bit / 8) >> (32 - bit % 8));
	return hash;
}
