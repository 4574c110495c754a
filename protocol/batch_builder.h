/* Writes a batch record by record, compressing as it goes. */
#pragma once

#include "protocol/record.h"

struct batch_options {
	int64_t base_offset;
	int32_t leader_epoch;
	enum codec codec;
	int level;
	uint16_t attributes; /* of enum batch_attribute, without the codec */
	int64_t producer_id;
	int16_t producer_epoch;
	int32_t base_sequence;
	int64_t delete_horizon_ms; /* used with BATCH_DELETE_HORIZON */
	/* Used with BATCH_LOG_APPEND_TIME, and by a batch with no records. */
	int64_t max_timestamp;
	/* The least that the header will say, so that a compacted batch keeps its last offset. */
	int32_t last_offset_delta;
};

/* Uncompressed, at offset 0, from no producer. */
struct batch_options batch_options_default(void);

/* For a batch that takes this one's place, with all, some or none of its records. */
struct batch_options batch_options_like(const uint8_t *batch);

struct batch_builder {
	int32_t count;
	size_t records_size; /* before compression */

	struct batch_options options;
	int64_t base_timestamp;
	int64_t max_timestamp;
	int32_t last_offset_delta;
	int error;
	struct byte_vector output;
	struct byte_vector staged; /* records not yet compressed */
	struct compressor stream;
};

/*
 * The batch starts in `space`, which may be NULL, and moves to the codecs' heap if it outgrows it.
 * With NULL `codecs` it must be uncompressed, and stays in `space`.
 */
void batch_builder_open(struct batch_builder *builder, struct codecs *codecs,
			const struct batch_options *options, void *space, size_t space_size);

/* The offset for a record that follows the last one with no gap. */
static inline int64_t batch_builder_next_offset(const struct batch_builder *builder)
{
	return builder->options.base_offset + builder->last_offset_delta + 1;
}

/* The batch so far, but for records that the compressor has not yet given back. */
static inline size_t batch_builder_size(const struct batch_builder *builder)
{
	return builder->output.size;
}

/* What adding this record would add to records_size. */
size_t batch_builder_record_size(const struct batch_builder *builder, const struct record *record);

/*
 * Copies a record. Returns 0; -EINVAL unless its offset is above the last one's and within
 * INT32_MAX of the base; -EFBIG past 2 GiB; or -ENOMEM. After a failure an uncompressed batch is as
 * it was, and a compressed one may fail to finish.
 */
int batch_builder_add(struct batch_builder *builder, const struct record *record) MUST_USE;

/*
 * Completes the batch, which lasts until the builder is closed. Returns 0, -EFBIG or -ENOMEM. A
 * batch with no records is a bare header, and is not compressed.
 */
int batch_builder_finish(struct batch_builder *builder, struct slice *batch) MUST_USE;

/* Takes a finished batch's memory, to heap_free later. NULL if the batch is in `space`. */
uint8_t *batch_builder_take(struct batch_builder *builder);
void batch_builder_close(struct batch_builder *builder);

#define MARKER_BATCH_SIZE 78

/* Writes the control batch that ends a producer's transaction. */
struct slice batch_write_marker(uint8_t space[MARKER_BATCH_SIZE], struct marker marker,
				int64_t producer_id, int16_t producer_epoch, int64_t timestamp);
