#include "storage/folders/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/check.h"

struct catalog_entry {
	struct hash_link link;
	uint64_t folders;
	bool claimed, opened;
	char name[];
};

void catalog_init(struct catalog *catalog)
{
	*catalog = (struct catalog){.mutex = PTHREAD_MUTEX_INITIALIZER};
}

void catalog_destroy(struct catalog *catalog)
{
	hash_table_for_each(link, &catalog->names)
		free(CONTAINER_OF(link, struct catalog_entry, link));
	hash_table_destroy(&catalog->names);
}

/* Locks the catalog, and gives the name's entry, which may be a blank one. */
static struct catalog_entry *enter(struct catalog *catalog, const char *name)
{
	size_t size = strlen(name) + 1;
	uint64_t hash = hash_bytes(name, size);
	struct catalog_entry *entry;

	pthread_mutex_lock(&catalog->mutex);
	hash_table_for_each_match(link, &catalog->names, hash) {
		entry = CONTAINER_OF(link, struct catalog_entry, link);
		if (strcmp(entry->name, name) == 0)
			return entry;
	}
	entry = must_allocate(1, sizeof(*entry) + size);
	memcpy(entry->name, name, size);
	hash_table_insert(&catalog->names, &entry->link, hash);
	return entry;
}

static void leave(struct catalog *catalog, struct catalog_entry *entry)
{
	if (!entry->folders && !entry->claimed) {
		hash_table_remove(&catalog->names, &entry->link);
		free(entry);
	}
	pthread_mutex_unlock(&catalog->mutex);
}

static void add(struct catalog *catalog, struct catalog_entry *entry, unsigned folder)
{
	catalog->counts[folder] += !(entry->folders >> folder & 1);
	entry->folders |= UINT64_C(1) << folder;
}

void catalog_add(struct catalog *catalog, const char *name, unsigned folder)
{
	struct catalog_entry *entry = enter(catalog, name);

	add(catalog, entry, folder);
	leave(catalog, entry);
}

void catalog_remove(struct catalog *catalog, const char *name, unsigned folder)
{
	struct catalog_entry *entry = enter(catalog, name);

	catalog->counts[folder] -= entry->folders >> folder & 1;
	entry->folders &= ~(UINT64_C(1) << folder);
	leave(catalog, entry);
}

uint64_t catalog_folders_of(struct catalog *catalog, const char *name)
{
	struct catalog_entry *entry = enter(catalog, name);
	uint64_t folders = entry->folders;

	leave(catalog, entry);
	return folders;
}

unsigned catalog_place(struct catalog *catalog, const char *name, uint64_t candidates)
{
	struct catalog_entry *entry = enter(catalog, name);

	ASSERT(candidates);

	unsigned best = __builtin_ctzll(candidates);
	for (unsigned i = best; i < CATALOG_FOLDERS; i++)
		if (candidates >> i & 1 && catalog->counts[i] < catalog->counts[best])
			best = i;
	add(catalog, entry, best);
	leave(catalog, entry);
	return best;
}

void catalog_note_opened(struct catalog *catalog, const char *name)
{
	struct catalog_entry *entry = enter(catalog, name);

	entry->opened = true;
	leave(catalog, entry);
}

bool catalog_never_opened(struct catalog *catalog, const char *name)
{
	struct catalog_entry *entry = enter(catalog, name);
	bool never = entry->folders && !entry->opened;

	leave(catalog, entry);
	return never;
}

bool catalog_claim(struct catalog *catalog, const char *name)
{
	struct catalog_entry *entry = enter(catalog, name);
	bool was_free = !entry->claimed;

	entry->claimed = true;
	leave(catalog, entry);
	return was_free;
}

void catalog_release(struct catalog *catalog, const char *name)
{
	struct catalog_entry *entry = enter(catalog, name);

	entry->claimed = false;
	leave(catalog, entry);
}
