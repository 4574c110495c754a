/*
 * Truncating and restarting a log. With appends stopped and the segment exact, a new ledger is
 * worked out for the new end, and files_commit then makes the folder match it.
 */
#include <stdlib.h>

#include "storage/log/query.h"

struct cut {
	int64_t offset;
	bool restart;
	bool made; /* in memory */
};

static struct cut *first_cut(const struct log *log)
{
	struct link *link = list_first(&log->cuts);

	return link ? CONTAINER_OF(link, struct log_op, link)->state : NULL;
}

void log_finish_cuts(struct log *log, int result)
{
	for (struct cut *cut; (cut = first_cut(log)) && (cut->made || result < 0);) {
		log_finish_op(log, CONTAINER_OF(list_first(&log->cuts), struct log_op, link),
			      result);
		free(cut);
	}
	if (list_empty(&log->cuts))
		log->wants &= ~WANT(JOB_CUT);
}

/* The saved ledger is usually a little behind the place, which saves scanning the whole segment. */
static int load_saved_before(struct task *task, const struct log_files *files, int64_t offset,
			     struct ledger **ledger)
{
	struct disk_listing listing;
	int result = io_list(task, files->path, &listing);

	if (result == 0)
		result = files_load_ledger(task, files->path, &listing, ledger, NULL);
	disk_listing_free(&listing);
	if (*ledger && ((*ledger)->generation != files->ledger->generation ||
			(*ledger)->active.summary.end_offset > offset)) {
		ledger_destroy(*ledger);
		*ledger = NULL;
	}
	return result == -ENOENT || result == -EBADMSG ? 0 : result;
}

static int ledger_before(struct task *task, struct log *log, uint32_t index, int64_t offset,
			 struct ledger **ledger)
{
	struct log_files *files = &log->files;
	int result = load_saved_before(task, files, offset, ledger);

	files_active(files)->size = log->tail.end;
	if (result == 0 && !*ledger)
		result = files_ledger_at(task, files, index, ledger);
	if (result == 0)
		result = files_advance(task, files, index, *ledger, offset, POSITION_UNKNOWN);
	return result;
}

/* The present epochs also have those that began with no batch. */
static void inherit(struct ledger *ledger, struct ledger *old)
{
	ledger->topic_id = old->topic_id;
	ledger->generation = old->generation + 1;
	if (ledger->cut == CUT_ALL)
		return;
	epochs_free(&ledger->epochs);
	ledger->epochs = old->epochs;
	old->epochs = (struct epochs){0};
	epochs_cut_end(&ledger->epochs, ledger->active.summary.end_offset);
}

/* The segments before `index` stay, and the ledger's becomes the active one. */
static void install(struct log *log, uint32_t index, struct ledger *ledger, const uint8_t *partial)
{
	const struct segment_summary *active = &ledger->active.summary;
	struct log_offsets *offsets = &log->offsets;
	bool restart = ledger->cut == CUT_ALL;

	inherit(ledger, log->files.ledger);
	ledger_destroy(log->files.ledger);
	log->files.ledger = ledger;
	producers_join_budget(&ledger->producers, &log->store->producers);
	log_drop_segments(log, index, log->files.count - index);
	files_insert(&log->files, index, active->base_offset);
	log->earlier_bytes += (uint64_t)log->tail.end - active->size;
	log_adopt_ledger(log, partial);
	offsets->start = restart ? offsets->end : MIN(offsets->start, offsets->end);
	ledger->start = offsets->start;
	log->saved.start = MIN(log->saved.start, offsets->start);
	log_set_committed(log, offsets->committed);
	log->cleaning.cuts++;
	log->cleaning.clean_to = 0;
	log->store->counters.truncations++;
}

static int make_cut(struct task *task, struct log *log, struct cut cut)
{
	bool restart = cut.restart || cut.offset < log->offsets.start;
	uint32_t index = restart ? 0 : files_find(&log->files, cut.offset);
	struct ledger *ledger =
		restart ? ledger_create(cut.offset, log->store->clock->wall_ms) : NULL;
	uint8_t partial[BLOCK_BYTES];
	int result = restart ? 0 : ledger_before(task, log, index, cut.offset, &ledger);

	if (result == 0)
		result = files_read_partial(task, &log->files, ledger, partial);
	if (result != 0) {
		ledger_destroy(ledger);
		return result;
	}
	ledger->cut = restart ? CUT_ALL : CUT_TAIL;
	log_begin_reshaping(task, log);
	install(log, index, ledger, partial);
	log_end_reshaping(log);
	return 0;
}

int log_cut(struct task *task, struct log *log)
{
	/* A copy, since the operation is cancelled if the log is given up meanwhile. */
	struct cut cut = *first_cut(log);
	int result = log_settle(task, log);

	if (result == 0 && (cut.restart || cut.offset < log->offsets.end))
		result = make_cut(task, log, cut);
	if (result < 0)
		return result;
	if (first_cut(log))
		first_cut(log)->made = true;
	log_want(log, JOB_COMMIT_FILES);
	return 0;
}

static int request_cut(struct log *log, struct cut cut, struct log_op *op)
{
	if (log->error || cut.offset < 0)
		return log->error ? -EIO : -ERANGE;
	if (!cut.restart && cut.offset >= log->offsets.end && list_empty(&log->cuts)) {
		epochs_cut_end(&log->files.ledger->epochs, cut.offset);
		return 0;
	}
	op->state = memcpy(must_allocate(1, sizeof(cut)), &cut, sizeof(cut));
	list_append(&log->cuts, &op->link);
	log_want(log, JOB_CUT);
	return LOG_PENDING;
}

int log_truncate(struct log *log, int64_t end_offset, struct log_op *op)
{
	return request_cut(log, (struct cut){.offset = end_offset}, op);
}

int log_restart_at(struct log *log, int64_t offset, struct log_op *op)
{
	return request_cut(log, (struct cut){.offset = offset, .restart = true}, op);
}
