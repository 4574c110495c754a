/* Deleting a log's oldest segments: by age, by size, or because the start has passed them. */
#include "storage/log/query.h"

static bool has_expired(const struct log *log, const struct segment_summary *summary,
			int64_t otherwise_ms)
{
	int64_t newest_ms = summary->max_timestamp >= 0 ? summary->max_timestamp : otherwise_ms;

	return log->store->clock->wall_ms - newest_ms > log->config.retention_ms;
}

static bool limits_age(const struct log *log)
{
	return log->config.cleanup_delete && log->config.retention_ms >= 0;
}

/* Counts the closed segments that should go. `unsure` if the next one's age must be looked up. */
static uint32_t count_unwanted(const struct log *log, bool *unsure)
{
	const struct log_files *files = &log->files;
	const struct log_config *config = &log->config;
	bool limits_size = config->cleanup_delete && config->retention_bytes >= 0;
	int64_t excess = limits_size ? (int64_t)log_usage(log).bytes - config->retention_bytes : -1;
	uint32_t count = 0;

	for (*unsure = false; count + 1 < files->count; count++) {
		const struct segment *segment = files->segments[count];
		int64_t end = files_segment_end(files, count);

		excess -= segment->size;
		if (end > log->offsets.committed)
			break;
		if (end <= log->offsets.start || excess >= 0)
			continue;
		*unsure = limits_age(log) && !segment->summarized;
		if (!limits_age(log) || *unsure ||
		    !has_expired(log, &segment->summary, segment->summary.sealed_ms))
			break;
	}
	return count;
}

/* The active segment must be closed before it can go. */
static bool active_is_unwanted(const struct log *log)
{
	const struct segment_summary *active = &log->files.ledger->active.summary;

	if (active->size == 0 || log->offsets.committed < log->offsets.end)
		return false;
	return log->offsets.start == log->offsets.end ||
	       (limits_age(log) && has_expired(log, active, active->began_ms)) ||
	       (log->config.cleanup_delete && log->config.retention_bytes == 0);
}

static int look_up_ages(struct task *task, struct log *log, struct log_op *op UNUSED)
{
	bool unsure;
	int result = 0;

	for (uint32_t next; result == 0 && (next = count_unwanted(log, &unsure), unsure);)
		result = query_summarize(task, log, next);
	if (result == 0)
		log_review(log);
	return result;
}

void log_review(struct log *log)
{
	int64_t expiration_ms = log->store->options.producer_expiration_ms;
	bool unsure;

	if (log->error || log->given_up || log->wants & WANT(JOB_OPEN))
		return;
	if (expiration_ms > 0)
		producers_expire(&log->files.ledger->producers,
				 log->store->clock->wall_ms - expiration_ms);

	uint32_t count = count_unwanted(log, &unsure);
	if (count)
		log_want(log, JOB_RETAIN);
	if (unsure)
		query_start(log, NULL, look_up_ages);
	if (count + 1 == log->files.count && active_is_unwanted(log))
		log_want(log, JOB_ROLL);
}

static bool oldest_may_go(const struct log *log)
{
	bool unsure;

	/* Until a roll is committed, the saved ledger is still that of the last closed segment. */
	return !log->given_up && !log->error && count_unwanted(log, &unsure) > 0 &&
	       !(log->wants & WANT(JOB_COMMIT_FILES) && log->files.count == 2);
}

static int delete_oldest(struct task *task, struct log *log)
{
	struct segment *segment = log->files.segments[0];
	int64_t base_offset = segment->base_offset;
	struct open_file *file = NULL;

	/* With the file open, its blocks are freed at the close, for which nothing waits. */
	if (open_file_get(task, &log->store->open_files, &log->files, segment, &file) == -EIO)
		return -EIO;
	log_begin_reshaping(task, log);
	log_set_start(log, files_segment_end(&log->files, 0));
	log_drop_segments(log, 0, 1);
	log_end_reshaping(log);
	log->store->counters.segments_deleted++;

	int result = files_remove_segment(task, log->files.path, base_offset);
	open_file_put(file);
	return result;
}

/* One segment a job, so that writes get their turns between. */
int log_retain(struct task *task, struct log *log)
{
	int result = oldest_may_go(log) ? delete_oldest(task, log) : 0;

	if (!oldest_may_go(log))
		log->wants &= ~WANT(JOB_RETAIN);
	return result;
}
