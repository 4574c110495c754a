/* Borrowed runs of bytes, and big-endian integers at any alignment. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/common.h"

/* Not terminated. NULL data means null, as distinct from empty. */
struct slice {
	const uint8_t *data;
	size_t size;
};

#define SLICE(literal) ((struct slice){(const uint8_t *)(literal), sizeof(literal) - 1})
/* The two arguments of "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).data ? (const char *)(slice).data : ""

static inline struct slice slice_of(const char *text)
{
	return (struct slice){(const uint8_t *)text, text ? strlen(text) : 0};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
	return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Orders as memcmp does, with a prefix first. */
static inline int slice_compare(struct slice a, struct slice b)
{
	size_t shared = MIN(a.size, b.size);
	int order = shared ? memcmp(a.data, b.data, shared) : 0;

	return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* slice_compare, for qsort and bsearch. */
int compare_slices(const void *a, const void *b);

/* Sorts, drops repeats, and returns how many are left. */
size_t slices_sort_unique(struct slice *slices, size_t count);

#define DEFINE_BIG_ENDIAN(bits)                                           \
	static inline uint##bits##_t load_be##bits(const void *from)      \
	{                                                                 \
		uint##bits##_t value;                                     \
		memcpy(&value, from, sizeof(value));                      \
		return be##bits##toh(value);                              \
	}                                                                 \
	static inline void store_be##bits(void *to, uint##bits##_t value) \
	{                                                                 \
		value = htobe##bits(value);                               \
		memcpy(to, &value, sizeof(value));                        \
	}

/* load_be16, store_be16 and so on. */
DEFINE_BIG_ENDIAN(16)
DEFINE_BIG_ENDIAN(32)
DEFINE_BIG_ENDIAN(64)
