/*
 * One pass over one log. It reads segments through files of its own, so appends, reads, retention
 * and truncation go on beside it. If they take a segment from under it, the pass is dropped.
 */
#pragma once

#include "storage/compaction/key_map.h"
#include "storage/log/query.h"

/* A closed segment, as it was when the pass began. */
struct source {
	uint64_t id;
	int64_t end_offset; /* where the next one starts */
	struct segment_summary summary;
};

struct pass {
	struct task *task;
	struct log *log;
	uint64_t cuts; /* of the log, when it began */
	struct source *sources;
	uint32_t source_count, first_dirty;

	struct key_map keys;
	int64_t end_offset; /* the keys are known up to here, and later records are left alone */
	int64_t now_ms;
	int64_t horizon_ms;	      /* the earliest among what it keeps of this run, or 0 */
	struct hash_table unfinished; /* producers with batches since their last marker */
	size_t work_bytes;	      /* since it last gave way */
};

/* -ESTALE, -ECANCELED and -ENOENT mean that the log changed. The log is sound after any failure. */
int pass_run(struct pass *pass) MUST_USE;

static inline int pass_interrupted(const struct pass *pass)
{
	const struct log *log = pass->log;

	if (log->given_up || log->error || !log->config.cleanup_compact)
		return -ECANCELED;
	return log->cleaning.cuts == pass->cuts ? 0 : -ESTALE;
}

/* Counts work, and lets the shard's turn end when there has been enough. */
static inline void pass_spend(struct pass *pass, size_t bytes)
{
	/* A small record costs its hash and a cache miss, whatever its size. */
	pass->work_bytes += bytes + 256;
	if (pass->work_bytes < 32 * KIB)
		return;
	pass->work_bytes = 0;
	task_yield(pass->task);
}
