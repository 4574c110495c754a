/*
 * Putting one new segment in the place of a run of closed ones, for compaction. The caller's task
 * holds the log (log_hold) and reads the old segments through files of its own, so retention and
 * truncation do not wait for it: if they take any of the run, the replacement is refused.
 */
#pragma once

#include "storage/log/query.h"

struct replacement {
	uint64_t first_id, last_id; /* of the run's segments, as they were when it was read */
	/*
	 * The new segment's, from index_seal. It has the first one's base offset, and is written
	 * and synced under NEW_SEGMENT_SUFFIX and NEW_INDEX_SUFFIX. Its aborted transactions must
	 * be exactly those whose markers it still has.
	 */
	struct segment_summary summary;

	/* The log's. */
	struct task *waiter;
	int result;
	bool begun, done;
};

/*
 * Waits until the change is durable. -ESTALE if the run has changed, and -ECANCELED if the log was
 * given up: the caller then removes the new files.
 */
int log_replace_segments(struct task *task, struct log *log,
			 struct replacement *replacement) MUST_USE;
