/* The list of segments, and the steps that make a change to the folder durable. */
#include "storage/files/files.h"

#include <stdatomic.h>
#include <stdlib.h>

uint32_t files_find(const struct log_files *files, int64_t offset)
{
	uint32_t low = 1;

	for (uint32_t high = files->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (files->segments[middle]->base_offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low - 1;
}

struct segment *files_insert(struct log_files *files, uint32_t index, int64_t base_offset)
{
	static _Atomic uint64_t last_id;
	struct segment *segment = must_allocate(1, sizeof(*segment));

	segment->id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
	segment->base_offset = base_offset;
	files->segments = must_resize(files->segments, files->count + 1, sizeof(segment));
	memmove(files->segments + index + 1, files->segments + index,
		(files->count++ - index) * sizeof(segment));
	files->segments[index] = segment;
	return segment;
}

void files_drop(struct log_files *files, uint32_t index, uint32_t count)
{
	if (count == 0)
		return;
	for (uint32_t i = index; i < index + count; i++) {
		ASSERT(!files->segments[i]->file);
		free(files->segments[i]);
	}
	files->count -= count;
	memmove(files->segments + index, files->segments + index + count,
		(files->count - index) * sizeof(*files->segments));
}

void files_close(struct log_files *files)
{
	files_drop(files, 0, files->count);
	ledger_destroy(files->ledger);
	free(files->segments);
	free(files->path);
	*files = (struct log_files){0};
}

int files_remove_segment(struct task *task, const char *folder, int64_t base_offset)
{
	/* The log goes first: an open sweeps up the other two, if a crash leaves them. */
	static const char *const suffixes[] = {SEGMENT_SUFFIX, INDEX_SUFFIX, SNAPSHOT_SUFFIX};
	int result = 0;

	for (size_t i = 0; result == 0 && i < ARRAY_SIZE(suffixes); i++) {
		struct path path = segment_path(folder, base_offset, suffixes[i]);

		result = io_remove(task, path.text);
	}
	return result < 0 ? result : io_sync_folder(task, folder);
}

int files_save(struct task *task, struct log_files *files, struct slice encoded)
{
	struct index_builder *active = &files->ledger->active;
	struct path path = files_path(files, active->summary.base_offset, INDEX_SUFFIX);
	int result = index_write_pages(task, active, path.text);

	path = path_join(files->path, LEDGER_NAME);
	if (result == 0)
		result = io_replace(task, path.text, encoded);
	return result < 0 ? result : io_sync_folder(task, files->path);
}

static int save_now(struct task *task, struct log_files *files, const uint8_t *partial)
{
	struct slice encoded = ledger_encode(files->ledger, partial);
	int result = files_save(task, files, encoded);

	free((void *)encoded.data);
	return result;
}

static int open_active(struct task *task, const struct log_files *files)
{
	struct path path = files_path(files, files_active(files)->base_offset, SEGMENT_SUFFIX);

	return io_open(task, path.text, DISK_WRITABLE | DISK_CREATE | DISK_DIRECT);
}

static bool is_cut_away(const struct ledger *ledger, const char *name)
{
	int64_t active = ledger->active.summary.base_offset;
	int64_t base;
	const char *suffix = segment_name_parse(name, &base);

	if (!suffix)
		return false;
	if (strcmp(suffix, SEGMENT_SUFFIX) == 0)
		return base > active || (ledger->cut == CUT_ALL && base < active);
	if (strcmp(suffix, INDEX_SUFFIX) == 0 || strcmp(suffix, SNAPSHOT_SUFFIX) == 0)
		return base > active || ledger->cut == CUT_ALL;
	return false;
}

static int remove_cut_files(struct task *task, const struct log_files *files)
{
	struct disk_listing listing;
	int result = io_list(task, files->path, &listing);

	for (size_t i = 0; result == 0 && i < listing.count; i++) {
		struct path path = path_join(files->path, listing.entries[i].name);

		if (is_cut_away(files->ledger, listing.entries[i].name))
			result = io_remove(task, path.text);
	}
	disk_listing_free(&listing);
	return result;
}

/* Shortening a file rewrites its last block, so an earlier try may have torn it. */
static int shorten_active(struct task *task, const struct log_files *files, const uint8_t *partial)
{
	uint32_t size = files->ledger->active.summary.size;
	size_t partial_size = ledger_partial_size(files->ledger);
	int file = open_active(task, files);

	if (file < 0)
		return file;

	uint8_t *block = memcpy(io_allocate_blocks(BLOCK_BYTES), partial, partial_size);
	int result = io_write(task, file, size - partial_size,
			      (struct slice){block, ALIGN_UP(partial_size, BLOCK_BYTES)}, 0);
	if (result == 0)
		result = io_resize(task, file, size);
	if (result == 0)
		result = io_sync(task, file);
	io_close(task, file);
	free(block);
	return result;
}

/* Saving the intent first raises the generation, so no journal can bring the cut bytes back. */
static int perform_cut(struct task *task, struct log_files *files, const uint8_t *partial)
{
	int result = save_now(task, files, partial);

	if (result == 0)
		result = remove_cut_files(task, files);
	if (result == 0)
		result = shorten_active(task, files, partial);
	if (result == 0)
		result = io_sync_folder(task, files->path);
	if (result == 0)
		files->ledger->cut = CUT_NOTHING;
	return result;
}

static int write_snapshot(struct task *task, struct log_files *files)
{
	struct path path = files_path(files, files_active(files)->base_offset, SNAPSHOT_SUFFIX);
	struct slice encoded = ledger_encode(files->ledger, NULL);
	int result = io_store(task, path.text, encoded);

	free((void *)encoded.data);
	files->snapshot_due = result < 0;
	return result;
}

static int create_active(struct task *task, const struct log_files *files)
{
	int file = open_active(task, files);

	if (file >= 0)
		io_close(task, file);
	return MIN(file, 0);
}

int files_commit(struct task *task, struct log_files *files, const uint8_t *partial)
{
	int result = 0;

	if (files->ledger->cut != CUT_NOTHING)
		result = perform_cut(task, files, partial);
	else if (files->ledger->active.summary.size == 0)
		result = create_active(task, files);
	if (result == 0 && files->snapshot_due)
		result = write_snapshot(task, files);
	return result < 0 ? result : save_now(task, files, partial);
}
