#include "dataplane/port/steering.h"

#include <rte_thash.h>

#include "base/check.h"

#define DEFAULT_TABLE_SIZE 512

void steering_init(struct steering *steering, unsigned thread_count, unsigned queue_count)
{
	uint8_t key[STEERING_KEY_MAX];

	ASSERT(queue_count >= 1 && queue_count <= thread_count && thread_count <= UINT8_MAX);
	steering->thread_count = thread_count;
	steering->queue_count = queue_count;
	/*
	 * A key that repeats every 16 bits cannot tell source from destination. Two of our ports
	 * with as many threads then put a flow on the same queue, which memif relies on.
	 */
	for (size_t i = 0; i < sizeof(key); i += 2)
		store_be16(&key[i], 0x6d5a);
	steering_set_key(steering, key, sizeof(key));
	steering_set_table_size(steering, DEFAULT_TABLE_SIZE);
}

void steering_set_key(struct steering *steering, const uint8_t *key, size_t size)
{
	uint32_t aligned_key[STEERING_KEY_MAX / 4] = {0};

	ASSERT(size >= STEERING_TUPLE_BYTES + 4 && size <= STEERING_KEY_MAX);
	memcpy(aligned_key, key, size);
	memcpy(steering->key, aligned_key, sizeof(aligned_key));
	for (unsigned at = 0; at < STEERING_TUPLE_BYTES; at++) {
		for (uint32_t byte = 0; byte < 256; byte++) {
			uint32_t words[STEERING_TUPLE_BYTES / 4] = {0};

			words[at / 4] = byte << (24 - 8 * (at % 4));
			steering->byte_hashes[at][byte] =
				rte_softrss(words, ARRAY_SIZE(words), (const uint8_t *)aligned_key);
		}
	}
}

bool steering_set_table_size(struct steering *steering, unsigned size)
{
	if (size < steering->thread_count || size > STEERING_TABLE_MAX || !powerof2(size))
		return false;
	steering->table_size = size;
	for (unsigned entry = 0; entry < size; entry++)
		steering->threads[entry] = entry % steering->thread_count;
	return true;
}

uint32_t steering_hash(const struct steering *steering, const struct net_flow *flow)
{
	uint8_t tuple[STEERING_TUPLE_BYTES];
	uint32_t hash = 0;

	store_be32(&tuple[0], flow->peer_address);
	store_be32(&tuple[4], flow->local_address);
	store_be16(&tuple[8], flow->peer_port);
	store_be16(&tuple[10], flow->local_port);
	for (unsigned at = 0; at < STEERING_TUPLE_BYTES; at++)
		hash ^= steering->byte_hashes[at][tuple[at]];
	return hash;
}
