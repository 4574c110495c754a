/*
 * An intrusive hash table. The caller hashes and compares keys. A zeroed table is empty, and
 * inserting never fails: if the table cannot grow, its chains get longer.
 */
#pragma once

#include "base/common.h"

struct hash_link {
	struct hash_link *next;
	uint64_t hash;
};

struct hash_table {
	struct hash_link **buckets; /* NULL while the only bucket is `single` */
	struct hash_link *single;
	size_t mask;
	size_t count;
};

/* Keyed at random for each process, so that a peer cannot choose keys that collide. */
uint64_t hash_bytes(const void *bytes, size_t size);

void hash_table_insert(struct hash_table *table, struct hash_link *link, uint64_t hash);
void hash_table_remove(struct hash_table *table, struct hash_link *link);

/* Frees the buckets, not the entries. */
void hash_table_destroy(struct hash_table *table);

static inline struct hash_link *hash_link_match(struct hash_link *link, uint64_t hash)
{
	while (link && link->hash != hash)
		link = link->next;
	return link;
}

static inline struct hash_link *hash_table_find(const struct hash_table *table, uint64_t hash)
{
	return hash_link_match(table->buckets ? table->buckets[hash & table->mask] : table->single,
			       hash);
}

/* The entry after `link` in no useful order, or the first if that is NULL. */
struct hash_link *hash_table_next(const struct hash_table *table, const struct hash_link *link);

/* Declares `at`, for each entry with this hash. */
#define hash_table_for_each_match(at, table, wanted)                    \
	for (struct hash_link *at = hash_table_find(table, wanted); at; \
	     at = hash_link_match(at->next, at->hash))

/* Declares `at`. The body may remove that entry, and must not insert. */
#define hash_table_for_each(at, table)                                        \
	for (struct hash_link *at = hash_table_next(table, NULL), *at##_next; \
	     at && (at##_next = hash_table_next(table, at), true); at = at##_next)
