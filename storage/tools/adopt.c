#include "storage/tools/adopt.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "protocol/batch_builder.h"
#include "storage/files/files.h"

/* No partition has this name, so a broker leaves it alone, and the next import clears it. */
#define STAGING_NAME "import" UNFINISHED_SUFFIX
#define BUFFER_BYTES MIB

struct copy {
	struct segment_visitor visitor;
	struct tool *tool;
	struct adoption *adoption;
	struct clock clock;
	struct log_files files;
	const struct found_segment *segment; /* the source's, while one is being read */

	int file;
	uint8_t *buffer;
	size_t buffered;
	uint64_t written;
};

static int write_failed(struct copy *copy, int result)
{
	return result < 0 ? path_failed(&copy->tool->error, result, "write to", copy->files.path)
			  : 0;
}

static int flush(struct copy *copy)
{
	struct slice bytes = {copy->buffer, copy->buffered};
	int result =
		bytes.size ? io_write(copy->tool->task, copy->file, copy->written, bytes, 0) : 0;

	copy->written += copy->buffered;
	copy->buffered = 0;
	return result;
}

static int append(struct copy *copy, struct slice batch)
{
	struct ledger *ledger = copy->files.ledger;
	struct ledger_step step = ledger_step_of(ledger, batch);
	int result = 0;

	ledger_apply(ledger, &step, copy->files.index_interval, copy->clock.wall_ms);
	/* Or every transaction in the segment would be held in memory. */
	if (batch_has(batch.data, BATCH_CONTROL))
		producers_commit(&ledger->producers, ledger->active.summary.end_offset);
	for (size_t at = 0, piece; result == 0 && at < batch.size; at += piece) {
		piece = MIN(batch.size - at, BUFFER_BYTES - copy->buffered);
		memcpy(copy->buffer + copy->buffered, batch.data + at, piece);
		copy->buffered += piece;
		if (copy->buffered == BUFFER_BYTES)
			result = flush(copy);
	}
	return write_failed(copy, result);
}

static int on_batch(struct segment_visitor *visitor, struct slice batch, uint32_t position UNUSED)
{
	struct copy *copy = CONTAINER_OF(visitor, struct copy, visitor);
	int64_t *highest = &copy->adoption->highest_producer_id;

	*highest = MAX(*highest, batch_producer_id(batch.data));
	progress_add(&copy->tool->progress, batch.size);
	return append(copy, batch);
}

static int on_damage(struct segment_visitor *visitor, const struct damage *damage)
{
	struct copy *copy = CONTAINER_OF(visitor, struct copy, visitor);
	struct path path = found_segment_path(copy->adoption->source, copy->segment);

	if (!copy->adoption->may_be_torn || !damage->to_end ||
	    copy->segment->end_offset != INT64_MAX)
		return error_set(visitor->error, -EBADMSG,
				 "%s: bytes %" PRIu32 " to %" PRIu32 ", from offset %" PRId64
				 ", are damaged or in a format older than Kafka 0.11; import "
				 "another replica, or leave the topic out with --topic",
				 path.text, damage->position, damage->end_position, damage->offset);
	tool_say(copy->tool,
		 "warning: %s ends in an unfinished write, from byte %" PRIu32
		 " and offset %" PRId64 ", which is left out",
		 path.text, damage->position, damage->offset);
	return 0;
}

/* Makes the ledger's segment exist, with a snapshot, and opens it. */
static int open_segment(struct copy *copy, int64_t base_offset)
{
	struct log_files *files = &copy->files;
	struct task *task = copy->tool->task;

	files_insert(files, files->count, base_offset);
	ledger_begin_segment(files->ledger, base_offset, copy->clock.wall_ms);
	files->snapshot_due = true;
	copy->written = 0;

	int result = files_commit(task, files, NULL);
	if (result == 0)
		result = copy->file = io_open(
			task, files_path(files, base_offset, SEGMENT_SUFFIX).text, DISK_WRITABLE);
	return write_failed(copy, result);
}

static int roll(struct copy *copy, int64_t next_base_offset)
{
	struct ledger *ledger = copy->files.ledger;
	struct segment_summary *summary = &ledger->active.summary, sealed;
	struct path index = files_path(&copy->files, summary->base_offset, INDEX_SUFFIX);
	struct task *task = copy->tool->task;
	int result = flush(copy);

	if (result == 0)
		result = io_sync(task, copy->file);
	io_close(task, copy->file);
	copy->file = -1;
	summary->sparse |= summary->end_offset != next_base_offset;
	if (result == 0)
		result = ledger_seal(task, ledger, index.text, copy->clock.wall_ms, &sealed);
	/* This cluster may have given their ids to others, whose batches would pass for resends. */
	producers_expire(&ledger->producers, INT64_MAX);
	return result < 0 ? write_failed(copy, result) : open_segment(copy, next_base_offset);
}

/* Ends the active segment, unless it is empty. A log that ends so has no partial block to keep. */
static int roll_at_end(struct copy *copy)
{
	const struct segment_summary *summary = &copy->files.ledger->active.summary;

	return summary->size ? roll(copy, summary->end_offset) : 0;
}

static int copy_segments(struct copy *copy)
{
	const struct found_log *source = copy->adoption->source;
	int result = open_segment(copy, copy->files.ledger->active.summary.base_offset);

	for (size_t i = 0; result == 0 && i < source->segment_count; i++) {
		copy->segment = &source->segments[i];
		result = found_segment_visit(copy->tool->task, source, copy->segment,
					     &copy->visitor);
		if (result == 0 && i + 1 < source->segment_count)
			result = roll(copy, copy->segment->end_offset);
	}
	return result < 0 ? result : roll_at_end(copy);
}

static int abort_transaction(struct copy *copy, const struct transaction *transaction)
{
	struct ledger *ledger = copy->files.ledger;
	const struct producer *producer =
		producers_find(&ledger->producers, transaction->producer_id);
	struct marker marker = {MARKER_ABORT, MAX(producer->coordinator_epoch, 0)};
	uint8_t space[MARKER_BATCH_SIZE];

	error_format(&copy->tool->error,
		     "%s: producer %" PRId64 " has a transaction open from offset %" PRId64,
		     copy->adoption->source->path, producer->id, transaction->first_offset);
	if (!copy->adoption->abort_open_transactions) {
		struct error cause = copy->tool->error;

		return error_set(&copy->tool->error, -EBUSY,
				 "%s; run Kafka until it ends, or pass --abort-open-transactions",
				 cause.text);
	}
	tool_say(copy->tool, "warning: %s, which is aborted", copy->tool->error.text);

	struct slice batch = batch_write_marker(space, marker, producer->id, producer->epoch,
						copy->clock.wall_ms);
	batch_set_base_offset(space, ledger->active.summary.end_offset);
	batch_set_leader_epoch(space, epochs_latest(&ledger->epochs));
	return append(copy, batch);
}

/* No coordinator here knows of them, so they would hold back read_committed consumers for ever. */
static int end_transactions(struct copy *copy)
{
	struct producers *producers = &copy->files.ledger->producers;
	int result = 0;

	/* Each marker takes the ended ones off the front of the list, so the first is open. */
	while (result == 0 && !list_empty(&producers->unstable))
		result = abort_transaction(copy, CONTAINER_OF(list_first(&producers->unstable),
							      struct transaction, by_start));
	return result < 0 ? result : roll_at_end(copy);
}

static int publish(struct copy *copy)
{
	struct adoption *adoption = copy->adoption;
	struct ledger *ledger = copy->files.ledger;
	struct task *task = copy->tool->task;

	adoption->end_offset = ledger->committed = ledger->active.summary.end_offset;
	adoption->last_epoch = epochs_latest(&ledger->epochs);
	adoption->start_offset = ledger->start =
		MIN(MAX(ledger->start, adoption->start_offset), ledger->committed);
	epochs_cut_start(&ledger->epochs, ledger->start);

	int result = files_commit(task, &copy->files, NULL);
	if (result == 0)
		result = io_rename(task, copy->files.path,
				   path_join(adoption->folder, adoption->name).text);
	if (result == 0)
		result = io_sync_folder(task, adoption->folder);
	return write_failed(copy, result);
}

static int fill(struct copy *copy)
{
	int result = io_remove_tree(copy->tool->task, copy->files.path);

	if (result == 0)
		result = io_make_folder(copy->tool->task, copy->files.path);
	result = result < 0 ? write_failed(copy, result) : copy_segments(copy);
	if (result == 0)
		result = end_transactions(copy);
	return result < 0 ? result : publish(copy);
}

int adopt_log(struct tool *tool, struct adoption *adoption)
{
	const struct found_log *source = adoption->source;
	struct copy copy = {.visitor = {on_batch, on_damage, &tool->error},
			    .tool = tool,
			    .adoption = adoption,
			    .file = -1,
			    .buffer = must_allocate(BUFFER_BYTES, 1)};

	clock_update(&copy.clock);
	copy.files = (struct log_files){
		.ledger = ledger_create(source->segments[0].base_offset, copy.clock.wall_ms),
		.path = must_copy_text(path_join(adoption->folder, STAGING_NAME).text),
		.index_interval = index_interval(adoption->index_interval_bytes),
		.clock = &copy.clock,
	};
	copy.files.ledger->topic_id = adoption->topic_id;
	random_secure(&copy.files.ledger->generation, sizeof(uint64_t));
	adoption->highest_producer_id = NO_PRODUCER_ID;

	int result = fill(&copy);
	if (copy.file >= 0)
		io_close(tool->task, copy.file);
	if (result < 0 && io_remove_tree(tool->task, copy.files.path) < 0)
		tool_say(tool, "warning: %s is left over, and can be deleted", copy.files.path);
	files_close(&copy.files);
	free(copy.buffer);
	return result;
}

int adopt_undo(struct task *task, const char *folder, const char *name)
{
	struct path staging = path_join(folder, STAGING_NAME);
	int result = io_remove_tree(task, staging.text);

	if (result == 0)
		result = io_rename(task, path_join(folder, name).text, staging.text);
	if (result == 0)
		result = io_sync_folder(task, folder);
	return result < 0 ? result : io_remove_tree(task, staging.text);
}
