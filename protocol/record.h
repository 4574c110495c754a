/*
 * The records of a batch, read one at a time. A compressed batch is decompressed as the cursor
 * moves, so it needs memory for a block and the largest record, not for the whole batch.
 */
#pragma once

#include "protocol/batch.h"
#include "protocol/compression/stream.h"

struct record {
	int64_t offset;
	int64_t timestamp; /* as a consumer sees it: the batch's, under LogAppendTime */
	struct slice key;
	struct slice value;
	struct slice headers; /* still encoded: see record_header_next */
	int32_t header_count;
};

struct record_header {
	struct slice key; /* never null */
	struct slice value;
};

struct record_cursor {
	/*
	 * Once record_cursor_next has returned false: 0 at a clean end; -EINVAL for records that
	 * are malformed or do not match their count; or a failure of compression/stream.h.
	 */
	int error;

	const uint8_t *next;
	const uint8_t *end;
	int32_t remaining;
	bool compressed;
	bool log_append_time;
	int64_t base_offset;
	int64_t base_timestamp;
	struct byte_vector window;
	struct decompressor stream;
};

/*
 * Borrows a whole batch, of at least BATCH_HEADER_SIZE bytes, until the cursor is closed. Its
 * contents need not be trusted. `codecs` may be NULL if the batch is not compressed.
 */
void record_cursor_open(struct record_cursor *cursor, struct codecs *codecs, struct slice batch);

/* The record's slices last until the next call, or as long as the batch if it is not compressed. */
bool record_cursor_next(struct record_cursor *cursor, struct record *record) MUST_USE;
void record_cursor_close(struct record_cursor *cursor);

/* Takes the first header off a copy of a record's `headers`. False when none is left. */
bool record_header_next(struct slice *headers, struct record_header *header) MUST_USE;

/* Encodes headers for a record's `headers`, into record_headers_size bytes. */
size_t record_headers_size(const struct record_header *headers, size_t count);
struct slice record_headers_encode(const struct record_header *headers, size_t count, uint8_t *to);

/* The one record of a control batch. Kafka defines other types for its own metadata log. */
enum marker_type {
	MARKER_ABORT,
	MARKER_COMMIT,
};

struct marker {
	int16_t type;
	int32_t coordinator_epoch; /* -1 for a type that does not end a transaction */
};

/* False if the batch is not a control batch, is compressed, or holds no well-formed marker. */
bool batch_read_marker(struct slice batch, struct marker *marker) MUST_USE;
