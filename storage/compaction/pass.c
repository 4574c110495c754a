#include <stdlib.h>

#include "storage/compaction/draft.h"
#include "storage/compaction/sieve.h"
#include "storage/log/replace.h"

#define MAP_FULL 1

/* A run of sources on its way into one new segment. */
struct merge {
	struct draft draft;
	struct aborted_transaction *aborted; /* those whose markers the present source has */
	uint32_t aborted_count, next_aborted;
};

static int note_keys(struct pass *pass, const struct source_batch *batch, void *context UNUSED)
{
	const uint8_t *header = batch->bytes.data;
	int64_t from = pass->log->cleaning.clean_to;
	struct record_cursor cursor;
	struct record record;
	int result = 0;

	if (batch->aborted || batch_has(header, BATCH_CONTROL) || batch_last_offset(header) < from)
		return 0;
	record_cursor_open(&cursor, &pass->log->store->codecs, batch->bytes);
	while (result == 0 && record_cursor_next(&cursor, &record)) {
		pass_spend(pass, record.key.size + record.value.size + record.headers.size);
		if (record.offset < from || !record.key.data ||
		    key_map_put(&pass->keys, record.key, record.offset))
			continue;
		pass->end_offset = record.offset;
		result = MAP_FULL;
	}
	if (result == 0)
		result = cursor.error;
	record_cursor_close(&cursor);
	return result;
}

/* Sets the pass's end: that of its sources, or sooner if there are more keys than the map holds. */
static int map_dirty_keys(struct pass *pass)
{
	size_t offsets = 0;

	pass->end_offset = pass->sources[pass->source_count - 1].end_offset;
	if (pass->first_dirty < pass->source_count)
		offsets = (size_t)(pass->end_offset -
				   pass->sources[pass->first_dirty].summary.base_offset);

	int result = key_map_init(&pass->keys, MIN(offsets, pass->log->store->tuning.cleaner_keys));
	for (uint32_t i = pass->first_dirty; result == 0 && i < pass->source_count; i++)
		if (pass->sources[i].end_offset > pass->log->cleaning.clean_to)
			result = source_read(pass, &pass->sources[i], note_keys, NULL);
	return MIN(result, 0);
}

/* An aborted transaction stays listed for as long as its marker is in the log. */
static void carry_aborted(struct merge *merge, int64_t offset)
{
	for (; merge->next_aborted < merge->aborted_count &&
	       merge->aborted[merge->next_aborted].marker_offset <= offset;
	     merge->next_aborted++)
		if (merge->aborted[merge->next_aborted].marker_offset == offset)
			index_add_aborted(&merge->draft.index, merge->aborted[merge->next_aborted]);
}

static int copy_batch(struct pass *pass, const struct source_batch *batch, void *context)
{
	struct merge *merge = context;
	struct sieved sieved;

	int result = sieve_batch(pass, batch, &sieved);
	if (result == 0 && sieved.batch.size > 0) {
		carry_aborted(merge, batch_base_offset(sieved.batch.data));
		pass_spend(pass, sieved.batch.size / 8);
		result = draft_add(&merge->draft, sieved.batch);
	}
	sieved_release(&sieved);
	return result;
}

static int copy_source(struct pass *pass, const struct source *source, struct merge *merge)
{
	struct path path = files_path(&pass->log->files, source->summary.base_offset, INDEX_SUFFIX);
	int result = 0;

	merge->aborted = NULL;
	merge->aborted_count = source->summary.aborted_count;
	merge->next_aborted = 0;
	if (merge->aborted_count > 0)
		result = index_load_aborted(pass->task, path.text, &source->summary,
					    &merge->aborted);
	if (result == 0)
		result = source_read(pass, source, copy_batch, merge);
	free(merge->aborted);
	return result;
}

/* Retention goes by the old segments' times. One that the pass did not get through stays dirty. */
static void inherit(struct segment_summary *summary, const struct pass *pass,
		    const struct source *first, const struct source *last)
{
	summary->began_ms = first->summary.began_ms;
	summary->sealed_ms = last->summary.sealed_ms;
	summary->open_from = last->summary.open_from;
	summary->cleaned_ms = last->end_offset <= pass->end_offset ? MAX(pass->now_ms, 1) : 0;
	summary->horizon_ms = pass->horizon_ms;
	summary->sparse = true;
}

static int replace_run(struct pass *pass, const struct source *first, const struct source *last)
{
	struct replacement replacement = {.first_id = first->id, .last_id = last->id};
	struct store_counters *counters = &pass->log->store->counters;
	struct merge merge;
	uint64_t old_bytes = 0;

	pass->horizon_ms = 0;

	int result =
		draft_open(&merge.draft, pass->task, &pass->log->files, first->summary.base_offset);
	for (const struct source *source = first; result == 0 && source <= last; source++) {
		old_bytes += source->summary.size;
		result = copy_source(pass, source, &merge);
	}
	inherit(&merge.draft.index.summary, pass, first, last);
	if (result == 0)
		result = draft_seal(&merge.draft, &replacement.summary);
	draft_close(&merge.draft);
	if (result == 0)
		result = pass_interrupted(pass);
	if (result == 0)
		result = log_replace_segments(pass->task, pass->log, &replacement);

	/* Once a swap has begun, the files may be the only copy. */
	if (result < 0 && !replacement.begun)
		draft_discard(&merge.draft);
	if (result == 0)
		counters->compacted_bytes += old_bytes - MIN(replacement.summary.size, old_bytes);
	return result;
}

/* Small neighbours are merged, within one segment's limits. Kafka's tools need 32-bit deltas. */
static uint32_t run_end(const struct pass *pass, uint32_t first)
{
	const struct source *sources = pass->sources;
	uint64_t bytes = sources[first].summary.size;
	uint64_t aborted = sources[first].summary.aborted_count;
	uint32_t end = first + 1;

	for (; end < pass->source_count && sources[end].summary.base_offset < pass->end_offset;
	     end++) {
		bytes += sources[end].summary.size;
		aborted += sources[end].summary.aborted_count;
		if (bytes > pass->log->roll_bytes ||
		    aborted > pass->log->store->tuning.aborted_limit ||
		    sources[end].end_offset - sources[first].summary.base_offset > INT32_MAX)
			break;
	}
	return end;
}

/* From the oldest on, so that a tombstone is never dropped while a record that it hides remains. */
static int rewrite(struct pass *pass)
{
	int result = 0;

	for (uint32_t first = 0; result == 0 && first < pass->source_count &&
				 pass->sources[first].summary.base_offset < pass->end_offset;) {
		uint32_t end = run_end(pass, first);

		result = replace_run(pass, &pass->sources[first], &pass->sources[end - 1]);
		first = end;
	}
	return result;
}

int pass_run(struct pass *pass)
{
	struct log *log = pass->log;

	pass->now_ms = log->store->clock->wall_ms;

	int result = map_dirty_keys(pass);
	if (result == 0)
		result = rewrite(pass);
	sieve_forget(pass);
	key_map_destroy(&pass->keys);
	if (result == 0)
		result = pass_interrupted(pass);
	if (result < 0)
		return result;
	log->cleaning.clean_to = pass->end_offset;
	log->store->counters.compaction_passes++;
	return 0;
}
