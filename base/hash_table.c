#include "base/hash_table.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/check.h"
#include "base/random.h"

#define FIRST_GROWTH_AT 4

static uint8_t secret[XXH3_SECRET_SIZE_MIN];

__attribute__((constructor)) static void choose_secret(void)
{
	random_secure(secret, sizeof(secret));
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits_withSecret(bytes, size, secret, sizeof(secret));
}

static struct hash_link **bucket_of(struct hash_table *table, uint64_t hash)
{
	return table->buckets ? &table->buckets[hash & table->mask] : &table->single;
}

static void push(struct hash_table *table, struct hash_link *link)
{
	struct hash_link **bucket = bucket_of(table, link->hash);

	link->next = *bucket;
	*bucket = link;
	table->count++;
}

static void grow(struct hash_table *table)
{
	size_t size = MAX(2 * (table->mask + 1), 4 * FIRST_GROWTH_AT);
	struct hash_table larger = {.buckets = calloc(size, sizeof(void *)), .mask = size - 1};

	if (!larger.buckets)
		return;
	hash_table_for_each(link, table)
		push(&larger, link);
	free(table->buckets);
	*table = larger;
}

void hash_table_insert(struct hash_table *table, struct hash_link *link, uint64_t hash)
{
	if (table->count > MAX(table->mask, FIRST_GROWTH_AT))
		grow(table);
	link->hash = hash;
	push(table, link);
}

void hash_table_remove(struct hash_table *table, struct hash_link *link)
{
	struct hash_link **at = bucket_of(table, link->hash);

	for (; *at != link; at = &(*at)->next)
		ASSERT(*at);
	*at = link->next;
	table->count--;
}

void hash_table_destroy(struct hash_table *table)
{
	free(table->buckets);
	*table = (struct hash_table){0};
}

struct hash_link *hash_table_next(const struct hash_table *table, const struct hash_link *link)
{
	if (link && link->next)
		return link->next;
	if (!table->buckets)
		return link ? NULL : table->single;
	for (size_t i = link ? (link->hash & table->mask) + 1 : 0; i <= table->mask; i++)
		if (table->buckets[i])
			return table->buckets[i];
	return NULL;
}
