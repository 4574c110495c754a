#include "protocol/batch_builder.h"

#include <errno.h>

#include "base/check.h"
#include "protocol/record_layout.h"

#define KEPT_ATTRIBUTES \
	(BATCH_LOG_APPEND_TIME | BATCH_TRANSACTIONAL | BATCH_CONTROL | BATCH_DELETE_HORIZON)
#define RECORDS_SIZE_LIMIT ((size_t)INT32_MAX - BATCH_HEADER_SIZE)

struct batch_options batch_options_default(void)
{
	return (struct batch_options){
		.leader_epoch = NO_LEADER_EPOCH,
		.producer_id = NO_PRODUCER_ID,
		.producer_epoch = NO_PRODUCER_EPOCH,
		.base_sequence = NO_SEQUENCE,
		.delete_horizon_ms = NO_TIMESTAMP,
		.max_timestamp = NO_TIMESTAMP,
	};
}

struct batch_options batch_options_like(const uint8_t *batch)
{
	bool has_horizon = batch_has(batch, BATCH_DELETE_HORIZON);

	return (struct batch_options){
		.base_offset = batch_base_offset(batch),
		.leader_epoch = batch_leader_epoch(batch),
		.codec = batch_codec(batch),
		.attributes = batch_attributes(batch) & KEPT_ATTRIBUTES,
		.producer_id = batch_producer_id(batch),
		.producer_epoch = batch_producer_epoch(batch),
		.base_sequence = batch_base_sequence(batch),
		.delete_horizon_ms = has_horizon ? batch_base_timestamp(batch) : NO_TIMESTAMP,
		.max_timestamp = batch_max_timestamp(batch),
		.last_offset_delta = batch_last_offset_delta(batch),
	};
}

static bool is_compressed(const struct batch_builder *builder)
{
	return builder->options.codec != CODEC_NONE;
}

void batch_builder_open(struct batch_builder *builder, struct codecs *codecs,
			const struct batch_options *options, void *space, size_t space_size)
{
	struct heap *heap = codecs ? codecs->heap : NULL;

	*builder = (struct batch_builder){
		.options = *options,
		.base_timestamp = options->attributes & BATCH_DELETE_HORIZON
					  ? options->delete_horizon_ms
					  : NO_TIMESTAMP,
		.max_timestamp = NO_TIMESTAMP,
		.last_offset_delta = -1,
		.output = {.data = space, .capacity = space_size, .heap = heap},
		.staged = {.heap = heap},
	};
	if (byte_vector_reserve(&builder->output, BATCH_HEADER_SIZE))
		builder->output.size = BATCH_HEADER_SIZE;
	else
		builder->error = -ENOMEM;
	if (is_compressed(builder))
		compressor_open(&builder->stream, codecs, options->codec, options->level);
}

static int64_t base_timestamp_with(const struct batch_builder *builder, const struct record *record)
{
	bool settled = builder->count || builder->options.attributes & BATCH_DELETE_HORIZON;

	return settled ? builder->base_timestamp : record->timestamp;
}

/* The numbers that start a record. */
struct placement {
	int64_t timestamp_delta;
	int64_t offset_delta;
	size_t body_size;
	size_t size;
};

static inline struct placement place(const struct batch_builder *builder,
				     const struct record *record)
{
	struct placement at = {
		.timestamp_delta =
			wrapping_subtract(record->timestamp, base_timestamp_with(builder, record)),
		.offset_delta = wrapping_subtract(record->offset, builder->options.base_offset),
	};

	at.body_size = 1 + varint_size(at.timestamp_delta) + varint_size(at.offset_delta) +
		       sized_size(record->key) + sized_size(record->value) +
		       varint_size(record->header_count) + record->headers.size;
	at.size = varint_size((int64_t)at.body_size) + at.body_size;
	return at;
}

size_t batch_builder_record_size(const struct batch_builder *builder, const struct record *record)
{
	return place(builder, record).size;
}

static void store_record(uint8_t *to, const struct record *record, const struct placement *at)
{
	to = store_varint(to, (int64_t)at->body_size);
	*to++ = 0;
	to = store_varint(to, at->timestamp_delta);
	to = store_varint(to, at->offset_delta);
	to = store_sized(to, record->key);
	to = store_sized(to, record->value);
	to = store_varint(to, record->header_count);
	store_bytes(to, record->headers);
}

/* Compresses the whole blocks that are staged, or everything if this is the last time. */
static int compress_staged(struct batch_builder *builder, bool last)
{
	struct byte_vector *staged = &builder->staged;
	size_t size = last ? staged->size : ALIGN_DOWN(staged->size, COMPRESSOR_BLOCK_SIZE);

	builder->error = compressor_write(&builder->stream, (struct slice){staged->data, size},
					  last, &builder->output);
	staged->size -= size;
	memmove(staged->data, staged->data + size, staged->size);
	return builder->error;
}

int batch_builder_add(struct batch_builder *builder, const struct record *record)
{
	struct byte_vector *to = is_compressed(builder) ? &builder->staged : &builder->output;
	struct placement at = place(builder, record);

	if (builder->error)
		return builder->error;
	if (at.offset_delta <= builder->last_offset_delta || at.offset_delta > INT32_MAX)
		return -EINVAL;
	if (at.size > RECORDS_SIZE_LIMIT - builder->records_size)
		return -EFBIG;
	if (!byte_vector_reserve(to, at.size))
		return -ENOMEM;

	store_record(byte_vector_end(to), record, &at);
	to->size += at.size;
	builder->base_timestamp = base_timestamp_with(builder, record);
	builder->max_timestamp = MAX(builder->max_timestamp, record->timestamp);
	builder->last_offset_delta = (int32_t)at.offset_delta;
	builder->records_size += at.size;
	builder->count++;
	return builder->staged.size >= COMPRESSOR_BLOCK_SIZE ? compress_staged(builder, false) : 0;
}

static void store_header(const struct batch_builder *builder, uint8_t *batch)
{
	const struct batch_options *options = &builder->options;
	bool from_records = builder->count && !(options->attributes & BATCH_LOG_APPEND_TIME);

	batch_set_base_offset(batch, options->base_offset);
	batch_set_length(batch, (int32_t)(builder->output.size - BATCH_PREFIX_SIZE));
	batch_set_leader_epoch(batch, options->leader_epoch);
	batch[BATCH_AT_MAGIC] = BATCH_MAGIC;
	batch_set_attributes(batch, options->attributes | (builder->count ? options->codec : 0));
	batch_set_last_offset_delta(batch,
				    MAX(builder->last_offset_delta, options->last_offset_delta));
	batch_set_base_timestamp(batch, builder->base_timestamp);
	batch_set_max_timestamp(batch,
				from_records ? builder->max_timestamp : options->max_timestamp);
	batch_set_producer_id(batch, options->producer_id);
	batch_set_producer_epoch(batch, options->producer_epoch);
	batch_set_base_sequence(batch, options->base_sequence);
	batch_set_record_count(batch, builder->count);
	batch_update_crc(batch);
}

int batch_builder_finish(struct batch_builder *builder, struct slice *batch)
{
	if (builder->error ||
	    (is_compressed(builder) && builder->count && compress_staged(builder, true)))
		return builder->error;
	if (builder->output.size > INT32_MAX)
		return -EFBIG;

	/* A finished batch may wait a long time to be sent, and needs neither of these. */
	compressor_close(&builder->stream);
	byte_vector_release(&builder->staged);
	builder->error = -EALREADY;

	store_header(builder, builder->output.data);
	*batch = (struct slice){builder->output.data, builder->output.size};
	return 0;
}

uint8_t *batch_builder_take(struct batch_builder *builder)
{
	uint8_t *memory = builder->output.allocated ? builder->output.data : NULL;

	builder->output.allocated = false;
	return memory;
}

void batch_builder_close(struct batch_builder *builder)
{
	compressor_close(&builder->stream);
	byte_vector_release(&builder->staged);
	byte_vector_release(&builder->output);
}

struct slice batch_write_marker(uint8_t space[MARKER_BATCH_SIZE], struct marker marker,
				int64_t producer_id, int16_t producer_epoch, int64_t timestamp)
{
	uint8_t key[MARKER_KEY_SIZE] = {0}, value[MARKER_VALUE_SIZE] = {0};
	struct record record = {
		.timestamp = timestamp,
		.key = {key, sizeof(key)},
		.value = {value, sizeof(value)},
	};
	struct batch_options options = batch_options_default();
	struct batch_builder builder;
	struct slice batch;

	store_be16(key + 2, (uint16_t)marker.type);
	store_be32(value + 2, (uint32_t)marker.coordinator_epoch);
	options.attributes = BATCH_TRANSACTIONAL | BATCH_CONTROL;
	options.producer_id = producer_id;
	options.producer_epoch = producer_epoch;

	batch_builder_open(&builder, NULL, &options, space, MARKER_BATCH_SIZE);
	bool built =
		!batch_builder_add(&builder, &record) && !batch_builder_finish(&builder, &batch);
	ASSERT(built);
	batch_builder_close(&builder);
	return batch;
}
