#include "storage/tools/kafka/metadata.h"

#include <inttypes.h>

#include "protocol/record.h"
#include "storage/tools/kafka/records.h"

#define SNAPSHOT_ENDING ".checkpoint"
#define MEND "; use the folder of a node whose metadata log is whole"

struct replay {
	struct segment_visitor visitor;
	struct tool *tool;
	struct kafka_metadata *metadata;
	struct path path;
	bool in_last_segment;
	int64_t next_offset; /* of the log; a snapshot's records have offsets of their own */
};

static int apply_batch(struct replay *replay, struct slice batch, int64_t from_offset)
{
	struct record_cursor cursor;
	struct record record;
	bool understood = true;

	if (batch_has(batch.data, BATCH_CONTROL))
		return 0;
	record_cursor_open(&cursor, &replay->tool->codecs, batch);
	while (understood && record_cursor_next(&cursor, &record))
		understood = record.offset < from_offset ||
			     kafka_record_apply(replay->metadata, record.value);
	understood &= cursor.error == 0;
	record_cursor_close(&cursor);
	if (!understood)
		return error_set(&replay->tool->error, -EPROTO,
				 "%s: the batch at offset %" PRId64 " has a record that cannot be "
				 "understood; this release reads the folders of Kafka up to 4.4",
				 replay->path.text, batch_base_offset(batch.data));
	return 0;
}

static int on_batch(struct segment_visitor *visitor, struct slice batch, uint32_t position UNUSED)
{
	struct replay *replay = CONTAINER_OF(visitor, struct replay, visitor);
	int64_t from_offset = replay->next_offset;

	if (batch_base_offset(batch.data) > from_offset)
		return error_set(visitor->error, -EBADMSG,
				 "%s: offsets %" PRId64 " to %" PRId64 " are missing" MEND,
				 replay->path.text, from_offset, batch_base_offset(batch.data) - 1);
	replay->next_offset = MAX(from_offset, batch_last_offset(batch.data) + 1);
	return apply_batch(replay, batch, from_offset);
}

/* What a crash left unfinished was never committed. */
static int on_damage(struct segment_visitor *visitor, const struct damage *damage)
{
	struct replay *replay = CONTAINER_OF(visitor, struct replay, visitor);

	if (!damage->to_end || !replay->in_last_segment)
		return error_set(visitor->error, -EBADMSG, "%s is damaged at byte %" PRIu32 MEND,
				 replay->path.text, damage->position);
	tool_say(replay->tool, "warning: %s ends in an unfinished write, from byte %" PRIu32,
		 replay->path.text, damage->position);
	return 0;
}

/* A snapshot is named "END_OFFSET-EPOCH.checkpoint". */
static const struct disk_entry *newest_snapshot(const struct found_log *log, int64_t *end_offset)
{
	const struct disk_entry *newest = NULL;

	for (size_t i = 0; i < log->listing.count; i++) {
		const struct disk_entry *entry = &log->listing.entries[i];
		int64_t offset;

		if (segment_name_parse(entry->name, &offset) &&
		    name_ends_with(entry->name, SNAPSHOT_ENDING) && offset > *end_offset) {
			newest = entry;
			*end_offset = offset;
		}
	}
	return newest;
}

static int read_snapshot(struct replay *replay, uint64_t size)
{
	struct slice batch;
	struct scan scan;
	int applied = 0;
	int result = scan_open(&scan, replay->tool->task, replay->path.text, size);

	while (result >= 0 && applied == 0 && (result = scan_next(&scan, &batch)) > 0)
		applied = apply_batch(replay, batch, 0);
	scan_close(&scan);
	if (result < 0)
		return path_failed(&replay->tool->error, result, "read", replay->path.text);
	return applied;
}

int kafka_metadata_read(struct tool *tool, const struct found_log *log, int32_t node_id,
			struct kafka_metadata *metadata)
{
	struct replay replay = {
		.visitor = {on_batch, on_damage, &tool->error}, .tool = tool, .metadata = metadata};
	const struct disk_entry *snapshot = newest_snapshot(log, &replay.next_offset);
	int result = 0;

	*metadata = (struct kafka_metadata){.node_id = node_id};
	if (snapshot) {
		replay.path = path_join(log->path, snapshot->name);
		result = read_snapshot(&replay, snapshot->size);
	}
	for (size_t i = 0; result == 0 && i < log->segment_count; i++) {
		const struct found_segment *segment = &log->segments[i];

		replay.path = found_segment_path(log, segment);
		replay.in_last_segment = i + 1 == log->segment_count;
		if (segment->end_offset > replay.next_offset)
			result = found_segment_visit(tool->task, log, segment, &replay.visitor);
	}
	return result;
}
