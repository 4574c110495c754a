/*
 * Moving a log to another log folder. One task of each store takes the moves in turn, and copies a
 * log's segments while it is in use (copy.c). Then a job stops the appends, copies the little that
 * is left and makes the change (switch.c), as storage/folders/arrivals.h describes.
 *
 * The log is not compacted meanwhile, so its files change only by growing, rolling, retention and
 * cuts. A segment's id says whether what was copied of it still holds.
 */
#pragma once

#include "storage/folders/arrivals.h"
#include "storage/log/query.h"

struct segment_copy {
	uint64_t id;
	int64_t base_offset;
	uint32_t size;
	bool whole; /* with its index and its snapshot */
};

struct move {
	struct link link; /* while it waits its turn */
	struct log *log;
	struct volume *to;
	bool switching;	  /* the job has begun, so it can no longer be given up */
	bool keep_copy;	  /* the old folder may be gone */
	int result;	  /* of the job, once that has run */
	struct path path; /* of the copy */

	struct segment_copy *copies; /* of the log's segments, in their order */
	uint32_t copy_count;
};

/* Copies at most this much, and returns how much. 0 if all that is on disk has been copied. */
int move_copy_some(struct task *task, struct move *move, uint32_t limit) MUST_USE;

/* With the log settled and standing still, makes the copy exact and durable. */
int move_copy_rest(struct task *task, struct move *move) MUST_USE;

/* Forgets the copies of segments that have gone, and returns the bytes that are left to copy. */
uint64_t move_review(struct move *move);

/* The copy's path, with one of its two suffixes. */
struct path move_path(const struct move *move, const char *suffix);

/* Repeats a step that must not be left undone, for as long as there is a shortage. */
int move_insist(struct task *task, struct move *move,
		int (*step)(struct task *task, struct move *move)) MUST_USE;
