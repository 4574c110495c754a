/*
 * What one simulated partition should hold: every batch that its log accepted, and how much of that
 * was promised. Each check returns NULL, or what is wrong.
 */
#pragma once

#include "tests/unit/storage/batches.h"

struct model {
	struct slice *batches; /* as stored, with those below the start too */
	size_t count;
	int64_t first_offset;
	int64_t promised;      /* everything below this must survive */
	int64_t start_floor;   /* the start was durably moved this far */
	int64_t start_ceiling; /* and has never been seen further than this */
	int64_t committed;     /* the highest that it has been, since compaction may go that far */
	bool compacted;
};

int64_t model_end(const struct model *model);

/* Takes the batch. */
void model_add(struct model *model, struct slice batch);
void model_restart_at(struct model *model, int64_t offset);

/* Where a truncation to this offset leaves the end. */
int64_t model_cut_end(const struct model *model, int64_t offset);

/* Checks the offsets of a log that has been recovered or cut, and forgets what it has lost. */
const char *model_adopt(struct model *model, const struct log_offsets *offsets);

enum outcome {
	OUTCOME_OPEN,
	OUTCOME_COMMITTED, /* or not in a transaction */
	OUTCOME_ABORTED,
};

enum outcome model_outcome(const struct model *model, size_t index);

/* NULL if there is none. */
const uint8_t *model_last_of_producer(const struct model *model, int64_t producer_id, bool markers);

const char *model_check_read(const struct model *model, const struct gathering *gathering);
const char *model_check_stable(const struct model *model, const struct log_offsets *offsets);
const char *model_check_epochs(const struct model *model, const struct log *log);

/* The first offsets of the aborted transactions in a range, folded into one number in order. */
uint64_t model_aborted_digest(const struct model *model, int64_t offset, int64_t end_offset);

static inline uint64_t digest_add(uint64_t digest, int64_t producer_id, int64_t first_offset)
{
	return (digest * 1000003 + (uint64_t)producer_id) * 1000003 + (uint64_t)first_offset + 1;
}

/* The first record at or after the time, and from `start`; or -1. */
int64_t model_search(const struct model *model, int64_t start, int64_t timestamp);
