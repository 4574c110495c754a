/*
 * One record's bytes, private to this folder. Every number is a varint, and a size of -1 is null.
 *
 *   size | attributes (one unused byte) | timestamp delta | offset delta
 *   key size | key | value size | value | header count | { key size | key | value size | value }...
 *
 * A load returns the byte after what it read, or NULL if that is malformed or runs past `end`.
 */
#pragma once

#include "base/check.h"
#include "protocol/record.h"
#include "protocol/varint.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Deltas are the client's, so sums wrap as they do in Java. */
static inline int64_t wrapping_add(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_subtract(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a - (uint64_t)b);
}

static ALWAYS_INLINE const uint8_t *load_sized(const uint8_t *from, const uint8_t *end,
					       struct slice *bytes)
{
	int32_t size;

	from = load_varint(from, end, &size);
	if (unlikely(!from || size > end - from))
		return NULL;
	*bytes = size < 0 ? (struct slice){0} : (struct slice){from, (size_t)size};
	return from + bytes->size;
}

static ALWAYS_INLINE const uint8_t *load_header(const uint8_t *from, const uint8_t *end,
						struct record_header *header)
{
	from = load_sized(from, end, &header->key);
	return from && header->key.data ? load_sized(from, end, &header->value) : NULL;
}

/* The headers must be all that is left. */
static ALWAYS_INLINE const uint8_t *load_headers(const uint8_t *from, const uint8_t *end,
						 struct record *record)
{
	struct record_header header;

	from = load_varint(from, end, &record->header_count);
	if (unlikely(!from || record->header_count < 0))
		return NULL;
	record->headers = (struct slice){from, (size_t)(end - from)};
	for (int32_t left = record->header_count; left && from; left--)
		from = load_header(from, end, &header);
	return from == end ? end : NULL;
}

/* Leaves the deltas in the record's offset and timestamp. */
static ALWAYS_INLINE const uint8_t *load_record(const uint8_t *from, const uint8_t *end,
						struct record *record)
{
	struct slice body;
	int32_t offset_delta = 0;

	end = load_sized(from, end, &body);
	if (unlikely(!end || !body.size))
		return NULL;
	from = load_varlong(body.data + 1, end, &record->timestamp);
	from = likely(from) ? load_varint(from, end, &offset_delta) : NULL;
	from = likely(from) ? load_sized(from, end, &record->key) : NULL;
	from = likely(from) ? load_sized(from, end, &record->value) : NULL;
	record->offset = offset_delta;
	return likely(from) ? load_headers(from, end, record) : NULL;
}

static inline size_t sized_size(struct slice bytes)
{
	return varint_size((int64_t)bytes.size) + bytes.size;
}

static inline uint8_t *store_bytes(uint8_t *to, struct slice bytes)
{
	if (!bytes.size)
		return to;
	ASSERT(bytes.data);
	return (uint8_t *)memcpy(to, bytes.data, bytes.size) + bytes.size;
}

static inline uint8_t *store_sized(uint8_t *to, struct slice bytes)
{
	return store_bytes(store_varint(to, bytes.data ? (int64_t)bytes.size : -1), bytes);
}

/* A marker's key is a version and the type; its value, a version and the coordinator's epoch. */
#define MARKER_KEY_SIZE 4
#define MARKER_VALUE_SIZE 6
