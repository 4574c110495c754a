/* Inside a store. Only its shard's thread touches it. */
#pragma once

#include "base/random.h"
#include "storage/compaction/cleaner.h"
#include "storage/store/block_cache.h"
#include "storage/store/counters.h"
#include "storage/store/tuning.h"
#include "storage/store/volume.h"

struct store {
	const struct clock *clock;
	struct store_counters counters;
	struct histogram commit_durations;
	struct store_tuning tuning;
	struct page_pools pages;
	size_t largest_append;
	struct list waiters;  /* logs that wait for pages, in order */
	struct list poked;    /* logs with callbacks to run, or that may have work to start */
	struct list finished; /* operations with a result to deliver */

	/* Logs with appends that their saved ledgers lack, oldest first. */
	struct list unsaved;
	uint64_t unsaved_bytes;
	uint32_t unsaved_logs;
	unsigned saving;

	struct store_options options;
	struct folders *folders;
	struct disk *disk;
	struct volume *volumes;
	unsigned volume_count;
	struct open_files open_files;
	struct block_cache cache;
	struct producer_budget producers;
	struct codecs codecs;
	struct cleaner cleaner;
	struct list moves; /* that wait their turn; see storage/move/move.h */
	struct task mover;
	struct random random;

	/* Separate lanes, so that no kind of work waits behind a flood of another. */
	struct scheduler scheduler;
	struct lane urgent; /* logs' jobs that hold up an acknowledgement */
	struct lane chores; /* logs' other jobs */
	struct lane reads;
	struct lane upkeep; /* the few tasks of the store and its volumes */

	struct list logs;
	struct list reviewing; /* logs that this pass of retention has yet to look at */
	size_t log_count;
	struct timer tick, review;
	size_t deletions; /* that are not yet durable */
	bool deletion_missed;
	bool stopping;
	uint64_t stop_began_ns;
};

/* Fails each log that is on the volume. */
void store_fail_logs(struct store *store, const struct volume *volume);

/* Whether a stop has waited long enough for a shortage to pass. The journal then keeps the data. */
bool store_out_of_patience(const struct store *store);

/* These keep the memory and the recovery time within bounds. Each returns the work done. */
unsigned store_relieve_pages(struct store *store);
unsigned store_save_ledgers(struct store *store);

/* Makes a task wait for some time. */
void store_sleep(struct store *store, struct task *task, uint64_t duration_ns);
