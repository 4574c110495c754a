/*
 * Reads Kafka's wire types from contiguous bytes, and never past their end.
 *
 * The first failure sticks, and every read after it gives zero or empty, so a decoder reads a run
 * of fields and tests once. A `flexible` argument picks the compact form of a length.
 */
#pragma once

#include "base/arena.h"
#include "protocol/varint.h"
#include "protocol/wire_types.h"

enum reader_status {
	READER_OK,
	READER_MALFORMED,
	READER_NO_MEMORY, /* the arena refused an array that the input may really hold */
};

struct reader {
	const uint8_t *next;
	const uint8_t *end;
	struct arena *arena;
	enum reader_status status;
};

/* What is read borrows the bytes. `arena` holds arrays, and may be NULL if there are none. */
static inline struct reader reader_of(struct slice bytes, struct arena *arena)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";

	return (struct reader){.next = start, .end = start + bytes.size, .arena = arena};
}

static inline size_t reader_left(const struct reader *reader)
{
	return (size_t)(reader->end - reader->next);
}

static inline bool reader_ok(const struct reader *reader)
{
	return reader->status == READER_OK;
}

void reader_fail(struct reader *reader, enum reader_status status) __attribute__((cold));

/* Borrows the next bytes. Null on failure. */
static inline struct slice read_raw(struct reader *reader, size_t size)
{
	if (unlikely(size > reader_left(reader))) {
		reader_fail(reader, READER_MALFORMED);
		return (struct slice){0};
	}
	reader->next += size;
	return (struct slice){reader->next - size, size};
}

#define DEFINE_READ(name, type, load)                               \
	static inline type read_##name(struct reader *reader)       \
	{                                                           \
		if (unlikely(reader_left(reader) < sizeof(type))) { \
			reader_fail(reader, READER_MALFORMED);      \
			return 0;                                   \
		}                                                   \
		reader->next += sizeof(type);                       \
		return (type)load(reader->next - sizeof(type));     \
	}

/* read_bool, read_int8 and so on. */
DEFINE_READ(bool, bool, *)
DEFINE_READ(int8, int8_t, *)
DEFINE_READ(int16, int16_t, load_be16)
DEFINE_READ(uint16, uint16_t, load_be16)
DEFINE_READ(int32, int32_t, load_be32)
DEFINE_READ(uint32, uint32_t, load_be32)
DEFINE_READ(int64, int64_t, load_be64)
DEFINE_READ(uint64, uint64_t, load_be64)

double read_float64(struct reader *reader);
struct uuid read_uuid(struct reader *reader);
uint32_t read_long_uvarint(struct reader *reader);

static inline uint32_t read_uvarint(struct reader *reader)
{
	if (likely(reader->next < reader->end && *reader->next < 0x80))
		return *reader->next++;
	return read_long_uvarint(reader);
}

struct slice read_string(struct reader *reader, bool flexible, bool nullable);
struct slice read_bytes(struct reader *reader, bool flexible, bool nullable);

static inline struct records read_records(struct reader *reader, bool flexible, bool nullable)
{
	return records_of(read_bytes(reader, flexible, nullable));
}

/*
 * Reads an array's count, and returns room for its items, or NULL if there are none. Nothing is
 * allocated unless the bytes left could hold that many items of `least_wire_size`.
 */
void *read_array(struct reader *reader, bool flexible, bool nullable, size_t least_wire_size,
		 size_t item_size, int32_t *count);

/* Reads whether a nullable struct is there, and returns room for it if so. */
void *read_optional(struct reader *reader, size_t size);

/*
 * Tagged fields: a count, then each one's tag, size and value. Opening a field confines the reader
 * to its value, and closing it skips whatever of the value was not read.
 */
struct tagged_field {
	uint32_t tag;
	const uint8_t *outer_end;
};

struct tagged_field reader_open_tag(struct reader *reader);
void reader_close_tag(struct reader *reader, struct tagged_field field);
void reader_skip_tagged_fields(struct reader *reader, uint32_t count);

static inline void reader_skip_tags(struct reader *reader)
{
	uint32_t count = read_uvarint(reader);

	if (unlikely(count))
		reader_skip_tagged_fields(reader, count);
}
