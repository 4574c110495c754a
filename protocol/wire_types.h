/* The values that the reader and the writer have in common. */
#pragma once

#include "base/bytes.h"
#include "base/uuid.h"

/* In every version. A longer string is refused when read, and cut to this when written. */
#define WIRE_STRING_LIMIT INT16_MAX

/*
 * A run of record batches, null when both pointers are NULL. Reading borrows `data`. For writing,
 * a non-NULL `external` stands for `size` bytes that are elsewhere: see struct writer.
 */
struct records {
	const uint8_t *data;
	size_t size;
	void *external;
};

static inline struct slice records_bytes(struct records records)
{
	return (struct slice){records.data, records.size};
}

static inline struct records records_of(struct slice bytes)
{
	return (struct records){.data = bytes.data, .size = bytes.size};
}
