/*
 * Each level takes five more bits of the hash, from the bottom. A node holds only the slots that
 * are in use. Entries whose whole hashes are equal end up in one node below the last level, which
 * is searched in order.
 */
#include "control/metadata/map.h"

#include <stdlib.h>

#include "base/check.h"

#define LEVEL_BITS 5
#define HASH_BITS 64

/* A slot is an entry, or a node with its lowest bit set. 0 is neither. */
typedef uintptr_t map_slot;

struct map_node {
	uint32_t references;
	uint32_t count;
	uint32_t present; /* a bit for each branch in use; unused below the last level */
	map_slot slots[];
};

_Static_assert(MAP_MAX_DEPTH == (HASH_BITS + LEVEL_BITS - 1) / LEVEL_BITS + 1,
	       "a cursor has room for every level");

static bool is_node(map_slot slot)
{
	return slot & 1;
}

static struct map_node *node_of(map_slot slot)
{
	return (struct map_node *)(slot - 1);
}

static struct map_entry *entry_of(map_slot slot)
{
	return (struct map_entry *)slot;
}

static map_slot slot_of(const struct map_node *node)
{
	return node ? (map_slot)node + 1 : 0;
}

static uint32_t branch_bit(uint64_t hash, unsigned shift)
{
	return shift < HASH_BITS ? UINT32_C(1) << (hash >> shift & ((1 << LEVEL_BITS) - 1)) : 0;
}

static uint32_t branch_position(const struct map_node *node, uint32_t bit)
{
	return (uint32_t)__builtin_popcount(node->present & (bit - 1));
}

static bool has_key(const struct map_entry *entry, uint64_t hash, struct slice key)
{
	return entry->hash == hash && slice_equal(entry->key, key);
}

/* Gives where the key belongs in the node, and whether that slot is in use. */
static inline bool locate(const struct map_node *node, unsigned shift, uint64_t hash,
			  struct slice key, uint32_t *position)
{
	if (likely(shift < HASH_BITS)) {
		*position = branch_position(node, branch_bit(hash, shift));
		return node->present & branch_bit(hash, shift);
	}
	for (*position = 0; *position < node->count; ++*position)
		if (has_key(entry_of(node->slots[*position]), hash, key))
			return true;
	return false;
}

static const struct map_entry *find(map_slot slot, unsigned shift, uint64_t hash, struct slice key)
{
	for (uint32_t position; is_node(slot); shift += LEVEL_BITS) {
		if (!locate(node_of(slot), shift, hash, key, &position))
			return NULL;
		slot = node_of(slot)->slots[position];
	}
	return slot && has_key(entry_of(slot), hash, key) ? entry_of(slot) : NULL;
}

const struct map_entry *map_find(const struct map *map, uint64_t hash, struct slice key)
{
	return find(slot_of(map->root), 0, hash, key);
}

struct map_cursor map_begin(const struct map *map)
{
	return (struct map_cursor){.nodes = {map->root}, .depth = map->root != NULL};
}

const struct map_entry *map_next(struct map_cursor *cursor)
{
	while (cursor->depth) {
		const struct map_node *node = cursor->nodes[cursor->depth - 1];
		uint32_t position = cursor->positions[cursor->depth - 1]++;

		if (position == node->count) {
			cursor->depth--;
		} else if (is_node(node->slots[position])) {
			cursor->nodes[cursor->depth] = node_of(node->slots[position]);
			cursor->positions[cursor->depth++] = 0;
		} else {
			return entry_of(node->slots[position]);
		}
	}
	return NULL;
}

void map_entry_release(struct map_entry *entry)
{
	if (--entry->references == 0)
		entry->destroy(entry);
}

static void retain(map_slot slot)
{
	if (is_node(slot))
		node_of(slot)->references++;
	else if (slot)
		entry_of(slot)->references++;
}

static void release(map_slot slot)
{
	if (!is_node(slot)) {
		if (slot)
			map_entry_release(entry_of(slot));
		return;
	}

	struct map_node *node = node_of(slot);

	if (--node->references)
		return;
	for (uint32_t i = 0; i < node->count; i++)
		release(node->slots[i]);
	free(node);
}

struct map map_copy(const struct map *map)
{
	retain(slot_of(map->root));
	return *map;
}

void map_release(struct map *map)
{
	release(slot_of(map->root));
	*map = (struct map){0};
}

static size_t node_size(uint32_t count)
{
	return sizeof(struct map_node) + count * sizeof(map_slot);
}

static struct map_node *node_create(void)
{
	struct map_node *node = must_allocate(1, node_size(0));

	node->references = 1;
	return node;
}

/*
 * Trades a reference for one to a node that nobody else can see. Copying a node retains its
 * children, so a count of one proves that, given that the whole path above was owned first.
 */
static struct map_node *node_own(struct map_node *node)
{
	if (node->references == 1)
		return node;

	struct map_node *copy =
		memcpy(must_allocate(1, node_size(node->count)), node, node_size(node->count));

	copy->references = 1;
	for (uint32_t i = 0; i < copy->count; i++)
		retain(copy->slots[i]);
	node->references--;
	return copy;
}

static struct map_node *node_insert(struct map_node *node, uint32_t position, unsigned shift,
				    struct map_entry *entry)
{
	node = must_resize(node, 1, node_size(node->count + 1));
	memmove(&node->slots[position + 1], &node->slots[position],
		(node->count++ - position) * sizeof(map_slot));
	node->slots[position] = (map_slot)entry;
	node->present |= branch_bit(entry->hash, shift);
	return node;
}

/* Takes a reference to the node and one to the entry, and returns what replaces the node. */
static struct map_node *put(struct map_node *node, unsigned shift, struct map_entry *entry,
			    size_t *count)
{
	uint32_t position;

	node = node_own(node);
	if (!locate(node, shift, entry->hash, entry->key, &position)) {
		++*count;
		return node_insert(node, position, shift, entry);
	}

	map_slot *slot = &node->slots[position];

	if (!is_node(*slot) && has_key(entry_of(*slot), entry->hash, entry->key)) {
		map_entry_release(entry_of(*slot));
		*slot = (map_slot)entry;
		return node;
	}
	shift += LEVEL_BITS;

	struct map_node *child = is_node(*slot)
					 ? node_of(*slot)
					 : node_insert(node_create(), 0, shift, entry_of(*slot));

	*slot = slot_of(put(child, shift, entry, count));
	return node;
}

void map_put(struct map *map, struct map_entry *entry)
{
	entry->references++;
	map->root = put(map->root ? map->root : node_create(), 0, entry, &map->count);
}

/* The key is there. A child that is left with one entry gives way to that entry. */
static struct map_node *take_out(struct map_node *node, unsigned shift, uint64_t hash,
				 struct slice key)
{
	uint32_t position;

	node = node_own(node);
	ASSERT(locate(node, shift, hash, key, &position));

	map_slot *slot = &node->slots[position];

	if (!is_node(*slot)) {
		map_entry_release(entry_of(*slot));
		memmove(slot, slot + 1, (--node->count - position) * sizeof(map_slot));
		node->present &= ~branch_bit(hash, shift);
		return node;
	}

	struct map_node *child = take_out(node_of(*slot), shift + LEVEL_BITS, hash, key);

	*slot = slot_of(child);
	if (child->count == 1 && !is_node(child->slots[0])) {
		*slot = child->slots[0];
		free(child);
	}
	return node;
}

void map_remove(struct map *map, uint64_t hash, struct slice key)
{
	if (!map_find(map, hash, key))
		return;
	map->root = take_out(map->root, 0, hash, key);
	if (--map->count == 0)
		map_release(map);
}

struct comparison {
	map_difference *report;
	void *context;
};

/* Reports the entries under `side` that `other` lacks, and if `is_before`, those that it replaced.
 */
static void compare_entries(const struct comparison *comparison, map_slot side, map_slot other,
			    unsigned shift, bool is_before)
{
	if (is_node(side)) {
		for (uint32_t i = 0; i < node_of(side)->count; i++)
			compare_entries(comparison, node_of(side)->slots[i], other, shift,
					is_before);
		return;
	}
	if (!side)
		return;

	const struct map_entry *entry = entry_of(side);
	const struct map_entry *match = find(other, shift, entry->hash, entry->key);

	if (is_before && match != entry)
		comparison->report(comparison->context, entry, match);
	else if (!is_before && !match)
		comparison->report(comparison->context, NULL, entry);
}

static map_slot branch(const struct map_node *node, uint32_t bit)
{
	return node->present & bit ? node->slots[branch_position(node, bit)] : 0;
}

static void compare(const struct comparison *comparison, map_slot before, map_slot after,
		    unsigned shift)
{
	if (before == after)
		return;
	if (!is_node(before) || !is_node(after) || shift >= HASH_BITS) {
		compare_entries(comparison, before, after, shift, true);
		compare_entries(comparison, after, before, shift, false);
		return;
	}
	for (uint32_t left = node_of(before)->present | node_of(after)->present; left;
	     left &= left - 1) {
		uint32_t bit = left & -left;

		compare(comparison, branch(node_of(before), bit), branch(node_of(after), bit),
			shift + LEVEL_BITS);
	}
}

void map_compare(const struct map *before, const struct map *after, map_difference *report,
		 void *context)
{
	compare(&(struct comparison){report, context}, slot_of(before->root), slot_of(after->root),
		0);
}
