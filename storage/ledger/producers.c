#include "storage/ledger/producers.h"

#include <stdlib.h>

#include "protocol/errors.h"

#define PRODUCER_BYTES 23
#define BATCH_BYTES 24
#define TRANSACTION_BYTES 24

/* How many recently used producers one eviction passes over before it takes one anyway. */
#define EVICTION_PATIENCE 64

void producers_init(struct producers *producers)
{
	*producers = (struct producers){0};
	list_init(&producers->unstable);
	list_init(&producers->ended);
}

static void forget(struct producer *producer)
{
	struct producers *producers = producer->owner;

	if (producers->budget)
		producers->budget->count--;
	link_remove(&producer->in_budget);
	hash_table_remove(&producers->table, &producer->by_id);
	free(producer);
}

void producers_free(struct producers *producers)
{
	hash_table_for_each(link, &producers->table)
		forget(CONTAINER_OF(link, struct producer, by_id));
	hash_table_destroy(&producers->table);
	list_for_each(link, &producers->unstable)
		free(CONTAINER_OF(link, struct transaction, by_start));
	producers_init(producers);
}

static void enter_budget(struct producer_budget *budget, struct producer *producer)
{
	list_append(&budget->all, &producer->in_budget);
	budget->count++;
}

void producers_join_budget(struct producers *producers, struct producer_budget *budget)
{
	producers->budget = budget;
	hash_table_for_each(link, &producers->table)
		enter_budget(budget, CONTAINER_OF(link, struct producer, by_id));
}

/* The clock algorithm, which costs an append only a flag. False if it met only transactions. */
static bool evict_one(struct producer_budget *budget)
{
	for (unsigned tries = 0; tries < 2 * EVICTION_PATIENCE && budget->count; tries++) {
		struct producer *producer =
			CONTAINER_OF(list_pop(&budget->all), struct producer, in_budget);

		if (!producer->transaction && (!producer->used || tries >= EVICTION_PATIENCE)) {
			forget(producer);
			++*budget->evictions;
			return true;
		}
		producer->used = false;
		list_append(&budget->all, &producer->in_budget);
	}
	return false;
}

static bool make_room(struct producer_budget *budget)
{
	return !budget || budget->count < budget->limit || evict_one(budget);
}

static struct producer *add(struct producers *producers, int64_t id)
{
	struct producer *producer = must_allocate(1, sizeof(*producer));

	producer->id = id;
	producer->epoch = NO_PRODUCER_EPOCH;
	producer->last_sequence = NO_SEQUENCE;
	producer->coordinator_epoch = -1;
	producer->owner = producers;
	hash_table_insert(&producers->table, &producer->by_id, producer_hash(id));
	if (producers->budget)
		enter_budget(producers->budget, producer);
	return producer;
}

/* Age 0 is the newest. */
static const struct producer_batch *batch_of_age(const struct producer *producer, unsigned age)
{
	return &producer->batches[(producer->newest + PRODUCER_BATCHES - age) % PRODUCER_BATCHES];
}

static const struct producer_batch *find_original(const struct producer *producer,
						  const uint8_t *batch)
{
	for (unsigned age = 0; age < producer->batch_count; age++) {
		const struct producer_batch *known = batch_of_age(producer, age);

		if (known->base_sequence == batch_base_sequence(batch) &&
		    known->last_offset_delta == batch_last_offset_delta(batch))
			return known;
	}
	return NULL;
}

static int check_marker(const struct producer *producer, struct slice batch)
{
	struct marker marker;

	if (batch_read_marker(batch, &marker) && marker.type <= MARKER_COMMIT &&
	    marker.coordinator_epoch < producer->coordinator_epoch)
		return KAFKA_TRANSACTION_COORDINATOR_FENCED;
	return KAFKA_NONE;
}

int producers_check(struct producers *producers, const struct producer *producer,
		    struct slice batch, const struct producer_batch **original)
{
	int16_t epoch = batch_producer_epoch(batch.data);
	int32_t sequence = batch_base_sequence(batch.data);
	bool control = batch_has(batch.data, BATCH_CONTROL);

	*original = NULL;
	if (unlikely(!producer))
		return control || make_room(producers->budget) ? KAFKA_NONE
							       : KAFKA_THROTTLING_QUOTA_EXCEEDED;
	if (unlikely(epoch < producer->epoch))
		return KAFKA_INVALID_PRODUCER_EPOCH;
	if (unlikely(control))
		return check_marker(producer, batch);

	/* A coordinator's own transactional batches have no sequence. */
	int32_t expected = epoch == producer->epoch ? sequence_add(producer->last_sequence, 1) : 0;
	if (unlikely(sequence != expected) && sequence != NO_SEQUENCE) {
		*original = epoch == producer->epoch ? find_original(producer, batch.data) : NULL;
		return *original ? KAFKA_NONE : KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER;
	}
	if (unlikely(producer->transaction) && !batch_has(batch.data, BATCH_TRANSACTIONAL))
		return KAFKA_INVALID_TXN_STATE;
	return KAFKA_NONE;
}

static void push_batch(struct producer *producer, struct producer_batch batch)
{
	producer->newest = producer->newest == PRODUCER_BATCHES - 1 ? 0 : producer->newest + 1;
	producer->batches[producer->newest] = batch;
	producer->batch_count += producer->batch_count < PRODUCER_BATCHES;
	producer->last_sequence = sequence_add(batch.base_sequence, batch.last_offset_delta);
}

static struct transaction *add_transaction(struct producers *producers, int64_t producer_id,
					   int64_t first_offset)
{
	struct transaction *transaction = must_allocate(1, sizeof(*transaction));

	transaction->producer_id = producer_id;
	transaction->first_offset = first_offset;
	transaction->marker_offset = -1;
	list_append(&producers->unstable, &transaction->by_start);
	return transaction;
}

static void apply_marker(struct producer *producer, struct slice batch, int64_t offset,
			 struct index_builder *index)
{
	struct transaction *transaction = producer->transaction;
	struct marker marker;

	if (!batch_read_marker(batch, &marker) || marker.type > MARKER_COMMIT)
		return;
	producer->coordinator_epoch = marker.coordinator_epoch;
	if (!transaction)
		return;
	producer->transaction = NULL;
	transaction->marker_offset = offset;
	list_append(&producer->owner->ended, &transaction->by_end);
	if (marker.type == MARKER_ABORT)
		index_add_aborted(index, (struct aborted_transaction){
						 producer->id, transaction->first_offset, offset,
						 producers_open_from(producer->owner, offset + 1)});
}

void producers_apply(struct producers *producers, struct producer *producer, struct slice batch,
		     int64_t base_offset, int64_t now_ms, struct index_builder *index)
{
	const uint8_t *header = batch.data;

	if (unlikely(!producer)) {
		/* What the leader has accepted is kept even if there is no room. */
		make_room(producers->budget);
		producer = add(producers, batch_producer_id(header));
	}
	if (unlikely(producer->epoch != batch_producer_epoch(header))) {
		producer->epoch = batch_producer_epoch(header);
		producer->last_sequence = NO_SEQUENCE;
		producer->batch_count = 0;
	}
	producer->active_ms = now_ms;
	producer->used = true;
	if (unlikely(batch_has(header, BATCH_CONTROL))) {
		apply_marker(producer, batch, base_offset, index);
		return;
	}
	if (likely(batch_base_sequence(header) >= 0))
		push_batch(producer,
			   (struct producer_batch){base_offset, batch_max_timestamp(header),
						   batch_base_sequence(header),
						   batch_last_offset_delta(header)});
	/* Compaction may leave an empty batch of a transaction whose marker has gone. */
	if (batch_has(header, BATCH_TRANSACTIONAL) && !producer->transaction &&
	    batch_record_count(header) > 0)
		producer->transaction = add_transaction(producers, producer->id, base_offset);
}

int64_t producers_open_from(const struct producers *producers, int64_t otherwise)
{
	list_for_each(link, &producers->unstable) {
		const struct transaction *transaction =
			CONTAINER_OF(link, struct transaction, by_start);

		if (transaction->marker_offset < 0)
			return transaction->first_offset;
	}
	return otherwise;
}

int64_t producers_commit(struct producers *producers, int64_t committed)
{
	list_for_each(link, &producers->ended) {
		struct transaction *transaction = CONTAINER_OF(link, struct transaction, by_end);

		if (transaction->marker_offset >= committed)
			break;
		link_remove(&transaction->by_end);
		link_remove(&transaction->by_start);
		free(transaction);
	}

	const struct link *oldest = list_first(&producers->unstable);
	if (!oldest)
		return committed;
	return MIN(CONTAINER_OF(oldest, struct transaction, by_start)->first_offset, committed);
}

void producers_expire(struct producers *producers, int64_t cutoff_ms)
{
	hash_table_for_each(link, &producers->table) {
		struct producer *producer = CONTAINER_OF(link, struct producer, by_id);

		if (!producer->transaction && producer->active_ms < cutoff_ms)
			forget(producer);
	}
	if (producers->table.count == 0)
		hash_table_destroy(&producers->table);
}

struct log_producer producer_describe(const struct producer *producer)
{
	const struct producer_batch *last = batch_of_age(producer, 0);
	bool has_batch = producer->batch_count > 0;

	return (struct log_producer){
		.id = producer->id,
		.epoch = producer->epoch,
		.last_sequence = producer->last_sequence,
		.coordinator_epoch = producer->coordinator_epoch,
		.last_offset = has_batch ? last->base_offset + last->last_offset_delta : -1,
		.last_timestamp = has_batch ? last->max_timestamp : producer->active_ms,
		.transaction_offset =
			producer->transaction ? producer->transaction->first_offset : -1,
	};
}

static uint32_t count_transactions(const struct producers *producers)
{
	uint32_t count = 0;

	list_for_each(link, &producers->unstable)
		count++;
	return count;
}

size_t producers_size(const struct producers *producers)
{
	return 8 + producers->table.count * (PRODUCER_BYTES + PRODUCER_BATCHES * BATCH_BYTES) +
	       (size_t)count_transactions(producers) * TRANSACTION_BYTES;
}

static void encode_producer(const struct producer *producer, struct writer *writer)
{
	write_int64(writer, producer->id);
	write_int16(writer, producer->epoch);
	write_int32(writer, producer->coordinator_epoch);
	write_int64(writer, producer->active_ms);
	write_int8(writer, (int8_t)producer->batch_count);
	for (unsigned age = producer->batch_count; age-- > 0;) {
		const struct producer_batch *batch = batch_of_age(producer, age);

		write_int64(writer, batch->base_offset);
		write_int64(writer, batch->max_timestamp);
		write_int32(writer, batch->base_sequence);
		write_int32(writer, batch->last_offset_delta);
	}
}

void producers_encode(const struct producers *producers, struct writer *writer)
{
	write_uint32(writer, producers->table.count);
	hash_table_for_each(link, &producers->table)
		encode_producer(CONTAINER_OF(link, struct producer, by_id), writer);
	write_uint32(writer, count_transactions(producers));
	list_for_each(link, &producers->unstable) {
		const struct transaction *transaction =
			CONTAINER_OF(link, struct transaction, by_start);

		write_int64(writer, transaction->producer_id);
		write_int64(writer, transaction->first_offset);
		write_int64(writer, transaction->marker_offset);
	}
}

static void decode_producer(struct producers *producers, struct reader *reader)
{
	struct producer *producer = add(producers, read_int64(reader));

	producer->epoch = read_int16(reader);
	producer->coordinator_epoch = read_int32(reader);
	producer->active_ms = read_int64(reader);
	for (int8_t left = read_int8(reader); left > 0; left--) {
		struct producer_batch batch;

		batch.base_offset = read_int64(reader);
		batch.max_timestamp = read_int64(reader);
		batch.base_sequence = read_int32(reader);
		batch.last_offset_delta = read_int32(reader);
		push_batch(producer, batch);
	}
}

/* Transactions mostly end in the order that they began, so the search from the back is short. */
static void insert_ended(struct producers *producers, struct transaction *transaction)
{
	struct link *before = producers->ended.head.previous;

	while (before != &producers->ended.head &&
	       CONTAINER_OF(before, struct transaction, by_end)->marker_offset >
		       transaction->marker_offset)
		before = before->previous;
	link_insert_after(before, &transaction->by_end);
}

static void decode_transaction(struct producers *producers, struct reader *reader)
{
	int64_t id = read_int64(reader);
	struct transaction *transaction = add_transaction(producers, id, read_int64(reader));
	struct producer *producer = producers_find(producers, id);

	transaction->marker_offset = read_int64(reader);
	if (transaction->marker_offset >= 0)
		insert_ended(producers, transaction);
	else if (producer && !producer->transaction)
		producer->transaction = transaction;
	else
		reader_fail(reader, READER_MALFORMED);
}

void producers_decode(struct producers *producers, struct reader *reader)
{
	for (uint32_t left = read_uint32(reader); left && reader_ok(reader); left--)
		decode_producer(producers, reader);
	for (uint32_t left = read_uint32(reader); left && reader_ok(reader); left--)
		decode_transaction(producers, reader);
}
