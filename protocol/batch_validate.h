/*
 * Judges the records of one partition in a Produce request as Kafka's broker does, with its error
 * codes. What depends on the log's state, a producer's epoch and sequence, is left to the log.
 */
#pragma once

#include "base/arena.h"
#include "protocol/batch.h"
#include "protocol/errors.h"

/* A rules' codec for `compression.type=producer`. */
#define CODEC_AS_PRODUCED CODEC_COUNT

/* A topic's settings. */
struct batch_rules {
	int32_t max_message_bytes;
	int64_t segment_bytes; /* a batch must fit in one segment; 0 or -1 for no limit */
	bool compacted;
	bool log_append_time;
	enum codec codec;
	int level;
	/* How far a record's timestamp may lie from now. INT64_MAX or -1 for no limit. */
	int64_t timestamp_before_max_ms;
	int64_t timestamp_after_max_ms;
};

/* A verdict names at most this many records. */
#define BATCH_RECORD_ERROR_LIMIT 100

struct record_error {
	int32_t index;
	struct slice message;
};

struct batch_verdict {
	/* When accepted: the batch to append. It is the input, or `copy` if it had to change. */
	struct slice batch;
	uint8_t *copy;		    /* NULL, or the caller's to heap_free from the codecs' heap */
	int64_t log_append_time_ms; /* -1 unless the rules ask for it */

	/* When refused: for a reply of version 8 or later. Constant, or in the arena. */
	struct slice message;
	struct record_error *record_errors;
	int32_t record_error_count;
};

/* What a validation needs beside the topic's rules. */
struct batch_origin {
	int16_t produce_version;
	int64_t now_ms;
	struct codecs *codecs;
	struct arena *arena; /* for a refusal's details, which are left out if it is NULL or full */
};

/*
 * Borrows `records`, which may be null, and never writes to it. Returns KAFKA_NONE; the error code
 * for the partition, which may be -1; or -ENOMEM when the heap is short now, which is no fault of
 * the batch. Every field of the verdict is set in each case.
 */
int batch_validate(struct slice records, const struct batch_rules *rules,
		   const struct batch_origin *origin, struct batch_verdict *verdict) MUST_USE;
