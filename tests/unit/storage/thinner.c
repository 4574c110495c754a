#include "tests/unit/storage/thinner.h"

#include "tests/unit/storage/model.h"

#define MOST_SEGMENTS 3

struct merge {
	struct log_files files; /* a copy, since the log's list may change at any wait */
	struct segment segments[MOST_SEGMENTS + 1];
	struct segment *pointers[MOST_SEGMENTS + 1];
	struct ledger *ledger;
	int file;
};

static void copy_run(struct merge *merge, const struct log_files *files, uint32_t first,
		     uint32_t count)
{
	merge->files = *files;
	merge->files.segments = merge->pointers;
	merge->files.count = count + 1;
	for (uint32_t i = 0; i <= count; i++) {
		merge->segments[i] = *files->segments[first + i];
		merge->pointers[i] = &merge->segments[i];
	}
}

static int copy_segment(struct task *task, struct merge *merge, uint32_t index)
{
	struct scan scan;
	struct slice batch;
	int result = files_scan(task, &merge->files, index, &scan);

	while (result == 0 && (result = scan_next(&scan, &batch)) > 0) {
		struct ledger_step step = ledger_step_of(merge->ledger, batch);

		result = 0;
		if (model_may_drop(batch.data))
			continue;
		result = io_write(task, merge->file, merge->ledger->active.summary.size, batch, 0);
		ledger_apply(merge->ledger, &step, merge->files.index_interval, 0);
	}
	scan_close(&scan);
	return result;
}

static int write_merged(struct task *task, struct merge *merge, struct segment_summary *summary)
{
	int64_t base_offset = merge->segments[0].base_offset;
	struct path log = files_path(&merge->files, base_offset, NEW_SEGMENT_SUFFIX);
	struct path index = files_path(&merge->files, base_offset, NEW_INDEX_SUFFIX);
	int result = 0;

	merge->file = io_open(task, log.text, DISK_WRITABLE | DISK_CREATE | DISK_EMPTY);
	if (merge->file < 0)
		return merge->file;
	for (uint32_t i = 0; result == 0 && i + 1 < merge->files.count; i++)
		result = copy_segment(task, merge, i);
	if (result == 0)
		result = io_sync(task, merge->file);
	io_close(task, merge->file);
	merge->ledger->active.summary.sparse = true;
	return result < 0 ? result : ledger_seal(task, merge->ledger, index.text, 0, summary);
}

static void run(struct task *task)
{
	struct thinner *thinner = CONTAINER_OF(task, struct thinner, task);
	struct log *log = thinner->log;
	struct merge merge = {0};

	if (thinner->first + thinner->count < log->files.count) {
		copy_run(&merge, &log->files, thinner->first, thinner->count);

		struct replacement replacement = {
			.first_id = merge.segments[0].id,
			.last_id = merge.segments[thinner->count - 1].id,
		};
		thinner->replaced += files_ledger_at(task, &merge.files, 0, &merge.ledger) == 0 &&
				     write_merged(task, &merge, &replacement.summary) == 0 &&
				     log_replace_segments(task, log, &replacement) == 0;
	}
	ledger_destroy(merge.ledger);
	log_release(log);
}

void thinner_start(struct thinner *thinner, struct log *log, struct random *random)
{
	uint32_t closed = log->files.count - 1;

	if (task_busy(&thinner->task) || closed == 0)
		return;
	thinner->task.run = run;
	thinner->log = log;
	thinner->first = random_below(random, closed);
	thinner->count = 1 + random_below(random, MIN(closed - thinner->first, MOST_SEGMENTS));
	log_hold(log);
	task_start(&thinner->task, &log->store->upkeep);
}
