#include "storage/tools/verify.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "storage/files/files.h"
#include "storage/folders/folders.h"

/* Some of each page's entries are tried, since a seek reads its pages from the disk again. */
#define PROBES_PER_PAGE 2

struct verifier {
	struct segment_visitor visitor;
	struct tool *tool;
	uint64_t segments, records;
	int errors, warnings;

	/* Of the log in hand. */
	const struct found_log *log;
	bool is_ours;
	bool crashed;	       /* its journal is yet to be replayed */
	struct ledger *ledger; /* NULL if it has none that is sound */

	/* Of the segment in hand. */
	const struct found_segment *segment;
	struct path path, index_path;
	struct segment_summary summary;
	bool indexed; /* the summary is loaded, and nothing has contradicted the index */
	bool damaged;
	uint64_t next_probe;
	int64_t end_offset;
};

static PRINTF_LIKE(4) void report(struct verifier *verifier, bool is_error, const char *path,
				  const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	tool_say(verifier->tool, "%s: %s: %s", path, is_error ? "error" : "warning", text);
	*(is_error ? &verifier->errors : &verifier->warnings) += 1;
}

static void report_index(struct verifier *verifier, const char *fault)
{
	report(verifier, false, verifier->index_path.text,
	       "the index %s; delete it, and the broker rebuilds it", fault);
	verifier->indexed = false;
}

static void probe_index(struct verifier *verifier, struct slice batch, uint32_t position)
{
	struct index_key key = {batch_base_offset(batch.data), INT64_MIN};
	struct index_entry entry;

	if (!verifier->indexed || position < verifier->next_probe)
		return;
	verifier->next_probe =
		position +
		verifier->segment->size / (PROBES_PER_PAGE * (verifier->summary.page_count + 1));
	if (index_seek(verifier->tool->task, verifier->index_path.text, verifier->summary, key,
		       &entry) < 0)
		report_index(verifier, "is damaged");
	else if (entry.position > position)
		report_index(verifier, "does not match the segment");
}

/* Returns what is wrong with the records, or NULL. */
static const char *decode_records(struct verifier *verifier, struct slice batch)
{
	int64_t least = batch_base_offset(batch.data), most = batch_last_offset(batch.data);
	struct record_cursor cursor;
	struct record record;
	bool in_order = true;

	record_cursor_open(&cursor, &verifier->tool->codecs, batch);
	while (in_order && record_cursor_next(&cursor, &record)) {
		in_order = record.offset >= least && record.offset <= most;
		least = in_order ? record.offset + 1 : least;
		verifier->records++;
	}

	const char *fault = !in_order	   ? "are out of order"
			    : cursor.error ? "cannot be decoded"
					   : NULL;
	record_cursor_close(&cursor);
	return fault;
}

static int on_batch(struct segment_visitor *visitor, struct slice batch, uint32_t position)
{
	struct verifier *verifier = CONTAINER_OF(visitor, struct verifier, visitor);
	const char *fault = decode_records(verifier, batch);

	if (fault)
		report(verifier, true, verifier->path.text,
		       "the records of the batch at byte %" PRIu32 ", offset %" PRId64 ", %s",
		       position, batch_base_offset(batch.data), fault);
	probe_index(verifier, batch, position);
	verifier->end_offset = batch_last_offset(batch.data) + 1;
	progress_add(&verifier->tool->progress, batch.size);
	return 0;
}

/* After a crash, the blocks from the ledger's place onwards are the journal's to restore. */
static bool is_unfinished(const struct verifier *verifier, const struct damage *damage)
{
	const struct segment_summary *saved =
		verifier->ledger ? &verifier->ledger->active.summary : NULL;

	if (!verifier->crashed || verifier->segment->end_offset != INT64_MAX)
		return false;
	if (!saved || saved->base_offset != verifier->segment->base_offset)
		return damage->to_end;
	return damage->end_position > ALIGN_DOWN(saved->size, BLOCK_BYTES);
}

static int on_damage(struct segment_visitor *visitor, const struct damage *damage)
{
	struct verifier *verifier = CONTAINER_OF(visitor, struct verifier, visitor);
	bool unfinished = is_unfinished(verifier, damage);

	report(verifier, !unfinished, verifier->path.text,
	       "bytes %" PRIu32 " to %" PRIu32 ", from offset %" PRId64 ", are %s",
	       damage->position, damage->end_position, damage->offset,
	       unfinished ? "unfinished after a crash; start and stop the broker, and verify again"
			  : "damaged");
	verifier->damaged = true;
	progress_add(&verifier->tool->progress, damage->end_position - damage->position);
	return 0;
}

static void load_index(struct verifier *verifier)
{
	const struct found_segment *segment = verifier->segment;
	struct aborted_transaction *aborted = NULL;
	struct task *task = verifier->tool->task;
	const char *path = verifier->index_path.text;

	verifier->indexed = index_load_summary(task, path, segment->base_offset, segment->size,
					       &verifier->summary) == 0 &&
			    index_load_aborted(task, path, &verifier->summary, &aborted) == 0;
	if (!verifier->indexed)
		report_index(verifier, "is missing, damaged or for a segment of another size");
	else
		free(aborted);
}

/* A segment that was cut between two batches, or removed, leaves no damaged byte to find. */
static void check_ending(struct verifier *verifier)
{
	const struct segment_summary *summary = &verifier->summary;
	int64_t next = verifier->segment->end_offset;
	bool may_have_gaps = verifier->indexed && (summary->sparse || summary->cleaned_ms);

	if (verifier->end_offset < next && !may_have_gaps)
		report(verifier, verifier->indexed, verifier->path.text,
		       "offsets %" PRId64 " to %" PRId64 " are missing after it%s",
		       verifier->end_offset, next - 1,
		       verifier->indexed ? "" : ", unless compaction removed them");
}

static void verify_segment(struct verifier *verifier, const struct found_segment *segment)
{
	bool has_index = verifier->is_ours && segment->end_offset != INT64_MAX;

	verifier->segment = segment;
	verifier->path = found_segment_path(verifier->log, segment);
	verifier->index_path =
		segment_path(verifier->log->path, segment->base_offset, INDEX_SUFFIX);
	verifier->end_offset = segment->base_offset;
	verifier->indexed = verifier->damaged = false;
	verifier->next_probe = 0;
	verifier->segments++;
	if (has_index)
		load_index(verifier);
	if (found_segment_visit(verifier->tool->task, verifier->log, segment, &verifier->visitor) <
	    0)
		report(verifier, true, verifier->path.text, "%.400s", verifier->tool->error.text);
	else if (has_index && !verifier->damaged)
		check_ending(verifier);
}

static void check_against_ledger(struct verifier *verifier)
{
	const struct segment_summary *saved = &verifier->ledger->active.summary;
	const struct found_log *log = verifier->log;
	int64_t end_offset = log->segment_count ? verifier->end_offset : verifier->ledger->start;

	if (verifier->crashed || verifier->ledger->cut != CUT_NOTHING)
		return;
	if (end_offset < saved->end_offset && !(log->segment_count && verifier->damaged))
		report(verifier, true, log->path,
		       "the log ended at offset %" PRId64 ", and its segments end at %" PRId64,
		       saved->end_offset, end_offset);
	if (log->segment_count && log->segments[0].base_offset > verifier->ledger->start)
		report(verifier, false, log->path,
		       "the log started at offset %" PRId64 ", and its segments start at %" PRId64,
		       verifier->ledger->start, log->segments[0].base_offset);
}

static bool parent_has(const struct verifier *verifier, const char *name)
{
	struct path parent = path_join(verifier->log->path, "..");
	int file = io_open(verifier->tool->task, path_join(parent.text, name).text, 0);

	if (file >= 0)
		io_close(verifier->tool->task, file);
	return file >= 0;
}

static void verify_log(struct verifier *verifier, const struct found_log *log)
{
	verifier->log = log;
	verifier->is_ours =
		parent_has(verifier, STAMP_NAME) || disk_listing_find(&log->listing, LEDGER_NAME);
	verifier->crashed =
		parent_has(verifier, STAMP_NAME) && !parent_has(verifier, CLEAN_STOP_NAME);
	if (files_load_ledger(verifier->tool->task, log->path, &log->listing, &verifier->ledger,
			      NULL) < 0 &&
	    verifier->is_ours && log->whole)
		report(verifier, false, path_join(log->path, LEDGER_NAME).text,
		       "the ledger is missing or cannot be read; the broker rebuilds it");
	for (size_t i = 0; i < log->segment_count; i++)
		verify_segment(verifier, &log->segments[i]);
	if (verifier->ledger && log->whole)
		check_against_ledger(verifier);
	ledger_destroy(verifier->ledger);
}

/* Files that change while they are read would look damaged. */
static int check_stopped(struct tool *tool, const struct found_log *log)
{
	int lock = io_open(tool->task, path_join(log->path, "../.lock").text, 0);
	int result = lock < 0 ? 0 : io_lock(tool->task, lock);

	if (lock >= 0)
		io_close(tool->task, lock);
	if (result == -EWOULDBLOCK)
		return error_set(&tool->error, -EBUSY, "a running broker has %s; stop it first",
				 log->path);
	return 0;
}

int verify_logs(struct tool *tool, const struct found_logs *logs)
{
	struct verifier verifier = {.visitor = {on_batch, on_damage, &tool->error}, .tool = tool};

	for (size_t i = 0; i < logs->count; i++)
		if (check_stopped(tool, &logs->items[i]) < 0)
			return -EBUSY;
	tool->progress = progress_begin("verified", logs->bytes);
	for (size_t i = 0; i < logs->count; i++)
		verify_log(&verifier, &logs->items[i]);
	tool_say(tool,
		 "%zu partition%s, %" PRIu64 " segment%s, %" PRIu64 " record%s: %d error%s, %d "
		 "warning%s",
		 logs->count, plural(logs->count), verifier.segments, plural(verifier.segments),
		 verifier.records, plural(verifier.records), verifier.errors,
		 plural(verifier.errors), verifier.warnings, plural(verifier.warnings));
	return verifier.errors;
}
