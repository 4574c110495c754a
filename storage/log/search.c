/* Finding a record by its timestamp. */
#include "storage/log/query.h"

/* 1 if it is found. */
static int search_batch(struct log *log, struct slice batch, int64_t timestamp,
			struct log_search *search)
{
	struct record_cursor cursor;
	struct record record;
	bool found = false;

	record_cursor_open(&cursor, &log->store->codecs, batch);
	while (!found && record_cursor_next(&cursor, &record))
		found = record.timestamp >= timestamp && record.offset >= log->offsets.start;
	if (found) {
		search->found_offset = record.offset;
		search->found_timestamp = record.timestamp;
		search->found_leader_epoch = batch_leader_epoch(batch.data);
	}

	int error = cursor.error;
	record_cursor_close(&cursor);
	return found ? 1 : error == -EINVAL ? -EBADMSG : error;
}

static int report_damage(struct task *task, struct log *log, uint32_t index, struct mark at)
{
	struct mark to;
	int result = query_survey_damage(task, log, index, at, &to);

	return result < 0 ? result : -EBADMSG;
}

/* With `greatest`, it goes on to look for ever later timestamps, and so finds the latest. */
static int search_segment(struct task *task, struct log *log, uint32_t index, int64_t timestamp,
			  bool greatest, struct log_search *search)
{
	struct query_scan scan;
	struct slice batch;
	struct mark start;
	int found = 0;
	int result = query_seek(task, log, index, (struct index_key){log->offsets.start, timestamp},
				&start);

	if (result < 0)
		return result;
	result = query_scan_open(task, log, index, start, &scan);
	while (result >= 0 && (greatest || !found) &&
	       (result = scan_next(&scan.scan, &batch)) > 0) {
		while (batch_max_timestamp(batch.data) >= timestamp &&
		       (result = search_batch(log, batch, timestamp, search)) > 0) {
			found = 1;
			if (!greatest || search->found_timestamp == INT64_MAX)
				break;
			timestamp =
				MAX(search->found_timestamp + 1, batch_max_timestamp(batch.data));
		}
	}
	start = (struct mark){scan.scan.next_offset, scan.scan.position};
	scan_close(&scan.scan);
	if (result == -EBADMSG)
		return report_damage(task, log, index, start);
	return result < 0 ? result : found;
}

static int search_from(struct task *task, struct log *log, int64_t timestamp,
		       struct log_search *search)
{
	const struct log_files *files = &log->files;
	int result = 0;

	for (uint32_t i = files_find(files, log->offsets.start); result == 0 && i < files->count;
	     i++) {
		result = query_summarize(task, log, i);
		if (result == 0 && files_segment_size(files, files->segments[i]) > 0 &&
		    files_summary(files, files->segments[i])->max_timestamp >= timestamp)
			result = search_segment(task, log, i, timestamp, false, search);
	}
	return result;
}

/* A summary's timestamp may be that of a record below the start, or one that compaction took. */
static int search_greatest_in(struct task *task, struct log *log, uint32_t index,
			      struct log_search *search)
{
	int64_t claimed = files_summary(&log->files, log->files.segments[index])->max_timestamp;
	int64_t known = search->found_timestamp;

	if (claimed <= known)
		return 0;

	int result = search_segment(task, log, index, claimed, false, search);
	return result ? result : search_segment(task, log, index, known + 1, true, search);
}

static int search_greatest(struct task *task, struct log *log, struct log_search *search)
{
	const struct log_files *files = &log->files;
	uint32_t first = files_find(files, log->offsets.start);
	int64_t greatest = NO_TIMESTAMP;
	int result = 0;

	for (uint32_t i = first; result == 0 && i < files->count; i++) {
		result = query_summarize(task, log, i);
		if (result == 0)
			greatest = MAX(greatest,
				       files_summary(files, files->segments[i])->max_timestamp);
	}
	if (result == 0 && greatest >= 0)
		result = search_from(task, log, greatest, search);
	if (result)
		return result;
	for (uint32_t i = first; result >= 0 && i < files->count; i++)
		result = search_greatest_in(task, log, i, search);
	return result;
}

static void clear_results(struct log_search *search)
{
	search->found_offset = search->found_timestamp = -1;
	search->found_leader_epoch = -1;
}

static int run_search(struct task *task, struct log *log, struct log_op *op)
{
	struct log_search *search = CONTAINER_OF(op, struct log_search, op);

	clear_results(search);

	int result = search->timestamp == LOG_MAX_TIMESTAMP
			     ? search_greatest(task, log, search)
			     : search_from(task, log, search->timestamp, search);
	codecs_trim(&log->store->codecs);
	return MIN(result, 0);
}

int log_search(struct log *log, struct log_search *search)
{
	clear_results(search);
	if (log->error || log->offsets.start == log->offsets.end)
		return log->error ? -EIO : 0;
	query_start(log, &search->op, run_search);
	return LOG_PENDING;
}
