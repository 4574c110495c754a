/* The checks come in Kafka's order, so a batch with several faults gets the same code. */
#include "protocol/batch_validate.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/stages.h"
#include "protocol/batch_builder.h"
#include "protocol/record_layout.h"

#define FIRST_PRODUCE_WITH_ZSTD 7
/* The least that any magic can declare as its length. */
#define SHORTEST_LENGTH 14

struct validation {
	struct slice batch;
	const struct batch_rules *rules;
	const struct batch_origin *origin;
	struct batch_verdict *verdict;

	/* What the records showed. */
	int64_t max_timestamp;
	bool misnumbered;
	enum kafka_error record_error;
};

static __attribute__((cold)) enum kafka_error refuse(struct slice *message, enum kafka_error code,
						     const char *text)
{
	*message = slice_of(text);
	return code;
}

/* Finds the size of the batch, of any magic, that `bytes` start with: 0 if it is not all there. */
static inline enum kafka_error measure(struct slice bytes, size_t *size, struct slice *message)
{
	*size = 0;
	if (bytes.size < BATCH_PREFIX_SIZE)
		return KAFKA_NONE;
	if (unlikely(batch_length(bytes.data) < SHORTEST_LENGTH))
		return refuse(message, KAFKA_CORRUPT_MESSAGE, "The batch's length is too small");
	if (unlikely(bytes.size > BATCH_AT_MAGIC && bytes.data[BATCH_AT_MAGIC] > BATCH_MAGIC))
		return refuse(message, KAFKA_CORRUPT_MESSAGE, "The batch's magic byte is unknown");
	if (batch_size(bytes.data) <= bytes.size)
		*size = batch_size(bytes.data);
	return KAFKA_NONE;
}

/* Kafka drops part of a second batch, and refuses a whole one. */
static enum kafka_error check_surplus(struct slice surplus, struct slice *message)
{
	size_t size;
	enum kafka_error code = measure(surplus, &size, message);

	if (code || !size)
		return code;
	return refuse(message, KAFKA_INVALID_RECORD,
		      "A partition may have only one batch in a request");
}

/* One whole batch of magic 2, in a codec that this version of Produce allows. */
static enum kafka_error check_framing(struct slice records, int16_t produce_version,
				      struct slice *message)
{
	size_t size;
	enum kafka_error code = measure(records, &size, message);

	if (code)
		return code;
	if (!size)
		return refuse(message, KAFKA_INVALID_RECORD, "The records hold no whole batch");
	if (batch_magic(records.data) != BATCH_MAGIC)
		return refuse(message, KAFKA_INVALID_RECORD,
			      "Only batches of magic 2 are accepted");
	if (size < BATCH_HEADER_SIZE)
		return refuse(message, KAFKA_CORRUPT_MESSAGE,
			      "The batch is shorter than its header");
	if (batch_codec(records.data) == CODEC_ZSTD && produce_version < FIRST_PRODUCE_WITH_ZSTD)
		return refuse(message, KAFKA_UNSUPPORTED_COMPRESSION_TYPE,
			      "zstd needs version 7 or later of Produce");
	if (likely(size == records.size))
		return KAFKA_NONE;
	return check_surplus((struct slice){records.data + size, records.size - size}, message);
}

static enum kafka_error check_message_size(struct validation *v, size_t size)
{
	if (likely((int64_t)size <= v->rules->max_message_bytes))
		return KAFKA_NONE;
	return refuse(&v->verdict->message, KAFKA_MESSAGE_TOO_LARGE,
		      "The batch is larger than the topic's max.message.bytes");
}

static enum kafka_error check_header(struct validation *v)
{
	const uint8_t *batch = v->batch.data;
	struct slice *message = &v->verdict->message;
	int32_t count = batch_record_count(batch);

	if (batch_base_offset(batch) != 0)
		return refuse(message, KAFKA_INVALID_RECORD, "The batch's base offset is not 0");
	if (check_message_size(v, v->batch.size))
		return KAFKA_MESSAGE_TOO_LARGE;
	if (!batch_crc_matches(batch))
		return refuse(message, KAFKA_CORRUPT_MESSAGE, "The batch does not match its CRC");
	if (batch_codec(batch) >= CODEC_COUNT)
		return refuse(message, KAFKA_UNKNOWN_SERVER_ERROR, "The batch's codec is unknown");
	if (count <= 0)
		return refuse(message, KAFKA_INVALID_RECORD, "The batch has no records");
	if (batch_last_offset_delta(batch) != count - 1)
		return refuse(message, KAFKA_INVALID_RECORD,
			      "The batch's last offset does not match its count of records");
	if (batch_has(batch, BATCH_CONTROL))
		return refuse(message, KAFKA_INVALID_RECORD,
			      "A client may not write control records");
	if (batch_producer_id(batch) > NO_PRODUCER_ID && batch_base_sequence(batch) < 0)
		return refuse(message, KAFKA_INVALID_RECORD,
			      "The batch has a producer id but a negative sequence number");
	return KAFKA_NONE;
}

/* Notes a record's fault. Returns its entry in the verdict, or NULL if there is no room for one. */
static __attribute__((cold)) struct record_error *
refuse_record(struct validation *v, int32_t index, enum kafka_error code, const char *text)
{
	struct batch_verdict *verdict = v->verdict;

	if (v->record_error != KAFKA_INVALID_TIMESTAMP)
		v->record_error = code;
	if (!verdict->record_errors && v->origin->arena)
		verdict->record_errors = arena_allocate(
			v->origin->arena,
			MIN(batch_record_count(v->batch.data), BATCH_RECORD_ERROR_LIMIT),
			sizeof(struct record_error));
	if (!verdict->record_errors || verdict->record_error_count == BATCH_RECORD_ERROR_LIMIT)
		return NULL;

	struct record_error *entry = &verdict->record_errors[verdict->record_error_count++];
	*entry = (struct record_error){index, slice_of(text)};
	return entry;
}

static __attribute__((cold)) void refuse_timestamp(struct validation *v, int32_t index,
						   int64_t timestamp)
{
	enum {
		TEXT_SIZE = 160
	};
	bool early = timestamp < v->origin->now_ms;
	struct record_error *entry =
		refuse_record(v, index, KAFKA_INVALID_TIMESTAMP,
			      "The timestamp is too far from the broker's time");
	char *text = entry ? arena_allocate(v->origin->arena, 1, TEXT_SIZE) : NULL;

	if (!text)
		return;
	snprintf(text, TEXT_SIZE,
		 "Timestamp %" PRId64 " is more than %" PRId64 " ms %s the broker's time, %" PRId64,
		 timestamp,
		 early ? v->rules->timestamp_before_max_ms : v->rules->timestamp_after_max_ms,
		 early ? "before" : "after", v->origin->now_ms);
	entry->message = slice_of(text);
}

static inline bool is_timely(const struct validation *v, int64_t timestamp)
{
	int64_t now = v->origin->now_ms;
	bool early = timestamp <= now;
	int64_t limit =
		early ? v->rules->timestamp_before_max_ms : v->rules->timestamp_after_max_ms;
	uint64_t distance = (uint64_t)MAX(now, timestamp) - (uint64_t)MIN(now, timestamp);

	/* As an unsigned number, a limit of -1 is never exceeded. */
	return distance <= (uint64_t)limit || limit == INT64_MAX;
}

static ALWAYS_INLINE void check_record(struct validation *v, int32_t index,
				       const struct record *record, bool claims_append_time)
{
	v->max_timestamp = MAX(v->max_timestamp, record->timestamp);
	v->misnumbered |= record->offset != index;

	if (unlikely(!record->key.data && v->rules->compacted)) {
		refuse_record(v, index, KAFKA_INVALID_RECORD,
			      "A compacted topic cannot take a record that has no key");
	} else if (!v->rules->log_append_time && record->timestamp != NO_TIMESTAMP) {
		if (unlikely(!is_timely(v, record->timestamp)))
			refuse_timestamp(v, index, record->timestamp);
	} else if (unlikely(claims_append_time)) {
		refuse_record(v, index, KAFKA_INVALID_TIMESTAMP,
			      "A producer may not set the timestamp type to LogAppendTime");
	}
}

/* The common case, without a cursor. Returns what a cursor's `error` would be. */
static int scan_plain(struct validation *v)
{
	const uint8_t *next = v->batch.data + BATCH_HEADER_SIZE;
	const uint8_t *end = v->batch.data + v->batch.size;
	int64_t base_timestamp = batch_base_timestamp(v->batch.data);
	int32_t count = batch_record_count(v->batch.data);

	for (int32_t index = 0; index < count; index++) {
		struct record record;

		next = load_record(next, end, &record);
		if (unlikely(!next))
			return -EINVAL;
		record.timestamp = wrapping_add(base_timestamp, record.timestamp);
		check_record(v, index, &record, false);
	}
	return next == end ? 0 : -EINVAL;
}

static int scan_any(struct validation *v)
{
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, v->origin->codecs, v->batch);
	for (int32_t index = 0; record_cursor_next(&cursor, &record); index++)
		check_record(v, index, &record, cursor.log_append_time);
	record_cursor_close(&cursor);
	return cursor.error;
}

/* Turns a cursor's or a builder's failure into the result. */
static __attribute__((cold)) int refuse_unreadable(struct validation *v, int error)
{
	struct slice *message = &v->verdict->message;

	v->verdict->record_error_count = 0;
	switch (error) {
	case -ENOMEM:
		return error;
	case -EFBIG:
		/* This code makes the Java producer split the batch and try again. */
		return refuse(message, KAFKA_MESSAGE_TOO_LARGE,
			      "The records decompress to more than the broker allows");
	case -EBADMSG:
		/* Kafka's code. CORRUPT_MESSAGE would have clients send the same bytes again. */
		return refuse(message, KAFKA_UNKNOWN_SERVER_ERROR,
			      "The records cannot be decompressed");
	default:
		return refuse(
			message, KAFKA_INVALID_RECORD,
			"The records are malformed, or are not as many as the batch declares");
	}
}

static int check_records(struct validation *v)
{
	bool plain =
		!(batch_attributes(v->batch.data) & (BATCH_CODEC_MASK | BATCH_LOG_APPEND_TIME));
	int error = plain ? scan_plain(v) : scan_any(v);

	if (unlikely(error))
		return refuse_unreadable(v, error);
	if (likely(!v->record_error))
		return KAFKA_NONE;
	return refuse(&v->verdict->message, v->record_error,
		      v->record_error == KAFKA_INVALID_TIMESTAMP
			      ? "One or more records have a timestamp that the topic does not allow"
			      : "One or more records have no key, and the topic is compacted");
}

static void stamp_append_time(const struct validation *v, uint16_t *attributes,
			      int64_t *max_timestamp)
{
	*attributes &= (uint16_t)~BATCH_LOG_APPEND_TIME;
	*max_timestamp = v->max_timestamp;
	if (v->rules->log_append_time) {
		*attributes |= BATCH_LOG_APPEND_TIME;
		*max_timestamp = v->origin->now_ms;
	}
}

/* Copies the batch under a corrected header. */
static int restamp(struct validation *v)
{
	uint8_t *copy = heap_allocate(v->origin->codecs->heap, v->batch.size);
	uint16_t attributes = batch_attributes(v->batch.data);
	int64_t max_timestamp;

	if (!copy)
		return -ENOMEM;
	memcpy(copy, v->batch.data, v->batch.size);
	stamp_append_time(v, &attributes, &max_timestamp);
	batch_set_attributes(copy, attributes);
	batch_set_max_timestamp(copy, max_timestamp);
	batch_update_crc(copy);
	v->verdict->copy = copy;
	v->batch.data = copy;
	return KAFKA_NONE;
}

/* Stops early once the new batch is too large, which bounds its memory. */
static int copy_records(struct validation *v, struct batch_builder *builder)
{
	struct record_cursor cursor;
	struct record record;
	int result = 0;

	record_cursor_open(&cursor, v->origin->codecs, v->batch);
	while (!result && record_cursor_next(&cursor, &record)) {
		record.offset = builder->count;
		result = batch_builder_add(builder, &record);
		if (!result)
			result = check_message_size(v, batch_builder_size(builder));
	}
	record_cursor_close(&cursor);
	return result ? result : cursor.error;
}

static int rebuild(struct validation *v, enum codec codec)
{
	struct batch_options options = batch_options_like(v->batch.data);
	struct batch_builder builder;

	options.codec = codec;
	options.level = codec == v->rules->codec ? v->rules->level : CODEC_DEFAULT_LEVEL;
	options.attributes &= BATCH_TRANSACTIONAL;
	stamp_append_time(v, &options.attributes, &options.max_timestamp);
	batch_builder_open(&builder, v->origin->codecs, &options, NULL, 0);

	int result = copy_records(v, &builder);
	if (!result)
		result = batch_builder_finish(&builder, &v->batch);
	if (!result)
		result = check_message_size(v, v->batch.size);
	if (!result)
		v->verdict->copy = batch_builder_take(&builder);
	batch_builder_close(&builder);
	return result < 0 ? refuse_unreadable(v, result) : result;
}

/*
 * Kafka also accepts an uncompressed batch whose records are misnumbered, or one that claims
 * LogAppendTime, but stores it with records that contradict its header. We rebuild those too.
 */
static int normalise(struct validation *v)
{
	const uint8_t *batch = v->batch.data;
	enum codec codec =
		v->rules->codec == CODEC_AS_PRODUCED ? batch_codec(batch) : v->rules->codec;

	if (unlikely(v->misnumbered && codec != CODEC_NONE && codec == batch_codec(batch)))
		return refuse(&v->verdict->message, KAFKA_UNKNOWN_SERVER_ERROR,
			      "The compressed records' offsets do not count up from 0");
	if (unlikely(codec != batch_codec(batch) || v->misnumbered ||
		     batch_has(batch, BATCH_LOG_APPEND_TIME)))
		return rebuild(v, codec);
	if (v->rules->log_append_time || v->max_timestamp != batch_max_timestamp(batch))
		return restamp(v);
	return KAFKA_NONE;
}

static enum kafka_error accept_batch(struct validation *v)
{
	struct batch_verdict *verdict = v->verdict;
	int64_t segment_bytes = v->rules->segment_bytes;

	if (unlikely(segment_bytes > 0 && (int64_t)v->batch.size > segment_bytes)) {
		if (verdict->copy)
			heap_free(v->origin->codecs->heap, verdict->copy);
		verdict->copy = NULL;
		return refuse(&verdict->message, KAFKA_RECORD_LIST_TOO_LARGE,
			      "The batch is larger than the topic's segment.bytes");
	}
	verdict->batch = v->batch;
	if (v->rules->log_append_time)
		verdict->log_append_time_ms = v->origin->now_ms;
	return KAFKA_NONE;
}

int batch_validate(struct slice records, const struct batch_rules *rules,
		   const struct batch_origin *origin, struct batch_verdict *verdict)
{
	IN_STAGE(STAGE_VALIDATE);
	*verdict = (struct batch_verdict){.log_append_time_ms = NO_TIMESTAMP};

	int result = check_framing(records, origin->produce_version, &verdict->message);
	if (result)
		return result;

	struct validation v = {
		.batch = {records.data, batch_size(records.data)},
		.rules = rules,
		.origin = origin,
		.verdict = verdict,
		.max_timestamp = NO_TIMESTAMP,
	};
	result = check_header(&v);
	if (!result)
		result = check_records(&v);
	if (!result)
		result = normalise(&v);
	return result ? result : accept_batch(&v);
}
