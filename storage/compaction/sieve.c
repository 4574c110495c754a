#include "storage/compaction/sieve.h"

#include <stdlib.h>

struct unfinished {
	struct hash_link link;
	int64_t producer_id;
};

/* What holds for every record of one batch. */
struct verdict {
	const struct source_batch *batch;
	bool marker;
	bool expires; /* a tombstone in it, or the marker, has a horizon or needs one */
	bool expired; /* and that has passed */
	int32_t kept; /* counted before anything is rebuilt */
	bool keeps_expiring;
};

/* Notes a transactional batch. For a marker, returns whether its transaction had any. */
static bool follow_transaction(struct pass *pass, const uint8_t *batch)
{
	int64_t id = batch_producer_id(batch);
	struct unfinished *found = NULL;

	hash_table_for_each_match(link, &pass->unfinished, producer_hash(id))
		if (CONTAINER_OF(link, struct unfinished, link)->producer_id == id)
			found = CONTAINER_OF(link, struct unfinished, link);

	bool had_batches = found;
	if (found && batch_has(batch, BATCH_CONTROL)) {
		hash_table_remove(&pass->unfinished, &found->link);
		free(found);
	} else if (!found && !batch_has(batch, BATCH_CONTROL)) {
		found = must_allocate(1, sizeof(*found));
		found->producer_id = id;
		hash_table_insert(&pass->unfinished, &found->link, producer_hash(id));
	}
	return had_batches;
}

void sieve_forget(struct pass *pass)
{
	hash_table_for_each(link, &pass->unfinished)
		free(CONTAINER_OF(link, struct unfinished, link));
	hash_table_destroy(&pass->unfinished);
}

static bool must_leave_a_trace(const struct pass *pass, const uint8_t *batch)
{
	struct log_producer producer;

	if (batch_last_offset(batch) + 1 >= pass->end_offset)
		return true;
	if (batch_producer_id(batch) < 0 ||
	    !log_find_producer(pass->log, batch_producer_id(batch), &producer))
		return false;
	if (batch_has(batch, BATCH_CONTROL))
		return producer.last_offset < 0 && producer.epoch == batch_producer_epoch(batch);
	return producer.last_offset == batch_last_offset(batch);
}

static bool is_expiring(const struct verdict *verdict, const struct record *record)
{
	return verdict->expires && (verdict->marker || !record->value.data);
}

static bool keeps(const struct pass *pass, const struct verdict *verdict,
		  const struct record *record)
{
	if (verdict->batch->aborted || (verdict->expired && is_expiring(verdict, record)))
		return false;
	if (verdict->marker || record->offset >= pass->end_offset)
		return true;
	return record->key.data && record->offset >= key_map_get(&pass->keys, record->key);
}

/* Counts what is kept or, given a builder, adds it to that. */
static int sift(struct pass *pass, struct verdict *verdict, struct batch_builder *builder)
{
	struct record_cursor cursor;
	struct record record;
	int result = 0;

	verdict->kept = 0;
	record_cursor_open(&cursor, &pass->log->store->codecs, verdict->batch->bytes);
	while (result == 0 && record_cursor_next(&cursor, &record)) {
		pass_spend(pass, record.key.size + record.value.size + record.headers.size);
		if (!keeps(pass, verdict, &record))
			continue;
		verdict->kept++;
		verdict->keeps_expiring |= is_expiring(verdict, &record);
		if (builder)
			result = batch_builder_add(builder, &record);
	}
	if (result == 0)
		result = cursor.error;
	record_cursor_close(&cursor);
	return result;
}

static int rebuild(struct pass *pass, struct verdict *verdict, int64_t horizon_ms,
		   struct sieved *sieved)
{
	struct batch_options options = batch_options_like(verdict->batch->bytes.data);

	if (verdict->keeps_expiring) {
		options.attributes |= BATCH_DELETE_HORIZON;
		options.delete_horizon_ms = horizon_ms;
	}
	batch_builder_open(&sieved->builder, &pass->log->store->codecs, &options, NULL, 0);
	sieved->rebuilt = true;

	int result = verdict->kept > 0 ? sift(pass, verdict, &sieved->builder) : 0;
	return result < 0 ? result : batch_builder_finish(&sieved->builder, &sieved->batch);
}

static int64_t horizon_of(const struct pass *pass, const uint8_t *batch)
{
	if (batch_has(batch, BATCH_DELETE_HORIZON))
		return batch_base_timestamp(batch);
	return pass->now_ms + MIN(pass->log->config.delete_retention_ms, INT64_MAX / 2);
}

/*
 * A tombstone's time starts only once the pass has reached it, as only then are the records before
 * it gone. A marker that has to leave a trace is kept whole.
 */
static struct verdict judge(struct pass *pass, const struct source_batch *batch, bool traced)
{
	const uint8_t *header = batch->bytes.data;
	bool has_batches =
		batch_has(header, BATCH_TRANSACTIONAL) && follow_transaction(pass, header);
	struct verdict verdict = {.batch = batch, .marker = batch_has(header, BATCH_CONTROL)};

	verdict.expires = verdict.marker ? !has_batches && !traced
					 : batch_last_offset(header) < pass->end_offset;
	verdict.expired =
		batch_has(header, BATCH_DELETE_HORIZON) && pass->now_ms >= horizon_of(pass, header);
	return verdict;
}

int sieve_batch(struct pass *pass, const struct source_batch *batch, struct sieved *sieved)
{
	const uint8_t *header = batch->bytes.data;

	sieved->batch = batch->bytes;
	sieved->rebuilt = false;
	if (batch_base_offset(header) >= pass->end_offset)
		return 0;

	bool traced = must_leave_a_trace(pass, header);
	struct verdict verdict = judge(pass, batch, traced);
	int64_t horizon_ms = horizon_of(pass, header);

	int result = sift(pass, &verdict, NULL);
	if (result < 0)
		return result;
	if (verdict.kept == 0 && !traced) {
		sieved->batch.size = 0;
		return 0;
	}
	if (verdict.keeps_expiring && (pass->horizon_ms == 0 || horizon_ms < pass->horizon_ms))
		pass->horizon_ms = horizon_ms;
	if (verdict.kept == batch_record_count(header) &&
	    (!verdict.keeps_expiring || batch_has(header, BATCH_DELETE_HORIZON)))
		return 0;
	return rebuild(pass, &verdict, horizon_ms, sieved);
}

void sieved_release(struct sieved *sieved)
{
	if (sieved->rebuilt)
		batch_builder_close(&sieved->builder);
}
