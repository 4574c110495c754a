/*
 * Bytes that wait to be sent or delivered: copies in pooled chunks, and loans of other buffers.
 * An empty queue holds no memory, and a zeroed one is empty. Queued bytes never move.
 */
#pragma once

#include "base/buffer.h"

struct span {
	struct span *next;
	struct buffer *buffer;
	const uint8_t *data;
	uint32_t size;
	bool lent; /* a loan; otherwise a chunk that the queue owns */
};

/* What the queues of one thread draw on. */
struct span_pool {
	struct buffer_pool chunks;
	struct span *spans, *free;
	uint32_t count, fresh, used;
};

struct byte_queue {
	struct span *first, *last;
	size_t size;
};

/* There are two spans for each chunk, so loans take a share of the pool as well. */
int span_pool_init(struct span_pool *pool, struct memory *memory, uint32_t chunk_size,
		   uint32_t chunk_count, struct error *error) MUST_USE;
void span_pool_destroy(struct span_pool *pool);

/* Copies as much as the pool has room for, and returns how much. */
size_t byte_queue_append(struct byte_queue *queue, struct span_pool *pool, const void *bytes,
			 size_t size);

/* Retains the buffer. False when the pool has no span. */
bool byte_queue_append_loan(struct byte_queue *queue, struct span_pool *pool,
			    const struct loan *loan) MUST_USE;

/* Drops bytes from the front. */
void byte_queue_consume(struct byte_queue *queue, struct span_pool *pool, size_t size);

static inline void byte_queue_clear(struct byte_queue *queue, struct span_pool *pool)
{
	byte_queue_consume(queue, pool, queue->size);
}
