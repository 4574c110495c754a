/*
 * One shard's part of one log folder: its journal, its share of the free space, and the removal of
 * deleted logs. Any failure but a shortage takes the folder offline, on every shard.
 */
#pragma once

#include "storage/folders/folders.h"
#include "storage/journal/journal.h"

struct volume {
	/* What may be appended before the free space is measured again. */
	int64_t allowance;
	int64_t measure_below;
	int64_t unwritten; /* appended, and not yet taking up space in a segment */
	struct journal journal;

	struct store *store;
	struct folder *folder;
	unsigned index;
	bool failed;
	bool measured;	     /* and nothing has been appended since */
	bool short_of_space; /* an operation has failed for that, since the last tick */
	bool refusing;	     /* so that it is logged once */
	bool has_ballast;
	unsigned draining; /* logs that are writing to free their pages */
	struct disk_space space;
	struct list waiters; /* logs that wait for a measurement */
	struct task monitor;

	struct disk_listing deleted;
	struct task remover;
};

int volume_init(struct volume *volume, struct store *store, unsigned index,
		struct error *error) MUST_USE;
void volume_destroy(struct volume *volume);

/* Each second. */
void volume_tick(struct volume *volume);

/* For an append that exceeds the allowance: -ENOSPC, or -EAGAIN until it is measured again. */
int volume_refuse(struct volume *volume, struct log *log);
void volume_measure(struct volume *volume);

static inline void volume_spend(struct volume *volume, size_t size)
{
	volume->measured = false;
	volume->unwritten += (int64_t)size;
	volume->allowance -= (int64_t)size;
	if (unlikely(volume->allowance < volume->measure_below))
		volume_measure(volume);
}

/* `doing` completes "cannot ...". */
void volume_fail(struct volume *volume, const char *doing, int error);

/* Fails the volume, unless this is a shortage and there is time to wait it out. */
void volume_note_error(struct volume *volume, const char *doing, int error);

/* Durably renames a partition's folder, so that no log has it, and gives the new name. */
int volume_move_away(struct task *task, struct volume *volume, const char *name, const char *suffix,
		     struct partition_name *moved) MUST_USE;

/* Durably deletes a folder, and frees its space in the background. */
int volume_delete(struct task *task, struct volume *volume, const char *name) MUST_USE;
