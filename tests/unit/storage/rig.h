/* What a broker puts around storage: folders, a store for each shard, a clock, and logs' owners. */
#pragma once

#include "base/uring.h"
#include "storage/store.h"
#include "storage/store/counters.h"
#include "storage/store/tuning.h"
#include "tests/unit/storage/sim_disk.h"

#define RIG_SHARDS 4

/* The fields down to `tuning` may be changed before a start. */
struct rig {
	const char *paths[2];
	struct folders_options options;
	unsigned shard_count;
	unsigned max_open_files;
	struct store_tuning tuning;

	struct sim_disk *sim; /* NULL on the real disk */
	struct uring uring;
	struct disk *disk;
	struct clock clock;
	struct timers timers;
	struct heap heap;
	struct memory memory;
	struct folders *folders;
	struct store *stores[RIG_SHARDS];
	struct list owners;
	struct error error;
};

/* With a simulated disk, one log folder "/a", and sizes so small that everything happens soon. */
struct rig *rig_create(uint64_t seed);

/* With the real disk, and a broker's own sizes. */
struct rig *rig_create_real(const char *path);
void rig_destroy(struct rig *rig);

/* Returns what folders_open does. */
int rig_start(struct rig *rig);

/* Closes every log and stops. False if that never ends. */
bool rig_stop(struct rig *rig);

/* Stops the simulated machine where it is, and clears away the broker. */
void rig_crash(struct rig *rig, bool cuts_power);

/* Runs each store once, and moves the disk and the clock on. */
void rig_turn(struct rig *rig);

/* Turns until nothing is left to do but wait for a timer. */
void rig_settle(struct rig *rig);
void rig_pass_time(struct rig *rig, uint64_t duration_ms);

const struct store_counters *rig_counters(const struct rig *rig);

/* Owns a log, and notes its callbacks. */
struct owner {
	struct link link;
	struct rig *rig;
	struct log *log; /* NULL unless it is held */
	struct log_name name;
	struct log_config config;
	const struct log_offsets *offsets; /* NULL until it has opened */
	int error;
	bool blocked;	      /* a test sets it after -EAGAIN, and `writable` clears it */
	int64_t acknowledged; /* `safe`, at the last callback */
};

/* For partition 0 of the topic, with no retention. The id is made from the number. */
struct owner owner_of(struct rig *rig, const char *topic, uint32_t id);
struct uuid topic_id_of(uint32_t id);

void owner_open(struct owner *owner, unsigned shard);
void owner_close(struct owner *owner);
void owner_delete(struct owner *owner);
