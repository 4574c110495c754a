/*
 * Queries: tasks that read a log's files. While one runs, segments keep their indexes in the list
 * and their bytes, though the active one may grow and roll. A job that must change that asks the
 * queries to leave, and they start again after it.
 */
#pragma once

#include "storage/log/state.h"

/* Starts one, whose result goes to `op` unless that is NULL. -ESTALE runs it again. */
void query_start(struct log *log, struct log_op *op,
		 int (*run)(struct task *task, struct log *log, struct log_op *op));

/* To be asked after each wait: 0 to go on, or what the query should return. */
static inline int query_interrupted(const struct log *log)
{
	return log->given_up ? -ECANCELED : log->error ? -EIO : log->reshaping ? -ESTALE : 0;
}

/* These give an interruption as their result too. The first accepts the active segment. */
int query_summarize(struct task *task, struct log *log, uint32_t index) MUST_USE;
int query_rebuild_index(struct task *task, struct log *log, uint32_t index) MUST_USE;
int query_seek(struct task *task, struct log *log, uint32_t index, struct index_key key,
	       struct mark *mark) MUST_USE;

/* A scan that also sees what is only in the tail. Close `scan` even if opening fails. */
struct query_scan {
	struct scan scan;
	struct log *log;
	const struct segment *segment;
};

int query_scan_open(struct task *task, struct log *log, uint32_t index, struct mark from,
		    struct query_scan *scan) MUST_USE;

/* Finds and reports how far the damage at a place goes. */
int query_survey_damage(struct task *task, struct log *log, uint32_t index, struct mark from,
			struct mark *to) MUST_USE;

/* Rebuilds the indexes that an open found missing, in the background. */
void log_mend_indexes(struct log *log);

/* For a job: waits for the queries to leave, and keeps them out until the second call. */
void log_begin_reshaping(struct task *task, struct log *log);
void log_end_reshaping(struct log *log);

/* Takes segments out of the list, while reshaping. */
void log_drop_segments(struct log *log, uint32_t index, uint32_t count);

/* Keeps a log from closing, for a task that uses it. Such a task must watch `given_up`. */
static inline void log_hold(struct log *log)
{
	log->holds++;
}

static inline void log_release(struct log *log)
{
	log->holds--;
	log_poke(log);
}
