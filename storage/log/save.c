/*
 * Saving the ledger, which bounds what a recovery must scan. A routine save does not stop appends:
 * the ledger is captured, and written once the log is durable that far. A roll, a cut or a close
 * stops them, and raises the generation, which voids the journal's entries for the log.
 */
#include <stdlib.h>

#include "storage/log/query.h"

void log_count_as_saved(struct log *log)
{
	log->store->unsaved_bytes -= log->unsaved_bytes;
	log->store->unsaved_logs -= log->unsaved_bytes > 0;
	log->unsaved_bytes = 0;
	link_remove(&log->unsaved);
}

void log_want_save(struct log *log)
{
	log->store->saving += !(log->wants & WANT(JOB_SAVE));
	log_want(log, JOB_SAVE);
}

static void end_save(struct log *log)
{
	log->store->saving -= !!(log->wants & WANT(JOB_SAVE));
	log->wants &= ~WANT(JOB_SAVE);
	free((void *)log->capture.data);
	log->capture = (struct slice){0};
}

/* Returns the number by which operations that are waiting now will know this save. */
static uint64_t begin_save(struct log *log, uint8_t *partial)
{
	log->captured = log->offsets;
	tail_copy_partial(&log->tail, log->tail.end, partial);
	log_count_as_saved(log);
	return log->captures++;
}

void log_capture(struct log *log)
{
	uint8_t partial[BLOCK_BYTES];

	begin_save(log, partial);
	log->capture = ledger_encode(log->files.ledger, partial);
	log->capture_end = log->tail.end;
	log->due = log_end_mark(log);
}

static void saved(struct log *log, uint64_t capture)
{
	log->store->counters.ledger_saves++;
	log->saved = log->captured;
	end_save(log);
	list_for_each(link, &log->saves) {
		struct log_op *op = CONTAINER_OF(link, struct log_op, link);

		if ((uintptr_t)op->state <= capture)
			log_finish_op(log, op, 0);
		else
			log_want_save(log);
	}
}

void log_abandon_saves(struct log *log, int result)
{
	list_for_each(link, &log->saves)
		log_finish_op(log, CONTAINER_OF(link, struct log_op, link), result);
	log_count_as_saved(log);
	if (!task_begun(&log->job))
		end_save(log);
}

int log_save(struct task *task, struct log *log)
{
	int result = files_save(task, &log->files, log->capture);

	if (result == 0)
		saved(log, log->captures - 1);
	return result;
}

int log_commit_files(struct task *task, struct log *log)
{
	uint8_t partial[BLOCK_BYTES];
	uint64_t capture = begin_save(log, partial);
	int result = files_commit(task, &log->files, partial);

	if (result < 0)
		return result;
	log->wants &= ~WANT(JOB_COMMIT_FILES);
	log->changed = false;
	saved(log, capture);
	log_finish_cuts(log, 0);
	return 0;
}

int log_advance_start(struct log *log, int64_t offset, struct log_op *op)
{
	if (log->error)
		return -EIO;
	if (offset > log->offsets.end)
		return -ERANGE;
	if (offset > log->offsets.start) {
		log_set_start(log, offset);
		log_review(log);
	} else if (offset <= log->saved.start) {
		return 0;
	}
	op->state = (void *)(uintptr_t)log->captures;
	list_append(&log->saves, &op->link);
	log_want_save(log);
	return LOG_PENDING;
}

static void begin_segment(struct log *log, const struct segment_summary *sealed)
{
	struct log_files *files = &log->files;
	struct segment *closed = files_active(files);

	closed->size = sealed->size;
	closed->summary = *sealed;
	closed->summarized = true;
	files_insert(files, files->count, sealed->end_offset);
	files->snapshot_due = true;
	files->ledger->generation++;
	ledger_begin_segment(files->ledger, sealed->end_offset, log->store->clock->wall_ms);
	log->earlier_bytes += sealed->size;
	log_adopt_ledger(log, NULL);
	log_want(log, JOB_COMMIT_FILES);
	log->store->counters.rolls++;
	if (closed->lacks_index)
		log_mend_indexes(log);
}

int log_roll(struct task *task, struct log *log)
{
	struct log_files *files = &log->files;
	struct path path = files_path(files, files_active(files)->base_offset, INDEX_SUFFIX);
	struct segment_summary sealed;

	if (log->tail.end > 0) {
		int result = log_settle(task, log);

		if (result == 0)
			result = ledger_seal(task, files->ledger, path.text,
					     log->store->clock->wall_ms, &sealed);
		if (result != 0)
			return result;
		begin_segment(log, &sealed);
	}
	log->wants &= ~WANT(JOB_ROLL);
	log_review(log);
	return 0;
}

int log_close_files(struct task *task, struct log *log)
{
	int result = log_settle(task, log);

	if (result < 0)
		return result;
	if (!log_is_saved(log)) {
		log->files.ledger->generation++;
		log_want(log, JOB_COMMIT_FILES);
	}
	log->wants &= ~(WANT(JOB_CLOSE) | WANT(JOB_ROLL));
	return 0;
}
