#include "storage/compaction/key_map.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/random.h"

struct key_slot {
	uint64_t digest[2];
	int64_t after; /* the offset plus one, so that a zeroed slot is empty */
};

int key_map_init(struct key_map *map, size_t limit)
{
	*map = (struct key_map){.limit = limit, .capacity = limit + limit / 3 + 1};
	random_secure(map->secret, sizeof(map->secret));
	map->slots = calloc(map->capacity, sizeof(*map->slots));
	return map->slots ? 0 : -ENOMEM;
}

void key_map_destroy(struct key_map *map)
{
	free(map->slots);
}

/* The key's slot, or the empty one where it would go. */
static struct key_slot *find(const struct key_map *map, struct slice key, uint64_t digest[2])
{
	crypto_shorthash_siphashx24((uint8_t *)digest, key.data, key.size, map->secret);
	for (size_t i = digest[0] % map->capacity;; i = i + 1 < map->capacity ? i + 1 : 0) {
		struct key_slot *slot = &map->slots[i];

		if (slot->after == 0 ||
		    (slot->digest[0] == digest[0] && slot->digest[1] == digest[1]))
			return slot;
	}
}

bool key_map_put(struct key_map *map, struct slice key, int64_t offset)
{
	uint64_t digest[2];
	struct key_slot *slot = find(map, key, digest);

	if (slot->after == 0 && map->count == map->limit)
		return false;
	map->count += slot->after == 0;
	*slot = (struct key_slot){{digest[0], digest[1]}, offset + 1};
	return true;
}

int64_t key_map_get(const struct key_map *map, struct slice key)
{
	uint64_t digest[2];

	return find(map, key, digest)->after - 1;
}
