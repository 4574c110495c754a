/*
 * Integers of seven bits a byte, lowest first. Signed ones are zigzagged: 0, -1, 1, -2, ...
 *
 * A load returns the byte after the number, or NULL if it runs past `end` or its longest form. As
 * in Kafka, a padded number is accepted, and bits beyond the type's width are dropped.
 */
#pragma once

#include "base/common.h"

#define VARINT_LONGEST 5
#define VARLONG_LONGEST 10

static inline uint64_t zigzag(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

static inline size_t uvarint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline size_t varint_size(int64_t value)
{
	return uvarint_size(zigzag(value));
}

static inline uint8_t *store_uvarint(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

static inline uint8_t *store_varint(uint8_t *to, int64_t value)
{
	return store_uvarint(to, zigzag(value));
}

static inline const uint8_t *load_uvarint(const uint8_t *from, const uint8_t *end, unsigned longest,
					  uint64_t *value)
{
	if (likely(from < end && *from < 0x80)) {
		*value = *from;
		return from + 1;
	}
	if (likely(end - from >= 2 && from[1] < 0x80)) {
		*value = (from[0] & 0x7fU) | (unsigned)from[1] << 7;
		return from + 2;
	}
	*value = 0;
	for (unsigned shift = 0; from < end && shift < 7 * longest; shift += 7) {
		*value |= (uint64_t)(*from & 0x7f) << shift;
		if (*from++ < 0x80)
			return from;
	}
	return NULL;
}

static inline const uint8_t *load_varint(const uint8_t *from, const uint8_t *end, int32_t *value)
{
	uint64_t bits;

	from = load_uvarint(from, end, VARINT_LONGEST, &bits);
	*value = (int32_t)unzigzag((uint32_t)bits);
	return from;
}

static inline const uint8_t *load_varlong(const uint8_t *from, const uint8_t *end, int64_t *value)
{
	uint64_t bits;

	from = load_uvarint(from, end, VARLONG_LONGEST, &bits);
	*value = unzigzag(bits);
	return from;
}
