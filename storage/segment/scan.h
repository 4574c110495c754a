/*
 * Reads a segment's batches in order, each whole and checked, for recovery, searches, compaction
 * and tools. It needs memory for a window and the largest batch that really is one.
 */
#pragma once

#include "protocol/batch.h"
#include "storage/disk/io.h"

/* Positions fit in 32 bits, as in Kafka. */
#define SEGMENT_BYTES_LIMIT ((uint32_t)INT32_MAX)

struct scan {
	struct task *task;
	uint32_t position;   /* of the next batch; may be set to any batch's before a call */
	uint32_t size;	     /* where to stop */
	int64_t next_offset; /* the next batch starts at or after this */
	int64_t end_offset;  /* every batch ends at or before this */

	/* Fills whole blocks, and returns the bytes read. By default it reads `file`. */
	int (*read)(struct scan *scan, uint32_t position, uint8_t *blocks, size_t size);
	int file;

	uint8_t *window;
	uint32_t window_position;
	size_t window_size, window_capacity;
};

/* Scans the first `size` bytes, with no bounds on offsets. Close it even if this fails. */
int scan_open(struct scan *scan, struct task *task, const char *path, uint64_t size) MUST_USE;
void scan_close(struct scan *scan);

/*
 * 1 with a batch, which lasts until the next call; 0 at the end; -EBADMSG, without moving, if what
 * is at `position` is not a sound batch; or another errno.
 */
int scan_next(struct scan *scan, struct slice *batch) MUST_USE;

/* After -EBADMSG: moves to the next sound batch and returns 1, or to the end and returns 0. */
int scan_skip_damage(struct scan *scan) MUST_USE;

/* Whether a header could be that of a batch of at most `room` bytes, at or after `offset`. */
static inline bool header_is_plausible(const uint8_t *header, size_t room, int64_t offset)
{
	size_t size = batch_size(header);
	int64_t base = batch_base_offset(header);
	int32_t delta = batch_last_offset_delta(header);

	return batch_magic(header) == BATCH_MAGIC && size >= BATCH_HEADER_SIZE && size <= room &&
	       base >= offset && delta >= 0 && base < INT64_MAX - delta;
}
