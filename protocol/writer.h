/*
 * Writes Kafka's wire types into space that the caller has sized beforehand, with a message's
 * X_size or the size functions here. Running out of it is a broken invariant.
 *
 * External records count in a message's size but take none of the space. For each, in order, the
 * writer calls `gap`: those bytes belong after the first `position` bytes of the space.
 */
#pragma once

#include "base/check.h"
#include "protocol/varint.h"
#include "protocol/wire_types.h"

struct writer {
	uint8_t *start;
	uint8_t *next;
	uint8_t *end;
	/* Needed only for external records. It is not called for those of size 0. */
	void (*gap)(void *owner, size_t position, void *external, size_t size);
	void *owner;
};

static inline struct writer writer_of(void *space, size_t size)
{
	return (struct writer){.start = space, .next = space, .end = (uint8_t *)space + size};
}

/* What has been written to the space. */
static inline struct slice writer_bytes(const struct writer *writer)
{
	return (struct slice){writer->start, (size_t)(writer->next - writer->start)};
}

/* The next `size` bytes, for the caller to fill. */
static inline uint8_t *writer_claim(struct writer *writer, size_t size)
{
	uint8_t *claimed = writer->next;

	ASSERT(size <= (size_t)(writer->end - claimed));
	writer->next = claimed + size;
	return claimed;
}

static inline void write_raw(struct writer *writer, struct slice bytes)
{
	if (!bytes.size)
		return;
	ASSERT(bytes.data);
	memcpy(writer_claim(writer, bytes.size), bytes.data, bytes.size);
}

static inline void write_int8(struct writer *writer, int8_t value)
{
	*writer_claim(writer, 1) = (uint8_t)value;
}

static inline void write_bool(struct writer *writer, bool value)
{
	*writer_claim(writer, 1) = value;
}

#define DEFINE_WRITE(name, bits)                                                            \
	static inline void write_##name(struct writer *writer, name##_t value)              \
	{                                                                                   \
		store_be##bits(writer_claim(writer, sizeof(value)), (uint##bits##_t)value); \
	}

/* write_int16 and so on. */
DEFINE_WRITE(int16, 16)
DEFINE_WRITE(uint16, 16)
DEFINE_WRITE(int32, 32)
DEFINE_WRITE(uint32, 32)
DEFINE_WRITE(int64, 64)
DEFINE_WRITE(uint64, 64)

void write_float64(struct writer *writer, double value);
void write_uuid(struct writer *writer, struct uuid id);
void write_uvarint(struct writer *writer, uint32_t value);
void write_string(struct writer *writer, struct slice text, bool flexible, bool nullable);
void write_bytes(struct writer *writer, struct slice bytes, bool flexible, bool nullable);
void write_records(struct writer *writer, struct records records, bool flexible, bool nullable);
void write_count(struct writer *writer, int32_t count, bool flexible, bool nullable);

/* What comes before a tagged field's value of `size` bytes. */
void write_tag(struct writer *writer, uint32_t tag, size_t size);

/* Null and empty take the same room, so the sizes need not know which is allowed. */
static inline size_t wire_string_size(struct slice text, bool flexible)
{
	size_t size = MIN(text.size, WIRE_STRING_LIMIT);

	return (flexible ? uvarint_size(size + 1) : 2) + size;
}

static inline size_t wire_bytes_size(size_t size, bool flexible)
{
	return (flexible ? uvarint_size(size + 1) : 4) + size;
}

static inline size_t wire_count_size(int32_t count, bool flexible)
{
	return flexible ? uvarint_size((uint32_t)MAX(count, 0) + 1) : 4;
}

/* A whole tagged field whose value has `size` bytes. */
static inline size_t wire_tagged_size(uint32_t tag, size_t size)
{
	return uvarint_size(tag) + uvarint_size(size) + size;
}
