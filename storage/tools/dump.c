#include "storage/tools/dump.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/utf8.h"
#include "storage/files/files.h"

struct dump {
	struct segment_visitor visitor;
	struct tool *tool;
	const struct dump_options *options;
	int damaged;
};

static void print_bytes(FILE *to, const char *label, struct slice bytes)
{
	fputs(label, to);
	if (!bytes.data) {
		fputs("null", to);
		return;
	}
	fputc('"', to);
	for (size_t at = 0, length; at < bytes.size; at += MAX(length, 1)) {
		length = utf8_printable_size(bytes.data + at, bytes.size - at);
		if (bytes.data[at] == '"' || bytes.data[at] == '\\')
			fputc('\\', to);
		if (length)
			fwrite_unlocked(bytes.data + at, 1, length, to);
		else
			fprintf(to, "\\x%02x", bytes.data[at]);
	}
	fputc('"', to);
}

static void print_record(FILE *to, const struct record *record)
{
	struct slice headers = record->headers;
	struct record_header header;

	fprintf(to, "  record offset=%" PRId64 " timestamp=%" PRId64, record->offset,
		record->timestamp);
	print_bytes(to, " key=", record->key);
	print_bytes(to, " value=", record->value);
	while (record_header_next(&headers, &header)) {
		print_bytes(to, " header=", header.key);
		print_bytes(to, ":", header.value);
	}
	fputc('\n', to);
}

static void print_records(struct dump *dump, struct slice batch)
{
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, &dump->tool->codecs, batch);
	while (record_cursor_next(&cursor, &record))
		if (record.offset >= dump->options->from_offset &&
		    record.offset <= dump->options->to_offset)
			print_record(dump->tool->output, &record);
	if (cursor.error) {
		tool_say(dump->tool, "  unreadable: %s", strerror(-cursor.error));
		dump->damaged++;
	}
	record_cursor_close(&cursor);
}

static void print_header(FILE *to, struct slice batch, uint32_t position)
{
	const uint8_t *header = batch.data;
	struct marker marker;

	fprintf(to,
		"batch offsets=%" PRId64 "-%" PRId64 " records=%" PRId32 " position=%" PRIu32
		" size=%zu codec=%s leader_epoch=%" PRId32 " %s=%" PRId64,
		batch_base_offset(header), batch_last_offset(header), batch_record_count(header),
		position, batch.size, codec_name(batch_codec(header)), batch_leader_epoch(header),
		batch_has(header, BATCH_LOG_APPEND_TIME) ? "append_time" : "max_timestamp",
		batch_max_timestamp(header));
	if (batch_producer_id(header) >= 0)
		fprintf(to, " producer=%" PRId64 " producer_epoch=%d sequence=%" PRId32,
			batch_producer_id(header), batch_producer_epoch(header),
			batch_base_sequence(header));
	if (batch_has(header, BATCH_TRANSACTIONAL))
		fputs(" transactional", to);
	if (batch_has(header, BATCH_DELETE_HORIZON))
		fprintf(to, " delete_horizon=%" PRId64, batch_base_timestamp(header));
	if (batch_read_marker(batch, &marker) && (unsigned)marker.type <= MARKER_COMMIT)
		fprintf(to, " marker=%s", marker.type == MARKER_COMMIT ? "commit" : "abort");
	else if (batch_has(header, BATCH_CONTROL))
		fputs(" control", to);
	fputc('\n', to);
}

static int on_batch(struct segment_visitor *visitor, struct slice batch, uint32_t position)
{
	struct dump *dump = CONTAINER_OF(visitor, struct dump, visitor);
	FILE *to = dump->tool->output;

	if (batch_base_offset(batch.data) > dump->options->to_offset)
		return 1;
	if (batch_last_offset(batch.data) >= dump->options->from_offset) {
		print_header(to, batch, position);
		if (dump->options->records && !batch_has(batch.data, BATCH_CONTROL))
			print_records(dump, batch);
	}
	progress_add(&dump->tool->progress, batch.size);
	return ferror(to) ? path_failed(visitor->error, -EIO, "write", "the output") : 0;
}

static int on_damage(struct segment_visitor *visitor, const struct damage *damage)
{
	struct dump *dump = CONTAINER_OF(visitor, struct dump, visitor);

	tool_say(dump->tool, "damage position=%" PRIu32 " size=%" PRIu32 " offset=%" PRId64,
		 damage->position, damage->end_position - damage->position, damage->offset);
	dump->damaged++;
	return 0;
}

static void print_ledger(struct tool *tool, const struct found_log *log)
{
	struct ledger *ledger;

	if (files_load_ledger(tool->task, log->path, &log->listing, &ledger, NULL) < 0)
		return;
	tool_say(tool,
		 "ledger topic_id=%s start=%" PRId64 " committed=%" PRId64 " end=%" PRId64
		 " leader_epoch=%" PRId32 " producers=%zu",
		 uuid_format(ledger->topic_id).text, ledger->start, ledger->committed,
		 ledger->active.summary.end_offset, epochs_latest(&ledger->epochs),
		 (size_t)ledger->producers.table.count);
	ledger_destroy(ledger);
}

static int dump_log(struct dump *dump, const struct found_log *log)
{
	struct tool *tool = dump->tool;
	int result = 0;

	if (log->whole) {
		tool_say(tool, "partition %s", log->path);
		print_ledger(tool, log);
	}
	for (size_t i = 0; result == 0 && i < log->segment_count; i++) {
		const struct found_segment *segment = &log->segments[i];

		if (segment->end_offset <= dump->options->from_offset ||
		    segment->base_offset > dump->options->to_offset) {
			progress_add(&tool->progress, segment->size);
			continue;
		}
		tool_say(tool, "segment %s", found_segment_path(log, segment).text);
		result = found_segment_visit(tool->task, log, segment, &dump->visitor);
	}
	return MIN(result, 0);
}

int dump_logs(struct tool *tool, const struct found_logs *logs, const struct dump_options *options)
{
	struct dump dump = {{on_batch, on_damage, &tool->error}, tool, options, 0};
	int result = 0;

	tool->progress = progress_begin("dumped", logs->bytes);
	/* On a terminal, the dump shows its own progress. */
	if (isatty(fileno(tool->output)))
		tool->progress.due_ns = UINT64_MAX;
	for (size_t i = 0; result == 0 && i < logs->count; i++)
		result = dump_log(&dump, &logs->items[i]);
	if (result == 0 && fflush(tool->output) != 0)
		result = path_failed(&tool->error, -errno, "write", "the output");
	return result < 0 ? result : dump.damaged;
}
