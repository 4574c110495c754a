/* Working ledgers and indexes out again from the batches. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "storage/files/files.h"

int files_scan(struct task *task, const struct log_files *files, uint32_t index, struct scan *scan)
{
	const struct segment *segment = files->segments[index];
	struct path path = files_path(files, segment->base_offset, SEGMENT_SUFFIX);
	int64_t base_offset = segment->base_offset;
	int64_t end_offset = index + 1 < files->count ? files_segment_end(files, index) : INT64_MAX;
	int result = scan_open(scan, task, path.text, segment->size);

	scan->next_offset = base_offset;
	scan->end_offset = end_offset;
	return result;
}

/* Returns 1 if a sound batch follows. */
static int pass_damage(const struct log_files *files, const struct segment *segment,
		       struct scan *scan)
{
	struct path path = files_path(files, segment->base_offset, SEGMENT_SUFFIX);
	uint32_t position = scan->position;
	int found = scan_skip_damage(scan);

	if (found > 0 || (found == 0 && segment != files_active(files)))
		logger_error("%s is damaged from byte %" PRIu32 " to %" PRIu32
			     ", at offset %" PRId64
			     "; those records cannot be read, and the rest are kept",
			     path.text, position, scan->position, scan->next_offset);
	return found;
}

/* The index must lead a reader to the first batch after damage. */
static void resume_after_damage(struct ledger *ledger, uint32_t position, int64_t offset)
{
	ledger->active.summary.size = position;
	ledger->active.summary.end_offset = offset;
	index_add_entry(&ledger->active);
}

static void apply(const struct log_files *files, struct ledger *ledger, struct slice batch,
		  uint32_t position)
{
	struct ledger_step step = ledger_step_of(ledger, batch);

	if (position != ledger->active.summary.size)
		resume_after_damage(ledger, position, step.base_offset);
	ledger_apply(ledger, &step, files->index_interval, files->clock->wall_ms);
}

int files_advance(struct task *task, const struct log_files *files, uint32_t index,
		  struct ledger *ledger, int64_t end_offset, uint32_t acknowledged)
{
	struct scan scan;
	struct slice batch;
	int result = files_scan(task, files, index, &scan);

	scan.position = ledger->active.summary.size;
	scan.next_offset = ledger->active.summary.end_offset;
	while (result >= 0 && scan.next_offset < end_offset) {
		result = scan_next(&scan, &batch);
		if (result == -EBADMSG)
			result = scan.position < acknowledged
					 ? pass_damage(files, files->segments[index], &scan)
					 : 0;
		else if (result > 0 && scan.next_offset <= end_offset)
			apply(files, ledger, batch, scan.position - batch.size);
		if (result == 0)
			break;
	}
	scan_close(&scan);
	return MIN(result, 0);
}

/* Leaves `ledger` NULL if there is no sound snapshot. */
static int load_snapshot(struct task *task, const struct log_files *files,
			 const struct disk_listing *listing, int64_t base_offset,
			 struct ledger **ledger)
{
	struct path path = files_path(files, base_offset, SNAPSHOT_SUFFIX);
	const struct disk_entry *entry = disk_listing_find(listing, strrchr(path.text, '/') + 1);
	struct slice bytes;
	int result = entry ? io_load(task, path.text, entry->size, &bytes) : 0;

	if (!entry || result < 0)
		return result;
	if (ledger_decode(bytes, ledger, NULL) == 0 &&
	    (*ledger)->active.summary.base_offset != base_offset) {
		ledger_destroy(*ledger);
		*ledger = NULL;
	}
	free((void *)bytes.data);
	return 0;
}

/* Moves `index` back to the segment that the ledger is for. */
static int nearest_snapshot(struct task *task, const struct log_files *files, uint32_t *index,
			    struct ledger **ledger)
{
	struct disk_listing listing;
	int result = io_list(task, files->path, &listing);

	*ledger = NULL;
	for (; result == 0; --*index) {
		int64_t base_offset = files->segments[*index]->base_offset;

		result = load_snapshot(task, files, &listing, base_offset, ledger);
		if (result == 0 && !*ledger && *index == 0)
			*ledger = ledger_create(base_offset, files->clock->wall_ms);
		if (*ledger)
			break;
	}
	disk_listing_free(&listing);
	return result;
}

int files_ledger_at(struct task *task, const struct log_files *files, uint32_t index,
		    struct ledger **ledger)
{
	uint32_t at = index;
	int result = nearest_snapshot(task, files, &at, ledger);

	for (; result == 0 && at < index; at++) {
		int64_t end_offset = files_segment_end(files, at);

		result = files_advance(task, files, at, *ledger, INT64_MAX, POSITION_UNKNOWN);
		/* Or every transaction in the log would be held in memory. */
		producers_commit(&(*ledger)->producers, end_offset);
		ledger_begin_segment(*ledger, end_offset, files->clock->wall_ms);
	}
	if (result < 0) {
		ledger_destroy(*ledger);
		*ledger = NULL;
	}
	return result;
}

int files_rebuild_index(struct task *task, struct log_files *files, uint32_t index)
{
	struct segment *segment = files->segments[index];
	struct path path = files_path(files, segment->base_offset, INDEX_SUFFIX);
	struct ledger *ledger;

	logger_warn("%s is missing or damaged; rebuilding it", path.text);
	segment->summarized = false;

	int result = files_ledger_at(task, files, index, &ledger);
	if (result != 0)
		return result;
	result = files_advance(task, files, index, ledger, INT64_MAX, POSITION_UNKNOWN);
	ledger->active.summary.size = segment->size;
	if (result == 0)
		result = io_remove(task, path.text);
	if (result == 0)
		result = ledger_seal(task, ledger, path.text, files->clock->wall_ms,
				     &segment->summary);
	ledger_destroy(ledger);
	segment->summarized = result == 0;
	segment->lacks_index = result < 0;
	return result;
}

int files_summarize(struct task *task, struct log_files *files, uint32_t index)
{
	struct segment *segment = files->segments[index];
	struct path path = files_path(files, segment->base_offset, INDEX_SUFFIX);
	struct segment_summary summary;

	if (segment->summarized)
		return 0;

	int result =
		index_load_summary(task, path.text, segment->base_offset, segment->size, &summary);
	if (result == -EBADMSG)
		return files_rebuild_index(task, files, index);
	if (result == 0) {
		segment->summary = summary;
		segment->summarized = true;
	}
	return result;
}

int files_read_partial(struct task *task, const struct log_files *files,
		       const struct ledger *ledger, uint8_t *partial)
{
	const struct segment_summary *summary = &ledger->active.summary;
	struct path path = files_path(files, summary->base_offset, SEGMENT_SUFFIX);
	size_t size = ledger_partial_size(ledger);

	if (size == 0)
		return 0;

	int file = io_open(task, path.text, DISK_DIRECT);
	if (file < 0)
		return file;

	uint8_t *block = io_allocate_blocks(BLOCK_BYTES);
	int result = io_read(task, file, summary->size - size, block, BLOCK_BYTES);
	memcpy(partial, block, size);
	free(block);
	io_close(task, file);
	return result < 0 ? result : (size_t)result < size ? -EIO : 0;
}
