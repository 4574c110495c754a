#include "storage/log/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/logger.h"

struct query {
	struct task task;
	struct log *log;
	struct log_op *op;
	int (*run)(struct task *task, struct log *log, struct log_op *op);
};

static int run_once(struct query *query)
{
	struct log *log = query->log;
	int result;

	while ((result = query_interrupted(log)) == -ESTALE)
		task_wait_in(&query->task, &log->queries_waiting);
	if (result < 0)
		return result;
	log->inside++;
	result = query->run(&query->task, log, query->op);
	if (--log->inside == 0)
		task_wake(&log->job);
	return result;
}

/* A shortage must not look like a failed disk. */
static int public_result(const struct log *log, int result)
{
	if (log->given_up)
		return -ECANCELED;
	if (result == 0 || result == -ERANGE || result == -EBADMSG || io_shortage(result))
		return result;
	return -EIO;
}

static void fail_volume(const struct log *log)
{
	char doing[sizeof(struct partition_name) + sizeof("read ")];

	snprintf(doing, sizeof(doing), "read %s", log->name);
	volume_fail(log->volume, doing, -EIO);
}

static void run_query(struct task *task)
{
	struct query *query = CONTAINER_OF(task, struct query, task);
	int result;

	/* A file system has its own -ESTALE, which must not make this spin. */
	do
		result = run_once(query);
	while (result == -ESTALE && query->log->reshaping);
	if (result == -EIO && !query->log->error)
		fail_volume(query->log);
	if (query->op)
		log_finish_op(query->log, query->op, public_result(query->log, result));
	log_release(query->log);
}

static void free_query(struct task *task)
{
	free(CONTAINER_OF(task, struct query, task));
}

void query_start(struct log *log, struct log_op *op,
		 int (*run)(struct task *task, struct log *log, struct log_op *op))
{
	struct query *query = must_allocate(1, sizeof(*query));

	*query = (struct query){{.run = run_query, .finished = free_query}, log, op, run};
	if (op)
		op->link = (struct link){0};
	log_hold(log);
	task_start(&query->task, &log->store->reads);
}

void log_begin_reshaping(struct task *task, struct log *log)
{
	log->reshaping = true;
	while (log->inside)
		task_wait(task);
}

void log_end_reshaping(struct log *log)
{
	log->reshaping = false;
	task_wake_all(&log->queries_waiting);
}

void log_drop_segments(struct log *log, uint32_t index, uint32_t count)
{
	for (uint32_t i = index; i < index + count; i++)
		segment_forget_file(log->files.segments[i]);
	files_drop(&log->files, index, count);
}

static int unless_interrupted(const struct log *log, int result)
{
	int interruption = query_interrupted(log);

	return interruption ? interruption : result;
}

/* One query at a time loads or rebuilds a segment's index. */
static int summarize_by(struct task *task, struct log *log, uint32_t index,
			int (*load)(struct task *task, struct log_files *files, uint32_t index))
{
	struct segment *segment = log->files.segments[index];

	while (segment->rebuilding)
		task_wait_in(task, &log->queries_waiting);
	if (segment->summarized || query_interrupted(log))
		return query_interrupted(log);
	segment->rebuilding = true;

	int result = load(task, &log->files, index);
	segment->rebuilding = false;
	task_wake_all(&log->queries_waiting);
	return unless_interrupted(log, result);
}

int query_summarize(struct task *task, struct log *log, uint32_t index)
{
	return index + 1 == log->files.count ? 0 : summarize_by(task, log, index, files_summarize);
}

int query_rebuild_index(struct task *task, struct log *log, uint32_t index)
{
	log->files.segments[index]->summarized = false;
	return summarize_by(task, log, index, files_rebuild_index);
}

static int seek_file(struct task *task, struct log *log, uint32_t index, struct index_key key,
		     struct index_entry *entry)
{
	const struct segment *segment = log->files.segments[index];
	struct path path = files_path(&log->files, segment->base_offset, INDEX_SUFFIX);
	int result = query_summarize(task, log, index);

	if (result == 0)
		result = index_seek(task, path.text, *files_summary(&log->files, segment), key,
				    entry);
	return unless_interrupted(log, result);
}

int query_seek(struct task *task, struct log *log, uint32_t index, struct index_key key,
	       struct mark *mark)
{
	struct index_entry entry = {.offset = log->files.segments[index]->base_offset};
	int result = 0;

	if (index + 1 < log->files.count ||
	    !index_seek_memory(&log->files.ledger->active, key, &entry))
		result = seek_file(task, log, index, key, &entry);
	if (result == -EBADMSG && index + 1 < log->files.count) {
		result = query_rebuild_index(task, log, index);
		if (result == 0)
			result = seek_file(task, log, index, key, &entry);
	} else if (result == -EBADMSG) {
		/* Only a closed segment's index can be rebuilt. */
		log_want(log, JOB_ROLL);
	}
	*mark = (struct mark){entry.offset, entry.position};
	/* Any entry that was found is true, so without an index a reader just has further to go. */
	return result == -EBADMSG || io_shortage(result) ? 0 : result;
}

/* The tail is copied first, since it may shrink during the wait. */
static int read_with_tail(struct scan *scan, uint32_t position, uint8_t *blocks, size_t size)
{
	const struct query_scan *query = CONTAINER_OF(scan, struct query_scan, scan);
	const struct tail *tail = &query->log->tail;
	size_t on_disk = size;
	size_t in_tail = 0;

	if (query->segment == files_active(&query->log->files)) {
		on_disk = MIN(MAX(tail_start(tail), position) - position, size);
		in_tail = MIN(size - on_disk, tail->end - MIN(position + on_disk, tail->end));
		tail_copy(tail, position + on_disk, in_tail, blocks + on_disk);
	}

	int result = on_disk ? io_read(scan->task, scan->file, position, blocks, on_disk) : 0;
	return unless_interrupted(query->log, result + (result == (int)on_disk ? (int)in_tail : 0));
}

int query_scan_open(struct task *task, struct log *log, uint32_t index, struct mark from,
		    struct query_scan *scan)
{
	int result = files_scan(task, &log->files, index, &scan->scan);

	scan->log = log;
	scan->segment = log->files.segments[index];
	scan->scan.read = read_with_tail;
	scan->scan.size = files_segment_size(&log->files, scan->segment);
	scan->scan.position = from.position;
	scan->scan.next_offset = from.offset;
	return unless_interrupted(log, result);
}

/* Leaves `to` as it is if no sound batch follows. */
static int find_sound_batch(struct scan *scan, struct mark *to)
{
	struct slice batch;
	int result = scan_skip_damage(scan);

	if (result > 0)
		result = scan_next(scan, &batch);
	if (result > 0)
		*to = (struct mark){batch_base_offset(batch.data), scan->position - batch.size};
	return MIN(result, 0);
}

int query_survey_damage(struct task *task, struct log *log, uint32_t index, struct mark from,
			struct mark *to)
{
	const struct segment *segment = log->files.segments[index];
	struct query_scan scan;

	*to = log->damage_to;
	if (log->damaged_segment == segment->id && log->damage_from.position == from.position)
		return 0;
	*to = (struct mark){files_segment_end(&log->files, index),
			    files_segment_size(&log->files, segment)};

	int result = query_scan_open(task, log, index, from, &scan);
	if (result == 0)
		result = find_sound_batch(&scan.scan, to);
	scan_close(&scan.scan);
	if (result < 0)
		return unless_interrupted(log, result);

	struct path path = files_path(&log->files, segment->base_offset, SEGMENT_SUFFIX);
	logger_error("%s is damaged at byte %" PRIu32 ": offsets %" PRId64 " to %" PRId64
		     " cannot be read, and a consumer must seek past them",
		     path.text, from.position, from.offset, to->offset - 1);
	log->damaged_segment = segment->id;
	log->damage_from = from;
	log->damage_to = *to;
	return query_interrupted(log);
}

static int mend(struct task *task, struct log *log, struct log_op *op UNUSED)
{
	int result = 0;

	for (uint32_t i = 0; result == 0 && i + 1 < log->files.count; i++)
		if (log->files.segments[i]->lacks_index)
			result = query_rebuild_index(task, log, i);
	return result;
}

void log_mend_indexes(struct log *log)
{
	const struct log_files *files = &log->files;

	/* An active segment needs no index file until it has filled a page. */
	files_active(files)->lacks_index &= files->ledger->active.summary.page_count > 0;
	if (files_active(files)->lacks_index)
		log_want(log, JOB_ROLL);
	for (uint32_t i = 0; i + 1 < files->count; i++) {
		if (files->segments[i]->lacks_index) {
			query_start(log, NULL, mend);
			return;
		}
	}
}
