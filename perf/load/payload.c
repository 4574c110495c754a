#include "perf/load/payload.h"

#include <errno.h>
#include <stdlib.h>

#include "base/random.h"
#include "protocol/batch_builder.h"

/* Enough that no block of a log repeats itself, and little enough to stay in the cache. */
#define STOCK_SIZE (512 * KIB)
#define FEWEST_BODIES 8

/* Builds a batch of random values at the start of `space`. Its size is 0 if it does not fit. */
static struct slice build_batch(uint32_t records, uint32_t record_size, struct random *random,
				uint8_t *space, size_t space_size)
{
	struct batch_options options = batch_options_default();
	struct batch_builder builder;
	struct slice batch = {0};
	uint8_t *value = must_allocate(1, record_size);
	int result = 0;

	batch_builder_open(&builder, NULL, &options, space, space_size);
	for (uint32_t i = 0; i < records && result == 0; i++) {
		random_fill(random, value, record_size);
		result = batch_builder_add(
			&builder, &(struct record){.offset = i, .value = {value, record_size}});
	}
	if (result < 0 || batch_builder_finish(&builder, &batch) < 0)
		batch.size = 0;
	batch_builder_close(&builder);
	free(value);
	return batch;
}

static void take_head(struct payload *payload, struct slice batch)
{
	struct record_cursor cursor;
	struct record first;

	record_cursor_open(&cursor, NULL, batch);

	bool found = record_cursor_next(&cursor, &first);
	ASSERT(found && first.value.size >= PAYLOAD_STAMP_SIZE);
	payload->head_size = (size_t)(first.value.data - batch.data) + PAYLOAD_STAMP_SIZE;
	payload->body_size = batch.size - payload->head_size;
	ASSERT(payload->head_size <= PAYLOAD_LARGEST_HEAD);
	memcpy(payload->head, batch.data, payload->head_size);
	record_cursor_close(&cursor);
}

/* A CRC is linear: crc(head, body) = shift(crc(head)) ^ crc(body), for any body of one length. */
static void build_crc_shift(struct payload *payload, const uint8_t *body)
{
	uint32_t alone = crc32c(0, body, payload->body_size);

	for (unsigned bit = 0; bit < 32; bit++) {
		uint32_t shifted = crc32c(1U << bit, body, payload->body_size) ^ alone;

		for (unsigned byte = 0; byte < 256; byte++)
			if (byte >> bit % 8 & 1)
				payload->crc_shift[bit / 8][byte] ^= shifted;
	}
}

static int stock_bodies(struct payload *payload, struct memory *memory, uint32_t record_size,
			struct random *random, struct error *error)
{
	size_t size = payload_batch_size(payload);
	uint32_t in_buffer = PAYLOAD_LARGEST_BATCH / size;
	struct buffer *buffer = NULL;

	for (payload->body_count = FEWEST_BODIES; payload->body_count * size < STOCK_SIZE;)
		payload->body_count *= 2;

	int result = buffer_pool_init(&payload->pool, memory, PAYLOAD_LARGEST_BATCH,
				      howmany(payload->body_count, in_buffer), error);
	if (result < 0)
		return result;
	payload->pool.lend_limit = payload->pool.count;
	payload->bodies = must_allocate(payload->body_count, sizeof(*payload->bodies));
	for (uint32_t i = 0; i < payload->body_count; i++) {
		if (i % in_buffer == 0) {
			buffer = buffer_get(&payload->pool);

			bool lent = buffer_lend(buffer);
			ASSERT(lent);
		}
		uint8_t *batch = buffer->data + i % in_buffer * size;
		const uint8_t *body = batch + payload->head_size;

		build_batch(payload->records, record_size, random, batch, size);
		payload->bodies[i] =
			(struct body){buffer, body, crc32c(0, body, payload->body_size)};
	}
	return 0;
}

int payload_init(struct payload *payload, struct memory *memory, uint32_t records,
		 uint32_t record_size, struct error *error)
{
	struct random random;
	uint8_t *space = must_allocate(1, PAYLOAD_LARGEST_BATCH);

	*payload = (struct payload){.records = records};
	random_secure(&random, sizeof(random));

	struct slice sample =
		build_batch(records, record_size, &random, space, PAYLOAD_LARGEST_BATCH);
	if (sample.size) {
		take_head(payload, sample);
		build_crc_shift(payload, sample.data + payload->head_size);
	}
	free(space);
	if (sample.size == 0)
		return error_set(error, -EFBIG,
				 "a batch of %u records of %u bytes is over 2 MiB; lower --records "
				 "or --record-size",
				 records, record_size);
	return stock_bodies(payload, memory, record_size, &random, error);
}

void payload_destroy(struct payload *payload)
{
	free(payload->bodies);
	buffer_pool_destroy(&payload->pool);
}

static const struct body *body_of(const struct payload *payload, const struct batch_name *name)
{
	struct random start = {(uint64_t)name->producer.id << 24 ^ name->partition};

	return &payload->bodies[(random_next(&start) + name->number) & (payload->body_count - 1)];
}

static int32_t sequence_of(const struct payload *payload, const struct batch_name *name)
{
	return (int32_t)(name->number * payload->records & INT32_MAX);
}

const struct body *payload_fill(const struct payload *payload, const struct batch_name *name,
				int64_t wall_ms, uint64_t stamp_ns, uint8_t *head)
{
	const struct body *body = body_of(payload, name);

	batch_set_base_timestamp(head, wall_ms);
	batch_set_max_timestamp(head, wall_ms);
	batch_set_producer_id(head, name->producer.id);
	batch_set_producer_epoch(head, name->producer.epoch);
	batch_set_base_sequence(head, sequence_of(payload, name));
	store_be64(head + payload->head_size - PAYLOAD_STAMP_SIZE, stamp_ns);

	uint32_t crc =
		crc32c(0, head + BATCH_AT_ATTRIBUTES, payload->head_size - BATCH_AT_ATTRIBUTES);
	batch_set_crc(head, payload->crc_shift[0][crc & 0xff] ^
				    payload->crc_shift[1][crc >> 8 & 0xff] ^
				    payload->crc_shift[2][crc >> 16 & 0xff] ^
				    payload->crc_shift[3][crc >> 24] ^ body->crc);
	return body;
}

const char *payload_difference(const struct payload *payload, const struct batch_name *name,
			       struct slice batch)
{
	if (!batch_crc_matches(batch.data))
		return "its CRC is wrong";
	if (batch_codec(batch.data) != CODEC_NONE)
		return "the broker compressed it; set the topic's compression.type to producer";
	if (batch_base_sequence(batch.data) != sequence_of(payload, name))
		return "it is out of sequence, so a batch was lost, repeated or reordered";
	if (batch.size != payload_batch_size(payload) ||
	    batch_record_count(batch.data) != (int32_t)payload->records ||
	    memcmp(batch.data + payload->head_size, body_of(payload, name)->data,
		   payload->body_size) != 0)
		return "its records are not those that were sent";
	return NULL;
}
