#include "storage/tools/survey.h"

#include <libgen.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/text.h"
#include "storage/folders/folders.h"

/* Leaves room in a struct path for a partition's name and a file's. */
#define GIVEN_PATH_LIMIT FOLDER_PATH_LIMIT

int path_failed(struct error *error, int result, const char *verb, const char *path)
{
	return error_set(error, result, "cannot %s %s: %s", verb, path, strerror(-result));
}

static bool is_segment_name(const char *name, int64_t *base_offset)
{
	const char *suffix = segment_name_parse(name, base_offset);

	return suffix && !strcmp(suffix, SEGMENT_SUFFIX);
}

static int compare_entries(const void *left, const void *right)
{
	return strverscmp(((const struct disk_entry *)left)->name,
			  ((const struct disk_entry *)right)->name);
}

static int compare_segments(const void *left, const void *right)
{
	int64_t a = ((const struct found_segment *)left)->base_offset;
	int64_t b = ((const struct found_segment *)right)->base_offset;

	return (a > b) - (a < b);
}

int found_log_read(struct task *task, const char *folder, struct found_log *log,
		   struct error *error)
{
	*log = (struct found_log){.path = must_copy_text(folder), .whole = true};

	int result = io_list(task, folder, &log->listing);
	if (result < 0)
		return path_failed(error, result, "list", folder);

	log->segments = must_allocate(log->listing.count + 1, sizeof(*log->segments));
	for (size_t i = 0; i < log->listing.count; i++) {
		const struct disk_entry *entry = &log->listing.entries[i];
		struct found_segment segment = {.end_offset = INT64_MAX, .size = entry->size};

		if (!entry->is_folder && is_segment_name(entry->name, &segment.base_offset)) {
			log->segments[log->segment_count++] = segment;
			log->bytes += segment.size;
		}
	}
	qsort(log->segments, log->segment_count, sizeof(*log->segments), compare_segments);
	for (size_t i = 1; i < log->segment_count; i++)
		log->segments[i - 1].end_offset = log->segments[i].base_offset;
	return 0;
}

void found_log_free(struct found_log *log)
{
	disk_listing_free(&log->listing);
	free(log->segments);
	free(log->path);
	*log = (struct found_log){0};
}

static void take(struct found_logs *logs, struct found_log *log)
{
	logs->items = must_resize(logs->items, logs->count + 1, sizeof(*log));
	logs->items[logs->count++] = *log;
	logs->bytes += log->bytes;
	*log = (struct found_log){0};
}

static int keep_only(struct found_log *log, int64_t base_offset, const char *path,
		     struct error *error)
{
	for (size_t i = 0; i < log->segment_count; i++)
		if (log->segments[i].base_offset == base_offset) {
			log->segments[0] = log->segments[i];
			log->segment_count = 1;
			log->bytes = log->segments[0].size;
			log->whole = false;
			return 0;
		}
	return path_failed(error, -ENOENT, "open", path);
}

static int add_partitions(struct task *task, struct found_logs *logs, struct found_log *folder,
			  struct error *error)
{
	struct disk_listing *listing = &folder->listing;
	size_t before = logs->count;
	int result = 0;

	if (listing->count)
		qsort(listing->entries, listing->count, sizeof(*listing->entries), compare_entries);
	for (size_t i = 0; result == 0 && i < listing->count; i++) {
		const struct disk_entry *entry = &listing->entries[i];
		struct found_log log;
		struct slice topic;
		int32_t index;

		if (!entry->is_folder || !partition_name_parse(entry->name, &topic, &index))
			continue;
		result = found_log_read(task, path_join(folder->path, entry->name).text, &log,
					error);
		take(logs, &log);
	}
	if (logs->count == before && !disk_listing_find(listing, STAMP_NAME))
		return error_set(error, -ENOENT,
				 "%s has no segments or partitions; name a data folder, a "
				 "partition's folder or a segment",
				 folder->path);
	return result;
}

int found_logs_add(struct task *task, struct found_logs *logs, const char *path,
		   struct error *error)
{
	char folder[GIVEN_PATH_LIMIT + 1];
	size_t length = strlen(path);
	struct found_log log;
	int64_t base_offset;

	if (length > GIVEN_PATH_LIMIT)
		return error_set(error, -ENAMETOOLONG, "a path has at most %d bytes: %.100s",
				 GIVEN_PATH_LIMIT, path);
	memcpy(folder, path, length);
	folder[text_trim_slashes(slice_of(path)).size] = '\0';

	const char *slash = strrchr(folder, '/');
	bool is_segment = is_segment_name(slash ? slash + 1 : folder, &base_offset);
	int result = found_log_read(task, is_segment ? dirname(folder) : folder, &log, error);

	if (result == -ENOTDIR)
		error_format(error,
			     "%s is neither a folder nor named as a segment is, such as "
			     "00000000000000000000" SEGMENT_SUFFIX,
			     path);
	if (result == 0 && is_segment)
		result = keep_only(&log, base_offset, path, error);
	if (result == 0 && log.segment_count == 0 && !disk_listing_find(&log.listing, LEDGER_NAME))
		result = add_partitions(task, logs, &log, error);
	else if (result == 0)
		take(logs, &log);
	found_log_free(&log);
	return result;
}

void found_logs_free(struct found_logs *logs)
{
	for (size_t i = 0; i < logs->count; i++)
		found_log_free(&logs->items[i]);
	free(logs->items);
	*logs = (struct found_logs){0};
}

/* Returns the scan's own result, and leaves the handler's in `verdict`. */
static int visit_next(struct scan *scan, struct segment_visitor *visitor, int *verdict)
{
	struct damage damage = {.position = scan->position, .offset = scan->next_offset};
	struct slice batch;
	int result = scan_next(scan, &batch);

	if (result > 0)
		*verdict = visitor->batch(visitor, batch, damage.position);
	if (result != -EBADMSG)
		return result;

	result = scan_skip_damage(scan);
	damage.end_position = scan->position;
	damage.to_end = result == 0;
	if (result >= 0)
		*verdict = visitor->damage(visitor, &damage);
	return result;
}

int found_segment_visit(struct task *task, const struct found_log *log,
			const struct found_segment *segment, struct segment_visitor *visitor)
{
	struct path path = found_segment_path(log, segment);
	struct scan scan;
	int verdict = 0;
	int result = scan_open(&scan, task, path.text, segment->size);

	scan.next_offset = segment->base_offset;
	scan.end_offset = segment->end_offset;
	for (bool more = result == 0; more; more = result > 0 && verdict == 0)
		result = visit_next(&scan, visitor, &verdict);
	scan_close(&scan);
	return result < 0 ? path_failed(visitor->error, result, "read", path.text) : verdict;
}
