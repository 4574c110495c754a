/*
 * The aborted transactions that a read must be told of. Each is listed with the segment that has
 * its marker, so the search goes on past the read until no transaction that began in it is still
 * open.
 */
#include <stdlib.h>

#include "storage/log/query.h"

/* Returns true if no later marker can matter. Matches go to `found`, or else to the caller. */
static bool select_from(const struct aborted_transaction *list, uint32_t count,
			struct log_aborted *wanted, struct index_builder *found)
{
	uint32_t low = 0;

	for (uint32_t high = count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (list[middle].marker_offset < wanted->offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count; low++) {
		if (list[low].first_offset < wanted->end_offset && found)
			index_add_aborted(found, list[low]);
		else if (list[low].first_offset < wanted->end_offset)
			wanted->take(wanted, list[low].producer_id, list[low].first_offset);
		if (list[low].open_from >= wanted->end_offset)
			return true;
	}
	return false;
}

static int load_list(struct task *task, struct log *log, uint32_t index,
		     struct segment_summary *summary, struct aborted_transaction **list)
{
	const struct segment *segment = log->files.segments[index];
	struct path path = files_path(&log->files, segment->base_offset, INDEX_SUFFIX);
	int result = query_summarize(task, log, index);

	*summary = segment->summary;
	if (result == 0)
		result = index_load_aborted(task, path.text, summary, list);
	return query_interrupted(log) ? query_interrupted(log) : result;
}

/* 1 if no later segment can matter. */
static int select_from_closed(struct task *task, struct log *log, uint32_t index,
			      struct log_aborted *wanted, struct index_builder *found)
{
	struct aborted_transaction *list = NULL;
	struct segment_summary summary;
	int result = load_list(task, log, index, &summary, &list);

	if (result == -EBADMSG) {
		result = query_rebuild_index(task, log, index);
		if (result == 0)
			result = load_list(task, log, index, &summary, &list);
	}
	if (result == 0)
		result = select_from(list, summary.aborted_count, wanted, found) ||
			 summary.open_from >= wanted->end_offset;
	free(list);
	return result;
}

static void select_from_active(const struct log *log, struct log_aborted *wanted)
{
	const struct index_builder *active = &log->files.ledger->active;

	select_from(active->aborted, active->summary.aborted_count, wanted, NULL);
}

/* Matches are gathered first, because the query may have to start again. */
static int run_query(struct task *task, struct log *log, struct log_op *op)
{
	struct log_aborted *wanted = CONTAINER_OF(op, struct log_aborted, op);
	struct index_builder found = {0};
	int result = 0;

	for (uint32_t i = files_find(&log->files, wanted->offset);
	     result == 0 && i + 1 < log->files.count; i++)
		result = select_from_closed(task, log, i, wanted, &found);
	for (uint32_t i = 0; result >= 0 && i < found.summary.aborted_count; i++)
		wanted->take(wanted, found.aborted[i].producer_id, found.aborted[i].first_offset);
	if (result == 0)
		select_from_active(log, wanted);
	index_builder_free(&found);
	return MIN(result, 0);
}

int log_find_aborted(struct log *log, struct log_aborted *aborted)
{
	if (log->error)
		return -EIO;
	if (log->files.ledger->last_abort_offset < aborted->offset ||
	    aborted->offset >= aborted->end_offset)
		return 0;
	if (aborted->offset >= files_active(&log->files)->base_offset) {
		select_from_active(log, aborted);
		return 0;
	}
	query_start(log, &aborted->op, run_query);
	return LOG_PENDING;
}
