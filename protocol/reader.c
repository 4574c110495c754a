#include "protocol/reader.h"

void reader_fail(struct reader *reader, enum reader_status status)
{
	if (reader_ok(reader))
		reader->status = status;
	reader->next = reader->end;
}

double read_float64(struct reader *reader)
{
	uint64_t bits = read_uint64(reader);
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

struct uuid read_uuid(struct reader *reader)
{
	struct uuid id = {{0}};
	struct slice bytes = read_raw(reader, sizeof(id.bytes));

	if (bytes.data)
		memcpy(id.bytes, bytes.data, sizeof(id.bytes));
	return id;
}

uint32_t read_long_uvarint(struct reader *reader)
{
	uint64_t value;
	const uint8_t *after = load_uvarint(reader->next, reader->end, VARINT_LONGEST, &value);

	if (!after) {
		reader_fail(reader, READER_MALFORMED);
		return 0;
	}
	reader->next = after;
	return (uint32_t)value;
}

/* One more than the length, so that zero can mean null. */
static inline int64_t read_compact_length(struct reader *reader)
{
	return (int64_t)read_uvarint(reader) - 1;
}

/* As in Kafka, any negative length means null. */
static inline struct slice read_sized(struct reader *reader, int64_t length, int64_t limit,
				      bool nullable)
{
	if (likely(length >= 0 && length <= limit))
		return read_raw(reader, (size_t)length);
	if (length >= 0 || !nullable)
		reader_fail(reader, READER_MALFORMED);
	return (struct slice){0};
}

struct slice read_string(struct reader *reader, bool flexible, bool nullable)
{
	int64_t length = flexible ? read_compact_length(reader) : read_int16(reader);

	return read_sized(reader, length, WIRE_STRING_LIMIT, nullable);
}

struct slice read_bytes(struct reader *reader, bool flexible, bool nullable)
{
	int64_t length = flexible ? read_compact_length(reader) : read_int32(reader);

	return read_sized(reader, length, INT32_MAX, nullable);
}

static inline void *allocate(struct reader *reader, size_t count, size_t item_size)
{
	void *items = reader->arena ? arena_allocate(reader->arena, count, item_size) : NULL;

	if (unlikely(!items))
		reader_fail(reader, READER_NO_MEMORY);
	return items;
}

void *read_array(struct reader *reader, bool flexible, bool nullable, size_t least_wire_size,
		 size_t item_size, int32_t *count)
{
	int64_t declared = flexible ? read_compact_length(reader) : read_int32(reader);

	*count = declared < 0 && nullable ? -1 : 0;
	if (declared <= 0) {
		if (declared < 0 && !nullable)
			reader_fail(reader, READER_MALFORMED);
		return NULL;
	}
	if (declared > INT32_MAX || (uint64_t)declared * least_wire_size > reader_left(reader)) {
		reader_fail(reader, READER_MALFORMED);
		return NULL;
	}

	void *items = allocate(reader, (size_t)declared, item_size);
	if (items)
		*count = (int32_t)declared;
	return items;
}

void *read_optional(struct reader *reader, size_t size)
{
	bool present = read_int8(reader) >= 0;

	return present && reader_ok(reader) ? allocate(reader, 1, size) : NULL;
}

struct tagged_field reader_open_tag(struct reader *reader)
{
	struct tagged_field field = {.tag = read_uvarint(reader), .outer_end = reader->end};
	uint32_t size = read_uvarint(reader);

	if (size > reader_left(reader))
		reader_fail(reader, READER_MALFORMED);
	else
		reader->end = reader->next + size;
	return field;
}

void reader_close_tag(struct reader *reader, struct tagged_field field)
{
	reader->next = reader_ok(reader) ? reader->end : field.outer_end;
	reader->end = field.outer_end;
}

void reader_skip_tagged_fields(struct reader *reader, uint32_t count)
{
	for (; count && reader_ok(reader); count--)
		reader_close_tag(reader, reader_open_tag(reader));
}
