/*
 * The latest offset of each key, in a fixed amount of memory. A key is known by a 128-bit SipHash
 * under a fresh secret, so that nobody can choose two keys of which one would remove the other.
 */
#pragma once

#include "base/bytes.h"

struct key_map {
	struct key_slot *slots;
	size_t capacity, count, limit;
	uint8_t secret[16];
};

/* For `limit` keys, at 32 bytes each. Memory is touched only as it is used. */
int key_map_init(struct key_map *map, size_t limit) MUST_USE;
void key_map_destroy(struct key_map *map);

/* False if the key is new and the map is full. */
bool key_map_put(struct key_map *map, struct slice key, int64_t offset) MUST_USE;

/* -1 for a key that was not put. */
int64_t key_map_get(const struct key_map *map, struct slice key);
