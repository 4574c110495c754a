/*
 * Which log folders hold a partition of each name, and whether a shard has it open. Shards share it
 * under a mutex, which they take only to open, close or delete a log, and never across I/O.
 */
#pragma once

#include <pthread.h>

#include "base/hash_table.h"

/* A set of log folders is a mask, with a bit for each. */
#define CATALOG_FOLDERS 64

struct catalog {
	pthread_mutex_t mutex;
	struct hash_table names;
	unsigned counts[CATALOG_FOLDERS];
};

void catalog_init(struct catalog *catalog);
void catalog_destroy(struct catalog *catalog);

void catalog_add(struct catalog *catalog, const char *name, unsigned folder);
void catalog_remove(struct catalog *catalog, const char *name, unsigned folder);
uint64_t catalog_folders_of(struct catalog *catalog, const char *name);

/* Adds the name to the candidate that has the fewest, and returns that one. */
unsigned catalog_place(struct catalog *catalog, const char *name, uint64_t candidates);

void catalog_note_opened(struct catalog *catalog, const char *name);
/* Whether it names a partition that no shard has opened since the start. */
bool catalog_never_opened(struct catalog *catalog, const char *name);

/* Only whoever has claimed a name may touch its folders. False if another has. */
bool catalog_claim(struct catalog *catalog, const char *name) MUST_USE;
void catalog_release(struct catalog *catalog, const char *name);
