/*
 * The end of a log's active segment, in memory: a run of pages laid out as the file is, so that
 * they can be written as they are and lent to readers. Bytes in a page never change.
 *
 * A page is *clean* once it is full and in the segment. Clean pages stay until the pool needs them.
 * A tail with no pages keeps just its last, partial block, so an append never reads the disk.
 */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/list.h"
#include "storage/disk/disk.h"

/* A place between two batches of a segment. */
struct mark {
	int64_t offset;
	uint32_t position;
};

/* Borrowed bytes. There may be no buffer. */
struct piece {
	struct buffer *buffer;
	const uint8_t *data;
	size_t size;
};

struct page {
	uint8_t *data;
	uint32_t position, capacity;
	struct mark first; /* the first such place that the page knows of, in it or after it */
	struct buffer *buffer;
	struct page_pool *pool;
	struct tail *tail;
	struct link clean;
};

struct page_pool {
	struct buffer_pool buffers;
	struct page *pages;
	struct list clean;   /* oldest first */
	struct list holders; /* tails whose last page is from here, oldest first */
	uint32_t busy;	     /* pages that are not clean */
};

/* Small pages let many logs be active, and large ones make bulk writes and loans cheap. */
struct page_pools {
	struct page_pool small, large;
};

struct tail {
	uint8_t *next;
	uint32_t room; /* in the last page */
	uint32_t end;
	uint32_t written; /* the whole blocks below this are in the segment, if not yet synced */
	uint32_t head, count, clean_count, capacity;
	struct page **pages; /* a ring */
	uint8_t *partial;    /* only while there are no pages */
	struct link holding;
};

int page_pool_init(struct page_pool *pool, struct memory *memory, uint32_t page_bytes,
		   uint32_t count, struct error *error) MUST_USE;
void page_pool_destroy(struct page_pool *pool);

/* Drops clean pages until this many are free. False if that is not enough. */
bool page_pool_make_room(struct page_pool *pool, uint32_t count);

/* The largest append for which room is sure to come, however much is on loan. */
size_t page_pools_largest_append(const struct page_pools *pools);

/* Drops everything, and begins again at the end of a file whose last partial block is given. */
void tail_reset(struct tail *tail, uint32_t end, const uint8_t *partial);

/* Small pages that an append of this size would need. */
uint32_t tail_pages_needed(const struct tail *tail, const struct page_pools *pools, size_t size);

/* Adds pages for a batch that is larger than `room`, from `start` to `end`. All or nothing. */
bool tail_extend(struct tail *tail, struct page_pools *pools, struct mark start,
		 struct mark end) MUST_USE;

/* Copies bytes in after tail_extend, or when they fit in `room`. */
void tail_write(struct tail *tail, const uint8_t *bytes, size_t size);

static inline struct page *tail_page(const struct tail *tail, uint32_t index)
{
	return tail->pages[(tail->head + index) & (tail->capacity - 1)];
}

/* Everything from here to the end is in memory, and everything before it is in the segment. */
static inline uint32_t tail_start(const struct tail *tail)
{
	return tail->count ? tail_page(tail, 0)->position : ALIGN_DOWN(tail->end, BLOCK_BYTES);
}

/* What is contiguous from a position at or after the start. */
struct piece tail_piece(const struct tail *tail, uint32_t position);
void tail_copy(const struct tail *tail, uint32_t position, size_t size, uint8_t *to);

/* Copies the partial block that ends at `end`, and returns its size. */
size_t tail_copy_partial(const struct tail *tail, uint32_t end, uint8_t *to);

/* A place in memory, at or a little before the offset. False if there is none. */
bool tail_find(const struct tail *tail, int64_t offset, struct mark *mark) MUST_USE;

/* Describes whole blocks from `written` up to `to`, or fewer. Returns the vectors used. */
unsigned tail_vectors(const struct tail *tail, uint32_t to, struct iovec *vectors, unsigned limit);
void tail_set_written(struct tail *tail, uint32_t position);

/* Gives back every page, unless a whole block is still to be written. */
bool tail_fold(struct tail *tail);

/* Puts a tail that has pages back among the holders. */
void tail_hold(struct tail *tail);
