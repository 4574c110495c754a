/*
 * Entries and snapshots as bytes. An entry is records that take effect together, at one offset.
 * A snapshot has the same form: the records that would take an empty image to its offset.
 *
 *   int16 format | uint32 CRC-32C of the rest | int64 offset | records
 *   each record:   uvarint kind | uvarint version | uvarint size | body
 */
#pragma once

#include "control/metadata/records.h"

#define ENTRY_FORMAT 1

/* A zeroed writer is ready. */
struct entry_writer {
	uint8_t *bytes;
	size_t size, capacity;
	size_t record_count;
};

void entry_add(struct entry_writer *writer, enum record_kind kind, const void *record);

/* The caller frees the bytes, and the writer is ready again. */
struct slice entry_finish(struct entry_writer *writer, int64_t offset);

/* Makes the image that follows `base`. The entry's offset must be the next. */
int entry_apply(const struct image *base, struct slice entry, const struct image **image,
		struct error *error) MUST_USE;

/* The caller frees the bytes. */
struct slice snapshot_write(const struct image *image);
int snapshot_read(const struct settings *settings, struct slice snapshot,
		  const struct image **image, struct error *error) MUST_USE;
