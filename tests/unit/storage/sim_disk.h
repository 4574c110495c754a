/*
 * A file system in memory that promises no more than POSIX does. Requests finish late and in any
 * order. At a power cut each unsynced block is old, new or garbage, each unsynced length is old,
 * new or between, and each unsynced change to a folder is kept or lost regardless of the others.
 */
#pragma once

#include "base/random.h"
#include "storage/disk/disk.h"

/* Kinds of sync that the disk can be told to skip, to show that a test would notice. */
enum sim_sync {
	SYNC_NONE,
	SYNC_JOURNAL_WRITE,
	SYNC_BULK_WRITE,
	SYNC_SEGMENT,
	SYNC_LEDGER,
	SYNC_PARTITION_FOLDER,
	SYNC_JOURNAL_FOLDER,
	SYNC_LOG_FOLDER,
	SYNC_KINDS,
};

/* One request in this many is affected. Zero means none. */
struct sim_faults {
	unsigned io_error, no_space, short_write;
};

struct sim_disk {
	struct disk disk;
	struct random random;
	struct sim_faults faults;
	enum sim_sync skipped;
	uint64_t capacity;	   /* of each top-level folder */
	const char *broken_prefix; /* requests under this path get -EIO */
	bool buffered;		   /* the file system has no direct I/O */
	bool frozen;		   /* nothing finishes */

	/* After this many more steps the machine stops, and every request fails until it revives.
	 */
	uint64_t steps_left;
	bool cuts_power; /* otherwise only the process dies */
	bool dead;

	uint64_t steps, bytes_read, bytes_written, syncs;
	unsigned open_count, most_open;
	struct sim_state *state;
};

struct sim_disk *sim_disk_create(uint64_t seed);
void sim_disk_destroy(struct sim_disk *disk);

/* Moves one request on by a stage. False if none is out. */
bool sim_disk_step(struct sim_disk *disk);

void sim_disk_crash(struct sim_disk *disk, bool cuts_power);
void sim_disk_revive(struct sim_disk *disk);

/* For a test to inspect or damage a file. The bytes are NULL if there is none. */
struct iovec sim_disk_file(struct sim_disk *disk, const char *path);
uint64_t sim_disk_used(struct sim_disk *disk, const char *path);
