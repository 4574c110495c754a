#include "protocol/record.h"

#include <errno.h>

#include "protocol/record_layout.h"

void record_cursor_open(struct record_cursor *cursor, struct codecs *codecs, struct slice batch)
{
	struct slice body = {batch.data + BATCH_HEADER_SIZE, batch.size - BATCH_HEADER_SIZE};
	enum codec codec = batch_codec(batch.data);
	bool log_append_time = batch_has(batch.data, BATCH_LOG_APPEND_TIME);

	*cursor = (struct record_cursor){
		.next = body.data,
		.end = body.data + body.size,
		.remaining = batch_record_count(batch.data),
		.log_append_time = log_append_time,
		.base_offset = batch_base_offset(batch.data),
		.base_timestamp = log_append_time ? batch_max_timestamp(batch.data)
						  : batch_base_timestamp(batch.data),
	};
	if (cursor->remaining < 0) {
		cursor->error = -EINVAL;
	} else if (codec >= CODEC_COUNT) {
		cursor->error = -EBADMSG;
	} else if (cursor->remaining == 0) {
		/* Kafka does not look inside a batch that compaction has emptied. */
		cursor->end = cursor->next;
	} else if (codec != CODEC_NONE) {
		cursor->end = cursor->next;
		cursor->compressed = true;
		cursor->window.heap = codecs->heap;
		decompressor_open(&cursor->stream, codecs, codec, body);
	}
}

static size_t unread(const struct record_cursor *cursor)
{
	return (size_t)(cursor->end - cursor->next);
}

/* Decompresses until this much is unread or the stream ends. The window grows only as data comes.
 */
static int fill(struct record_cursor *cursor, size_t wanted)
{
	struct byte_vector *window = &cursor->window;
	int result = 0;

	if (unread(cursor) >= wanted || cursor->stream.finished)
		return 0;
	window->size = unread(cursor);
	if (window->size)
		memmove(window->data, cursor->next, window->size);
	while (!result && window->size < wanted && !cursor->stream.finished)
		result = decompressor_step(&cursor->stream, window);
	if (window->data) {
		cursor->next = window->data;
		cursor->end = byte_vector_end(window);
	}
	return result;
}

/* Brings the next record into the window, if it is there to bring. */
static int fill_record(struct record_cursor *cursor)
{
	int32_t size;
	int result = fill(cursor, VARINT_LONGEST);

	if (result)
		return result;

	const uint8_t *body = load_varint(cursor->next, cursor->end, &size);
	if (!body || size < 0)
		return -EINVAL;
	if ((size_t)size > cursor->stream.codecs->piece_limit ||
	    (size_t)size > unread(cursor) + cursor->stream.allowance)
		return -EFBIG;
	return fill(cursor, (size_t)(body - cursor->next) + (size_t)size);
}

/* Reading on to the end of a stream also checks its trailer. */
static int check_end(struct record_cursor *cursor)
{
	int result = cursor->compressed ? fill(cursor, 1) : 0;

	return !result && unread(cursor) ? -EINVAL : result;
}

bool record_cursor_next(struct record_cursor *cursor, struct record *record)
{
	if (!cursor->error && !cursor->remaining)
		cursor->error = check_end(cursor);
	else if (!cursor->error && cursor->compressed)
		cursor->error = fill_record(cursor);
	if (cursor->error || !cursor->remaining)
		return false;

	const uint8_t *after = load_record(cursor->next, cursor->end, record);
	if (unlikely(!after)) {
		cursor->error = -EINVAL;
		return false;
	}
	cursor->next = after;
	cursor->remaining--;
	record->offset = wrapping_add(cursor->base_offset, record->offset);
	record->timestamp = wrapping_add(cursor->base_timestamp,
					 cursor->log_append_time ? 0 : record->timestamp);
	return true;
}

void record_cursor_close(struct record_cursor *cursor)
{
	decompressor_close(&cursor->stream);
	byte_vector_release(&cursor->window);
}

bool record_header_next(struct slice *headers, struct record_header *header)
{
	if (!headers->size)
		return false;

	const uint8_t *end = headers->data + headers->size;
	const uint8_t *after = load_header(headers->data, end, header);
	if (after)
		*headers = (struct slice){after, (size_t)(end - after)};
	return after;
}

size_t record_headers_size(const struct record_header *headers, size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += sized_size(headers[i].key) + sized_size(headers[i].value);
	return size;
}

struct slice record_headers_encode(const struct record_header *headers, size_t count, uint8_t *to)
{
	uint8_t *next = to;

	for (size_t i = 0; i < count; i++) {
		next = store_sized(next, headers[i].key.data ? headers[i].key : SLICE(""));
		next = store_sized(next, headers[i].value);
	}
	return (struct slice){to, (size_t)(next - to)};
}

/* Later versions of the key and the value may be longer, and are read as far as they are known. */
bool batch_read_marker(struct slice batch, struct marker *marker)
{
	struct record record;

	if (batch.size < BATCH_HEADER_SIZE || !batch_has(batch.data, BATCH_CONTROL) ||
	    batch_codec(batch.data) != CODEC_NONE || batch_record_count(batch.data) < 1 ||
	    !load_record(batch.data + BATCH_HEADER_SIZE, batch.data + batch.size, &record) ||
	    record.key.size < MARKER_KEY_SIZE || (int16_t)load_be16(record.key.data) < 0)
		return false;

	*marker = (struct marker){(int16_t)load_be16(record.key.data + 2), -1};
	if (marker->type != MARKER_ABORT && marker->type != MARKER_COMMIT)
		return true;
	if (record.value.size < MARKER_VALUE_SIZE || (int16_t)load_be16(record.value.data) < 0)
		return false;
	marker->coordinator_epoch = (int32_t)load_be32(record.value.data + 2);
	return true;
}
