/*
 * A persistent hash trie. A copy costs nothing, and a change copies only the path to one entry, so
 * every earlier copy stays as it was. A zeroed map is empty.
 *
 * Any thread may read a map that is kept alive for it. One thread does all the copying, changing
 * and releasing, which is why the reference counts are plain integers.
 */
#pragma once

#include "base/bytes.h"

/* Part of what is stored. Where the hash is the whole key, as an integer is, `key` is empty. */
struct map_entry {
	uint64_t hash;
	struct slice key;
	void (*destroy)(struct map_entry *entry);
	uint32_t references;
};

struct map {
	struct map_node *root;
	size_t count;
};

#define MAP_NO_KEY ((struct slice){NULL, 0})
#define MAP_MAX_DEPTH 14

struct map_cursor {
	const struct map_node *nodes[MAP_MAX_DEPTH];
	uint32_t positions[MAP_MAX_DEPTH];
	unsigned depth;
};

const struct map_entry *map_find(const struct map *map, uint64_t hash, struct slice key);

/* Visits each entry once, in no useful order, and then gives NULL. */
struct map_cursor map_begin(const struct map *map);
const struct map_entry *map_next(struct map_cursor *cursor);

struct map map_copy(const struct map *map);
void map_release(struct map *map);

/* Retains the entry, and releases any that had its key. A new entry starts with no references. */
void map_put(struct map *map, struct map_entry *entry);
void map_remove(struct map *map, uint64_t hash, struct slice key);

void map_entry_release(struct map_entry *entry);

/*
 * Reports each key whose entry is not the same object in both maps, with NULL for an absent one.
 * What the maps share is skipped, so this costs in proportion to the difference.
 */
typedef void map_difference(void *context, const struct map_entry *before,
			    const struct map_entry *after);
void map_compare(const struct map *before, const struct map *after, map_difference *report,
		 void *context);
