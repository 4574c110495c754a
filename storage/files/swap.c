/*
 * Replacing closed segments. The new one is first renamed to BASE.END.swap, which commits the
 * change: whoever finds that name removes the segments between and renames it to BASE.log.
 */
#include <inttypes.h>
#include <stdio.h>

#include "storage/files/files.h"

#define SWAP_SUFFIX ".swap"

static struct path swap_path(const char *folder, int64_t base_offset, int64_t end_offset)
{
	char suffix[32];

	snprintf(suffix, sizeof(suffix), ".%020" PRId64 SWAP_SUFFIX, end_offset);
	return segment_path(folder, base_offset, suffix);
}

static bool parse_swap(const char *name, int64_t *base_offset, int64_t *end_offset)
{
	const char *rest = segment_name_parse(name, base_offset);

	rest = rest && *rest == '.' ? segment_name_parse(rest + 1, end_offset) : NULL;
	return rest && strcmp(rest, SWAP_SUFFIX) == 0;
}

/* A file that has gone was renamed by an earlier try. */
static int move(struct task *task, struct path from, struct path to)
{
	int result = io_rename(task, from.text, to.text);

	return result == -ENOENT ? 0 : result;
}

/* The first segment's snapshot still holds, and renames replace its log and its index. */
static bool is_replaced(const char *name, int64_t base_offset, int64_t end_offset)
{
	int64_t base;
	const char *suffix = segment_name_parse(name, &base);

	return suffix && base > base_offset && base < end_offset &&
	       (strcmp(suffix, SEGMENT_SUFFIX) == 0 || strcmp(suffix, INDEX_SUFFIX) == 0 ||
		strcmp(suffix, SNAPSHOT_SUFFIX) == 0);
}

static int remove_replaced(struct task *task, const char *folder, int64_t base_offset,
			   int64_t end_offset)
{
	struct disk_listing listing;
	int result = io_list(task, folder, &listing);

	for (size_t i = 0; result == 0 && i < listing.count; i++) {
		struct path path = path_join(folder, listing.entries[i].name);

		if (is_replaced(listing.entries[i].name, base_offset, end_offset))
			result = io_remove(task, path.text);
	}
	disk_listing_free(&listing);
	return result;
}

static int finish_swap(struct task *task, const char *folder, int64_t base_offset,
		       int64_t end_offset)
{
	int result = io_sync_folder(task, folder);

	if (result == 0)
		result = remove_replaced(task, folder, base_offset, end_offset);
	if (result == 0)
		result = move(task, segment_path(folder, base_offset, NEW_INDEX_SUFFIX),
			      segment_path(folder, base_offset, INDEX_SUFFIX));
	if (result == 0)
		result = io_sync_folder(task, folder);
	if (result == 0)
		result = move(task, swap_path(folder, base_offset, end_offset),
			      segment_path(folder, base_offset, SEGMENT_SUFFIX));
	return result < 0 ? result : io_sync_folder(task, folder);
}

int files_swap(struct task *task, const char *folder, int64_t base_offset, int64_t end_offset)
{
	/* The index says that the segment is clean and has gaps, so it must not be lost either. */
	int result = io_sync_folder(task, folder);

	if (result == 0)
		result = move(task, segment_path(folder, base_offset, NEW_SEGMENT_SUFFIX),
			      swap_path(folder, base_offset, end_offset));
	return result < 0 ? result : finish_swap(task, folder, base_offset, end_offset);
}

int files_finish_swaps(struct task *task, const char *folder, const struct disk_listing *listing)
{
	int count = 0;

	for (size_t i = 0; i < listing->count; i++) {
		int64_t base_offset;
		int64_t end_offset;

		if (!parse_swap(listing->entries[i].name, &base_offset, &end_offset))
			continue;

		int result = finish_swap(task, folder, base_offset, end_offset);
		if (result < 0)
			return result;
		count++;
	}
	return count;
}
