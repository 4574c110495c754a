/* Opening a partition's folder. After a clean stop that is one listing and one small read. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "storage/files/files.h"

struct opening {
	struct task *task;
	struct log_files *files;
	const struct files_options *options;
	struct disk_listing listing;
	uint8_t *partial;
	bool changed; /* the saved ledger is not the one in memory */
};

static int load_entry(struct task *task, const char *folder, const struct disk_entry *entry,
		      struct ledger **ledger, uint8_t *partial)
{
	struct path path = path_join(folder, entry->name);
	struct slice bytes;
	int result = io_load(task, path.text, MIN(entry->size, INT32_MAX), &bytes);

	if (result == 0)
		result = ledger_decode(bytes, ledger, partial);
	free((void *)bytes.data);
	return result;
}

int files_load_ledger(struct task *task, const char *folder, const struct disk_listing *listing,
		      struct ledger **ledger, uint8_t *partial)
{
	const struct disk_entry *entry = disk_listing_find(listing, LEDGER_NAME);

	*ledger = NULL;
	return entry ? load_entry(task, folder, entry, ledger, partial) : -ENOENT;
}

static bool is_unusable(int result)
{
	return result == -ENOENT || result == -EBADMSG;
}

static int identify_by_snapshot(struct task *task, const char *folder,
				const struct disk_listing *listing, struct uuid *topic_id)
{
	*topic_id = (struct uuid){{0}};
	for (size_t i = 0; i < listing->count && uuid_is_zero(*topic_id); i++) {
		struct ledger *ledger = NULL;

		if (!name_ends_with(listing->entries[i].name, SNAPSHOT_SUFFIX))
			continue;

		int result = load_entry(task, folder, &listing->entries[i], &ledger, NULL);
		if (result < 0 && !is_unusable(result))
			return result;
		if (ledger)
			*topic_id = ledger->topic_id;
		ledger_destroy(ledger);
	}
	return 0;
}

int files_identify(struct task *task, const char *folder, struct uuid *topic_id)
{
	struct disk_listing listing;
	struct ledger *ledger;
	int result = io_list(task, folder, &listing);

	if (result < 0)
		return result;
	result = files_load_ledger(task, folder, &listing, &ledger, NULL);
	if (ledger)
		*topic_id = ledger->topic_id;
	else if (is_unusable(result))
		result = identify_by_snapshot(task, folder, &listing, topic_id);
	ledger_destroy(ledger);
	disk_listing_free(&listing);
	return result;
}

/* Leaves the ledger NULL if it must be rebuilt, and gives the id that the log has or will have. */
static int load_and_identify(struct opening *opening, struct uuid *topic_id)
{
	struct log_files *files = opening->files;
	struct uuid wanted = opening->options->topic_id;
	int result = files_load_ledger(opening->task, files->path, &opening->listing,
				       &files->ledger, opening->partial);

	if (files->ledger)
		*topic_id = files->ledger->topic_id;
	else if (is_unusable(result))
		result = identify_by_snapshot(opening->task, files->path, &opening->listing,
					      topic_id);
	if (result < 0 || uuid_is_zero(wanted))
		return result;
	if (!uuid_is_zero(*topic_id) && !uuid_equal(*topic_id, wanted))
		return -ESTALE;
	*topic_id = wanted;
	return 0;
}

static int list_again(struct opening *opening)
{
	disk_listing_free(&opening->listing);
	return io_list(opening->task, opening->files->path, &opening->listing);
}

static int finish_interrupted(struct opening *opening)
{
	struct log_files *files = opening->files;
	int swaps = files_finish_swaps(opening->task, files->path, &opening->listing);

	if (swaps < 0)
		return swaps;
	if (!files->ledger || files->ledger->cut == CUT_NOTHING)
		return swaps ? list_again(opening) : 0;
	files_insert(files, 0, files->ledger->active.summary.base_offset);

	int result = files_commit(opening->task, files, opening->partial);
	files_drop(files, 0, 1);
	return result < 0 ? result : list_again(opening);
}

static int compare_segments(const void *left, const void *right)
{
	int64_t a = (*(struct segment *const *)left)->base_offset;
	int64_t b = (*(struct segment *const *)right)->base_offset;

	return (a > b) - (a < b);
}

static int collect_segments(struct opening *opening)
{
	struct log_files *files = opening->files;

	for (size_t i = 0; i < opening->listing.count; i++) {
		const struct disk_entry *entry = &opening->listing.entries[i];
		int64_t base_offset;
		const char *suffix = segment_name_parse(entry->name, &base_offset);

		if (!suffix || strcmp(suffix, SEGMENT_SUFFIX) != 0)
			continue;
		if (entry->size > SEGMENT_BYTES_LIMIT)
			return -EFBIG;

		struct segment *segment = files_insert(files, files->count, base_offset);
		segment->size = entry->size;
		segment->lacks_index = true;
	}
	if (files->count)
		qsort(files->segments, files->count, sizeof(*files->segments), compare_segments);
	return 0;
}

/* A roll creates the next segment and saves the ledger together, so a crash may leave only one. */
static int match_active(struct opening *opening)
{
	struct log_files *files = opening->files;
	int64_t active = files->ledger ? files->ledger->active.summary.base_offset : 0;

	if (files->ledger && files->count && files_active(files)->base_offset > active &&
	    files_active(files)->size == 0) {
		int result = files_remove_segment(opening->task, files->path,
						  files_active(files)->base_offset);
		if (result < 0)
			return result;
		files_drop(files, files->count - 1, 1);
	}
	if (files->count && files_active(files)->base_offset >= active)
		return 0;
	files_insert(files, files->count, active)->lacks_index = true;
	opening->changed = true;
	return 0;
}

/* Notes which segments have indexes, and removes what belongs to none. */
static int sweep(struct opening *opening)
{
	struct log_files *files = opening->files;
	int result = 0;

	for (size_t i = 0; result == 0 && i < opening->listing.count; i++) {
		const char *name = opening->listing.entries[i].name;
		int64_t base = -1;
		const char *suffix = segment_name_parse(name, &base);
		struct segment *segment = files->segments[files_find(files, base)];
		bool is_index = suffix && strcmp(suffix, INDEX_SUFFIX) == 0;
		bool is_snapshot = suffix && strcmp(suffix, SNAPSHOT_SUFFIX) == 0;

		if (is_index && segment->base_offset == base) {
			segment->lacks_index = false;
		} else if (((is_index || is_snapshot) && segment->base_offset != base) ||
			   (suffix && name_ends_with(suffix, UNFINISHED_SUFFIX))) {
			struct path path = path_join(files->path, name);

			result = io_remove(opening->task, path.text);
		}
	}
	return result;
}

static bool ledger_fits(const struct log_files *files)
{
	const struct segment *active = files_active(files);

	return files->ledger && files->ledger->active.summary.base_offset == active->base_offset &&
	       files->ledger->active.summary.size <= active->size;
}

static void report_misfit(const struct log_files *files)
{
	const struct segment *active = files_active(files);
	const struct segment_summary *saved = files->ledger ? &files->ledger->active.summary : NULL;
	struct path path = files_path(files, active->base_offset, SEGMENT_SUFFIX);

	if (saved && saved->base_offset == active->base_offset)
		logger_error("%s has %" PRIu32 " bytes but had %" PRIu32 ", up to offset %" PRId64
			     "; the records that it lost are gone",
			     path.text, active->size, saved->size, saved->end_offset);
	else if (files->count > 1 || active->size > 0)
		logger_warn("%s/" LEDGER_NAME " is missing, damaged or out of date; rebuilding it",
			    files->path);
}

static int rebuild_ledger(struct opening *opening, struct uuid topic_id)
{
	struct log_files *files = opening->files;
	struct ledger *ledger = NULL;
	int result = 0;

	report_misfit(files);
	if (opening->listing.count == 0)
		ledger = ledger_create(0, files->clock->wall_ms);
	else
		result = files_ledger_at(opening->task, files, files->count - 1, &ledger);
	if (result < 0)
		return result;
	ledger->topic_id = topic_id;
	ledger->generation = opening->options->generation;
	if (files->ledger)
		ledger->start = files->ledger->start;
	ledger_destroy(files->ledger);
	files->ledger = ledger;
	opening->changed = true;
	return 0;
}

static void report_cut(const struct opening *opening)
{
	const struct segment *active = files_active(opening->files);
	const struct segment_summary *kept = &opening->files->ledger->active.summary;
	struct path path = files_path(opening->files, active->base_offset, SEGMENT_SUFFIX);

	if (opening->options->replayed && kept->size < opening->options->acknowledged)
		logger_error("%s is damaged from byte %" PRIu32 ", at offset %" PRId64
			     ", to its end; those records are gone",
			     path.text, kept->size, kept->end_offset);
	else
		logger_warn("%s ends in an unfinished write; cutting it at byte %" PRIu32
			    ", offset %" PRId64,
			    path.text, kept->size, kept->end_offset);
}

/* What a killed process wrote may be only in a cache. */
static int settle_active(struct opening *opening, bool trim)
{
	const struct segment_summary *kept = &opening->files->ledger->active.summary;
	struct path path = files_path(opening->files, kept->base_offset, SEGMENT_SUFFIX);
	int file = io_open(opening->task, path.text, DISK_WRITABLE | DISK_DIRECT);

	if (file < 0)
		return file;

	int result = trim ? io_resize(opening->task, file, kept->size) : 0;
	if (result == 0)
		result = io_sync(opening->task, file);
	io_close(opening->task, file);
	return result;
}

static int recover_tail(struct opening *opening)
{
	const struct files_options *options = opening->options;
	struct log_files *files = opening->files;
	struct ledger *ledger = files->ledger;
	int result = files_advance(opening->task, files, files->count - 1, ledger, INT64_MAX,
				   options->replayed ? options->acknowledged : POSITION_UNKNOWN);

	if (result == 0)
		result = files_read_partial(opening->task, files, ledger, opening->partial);
	if (result < 0)
		return result;

	/* If the journal holds the last block, a plain trim puts nothing at risk. */
	bool has_excess = ledger->active.summary.size < files_active(files)->size;
	bool guarded = options->replayed && ledger->active.summary.size == options->journal_end;
	if (has_excess && !guarded) {
		report_cut(opening);
		ledger->cut = CUT_TAIL;
	}
	ledger->generation++;
	opening->changed = true;
	return settle_active(opening, has_excess && guarded);
}

static void bound_offsets(struct log_files *files)
{
	struct ledger *ledger = files->ledger;
	int64_t end = ledger->active.summary.end_offset;

	ledger->start = MIN(MAX(ledger->start, files->segments[0]->base_offset), end);
	ledger->committed = MIN(MAX(ledger->committed, ledger->start), end);
	epochs_cut_start(&ledger->epochs, ledger->start);
}

/* A crash during a roll may keep the ledger and lose the snapshot, which is then just the same. */
static bool lacks_snapshot(const struct opening *opening)
{
	const struct log_files *files = opening->files;
	struct path path = files_path(files, files_active(files)->base_offset, SNAPSHOT_SUFFIX);

	return files->count > 1 && files->ledger->active.summary.size == 0 &&
	       !disk_listing_find(&opening->listing, strrchr(path.text, '/') + 1);
}

static int bring_up_to_date(struct opening *opening, struct uuid topic_id)
{
	struct log_files *files = opening->files;
	uint32_t size = files_active(files)->size;
	int result = ledger_fits(files) ? 0 : rebuild_ledger(opening, topic_id);

	if (result < 0)
		return result;
	if (size > 0 && (opening->options->replayed || files->ledger->active.summary.size < size))
		result = recover_tail(opening);
	if (result < 0)
		return result;
	bound_offsets(files);
	files->snapshot_due = lacks_snapshot(opening);
	if (!opening->changed && !files->snapshot_due)
		return 0;
	return files_commit(opening->task, files, opening->partial);
}

static int open_listed(struct opening *opening)
{
	struct uuid topic_id = {{0}};
	int result = load_and_identify(opening, &topic_id);

	if (result == 0 && opening->options->after_crash)
		result = io_sync_folder(opening->task, opening->files->path);
	if (result == 0)
		result = finish_interrupted(opening);
	if (result == 0)
		result = collect_segments(opening);
	if (result == 0)
		result = match_active(opening);
	if (result == 0)
		result = sweep(opening);
	return result < 0 ? result : bring_up_to_date(opening, topic_id);
}

int files_open(struct task *task, struct log_files *files, const struct files_options *options,
	       uint8_t *partial)
{
	struct opening opening = {task, files, options, .partial = partial};

	*files = (struct log_files){
		.path = must_copy_text(options->path),
		.index_interval = index_interval(options->index_interval_bytes),
		.clock = options->clock,
	};

	int result = list_again(&opening);
	if (result == 0)
		result = open_listed(&opening);
	disk_listing_free(&opening.listing);
	if (result < 0)
		files_close(files);
	return result;
}
