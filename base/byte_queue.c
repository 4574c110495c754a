#include "base/byte_queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/check.h"

int span_pool_init(struct span_pool *pool, struct memory *memory, uint32_t chunk_size,
		   uint32_t chunk_count, struct error *error)
{
	*pool = (struct span_pool){.count = 2 * chunk_count};

	int result = buffer_pool_init(&pool->chunks, memory, chunk_size, chunk_count, error);
	if (result == 0)
		pool->spans = must_allocate(pool->count, sizeof(*pool->spans));
	return result;
}

void span_pool_destroy(struct span_pool *pool)
{
	buffer_pool_destroy(&pool->chunks);
	free(pool->spans);
}

static void push(struct byte_queue *queue, struct span_pool *pool, struct span value)
{
	struct span *span = pool->free;

	if (span)
		pool->free = span->next;
	else
		span = &pool->spans[pool->fresh++];
	pool->used++;

	*span = value;
	if (queue->last)
		queue->last->next = span;
	else
		queue->first = span;
	queue->last = span;
}

/* How many bytes fit after the last span, starting a chunk if none do. */
static size_t make_room(struct byte_queue *queue, struct span_pool *pool)
{
	const struct span *last = queue->last;

	if (last && !last->lent) {
		size_t filled = (size_t)(last->data - last->buffer->data) + last->size;

		if (filled < pool->chunks.buffer_size)
			return pool->chunks.buffer_size - filled;
	}
	struct buffer *chunk = pool->used < pool->count ? buffer_get(&pool->chunks) : NULL;
	if (!chunk)
		return 0;
	push(queue, pool, (struct span){.buffer = chunk, .data = chunk->data});
	return pool->chunks.buffer_size;
}

size_t byte_queue_append(struct byte_queue *queue, struct span_pool *pool, const void *bytes,
			 size_t size)
{
	size_t copied = 0;

	for (size_t room; copied < size && (room = make_room(queue, pool));) {
		struct span *last = queue->last;
		size_t part = MIN(room, size - copied);

		memcpy((uint8_t *)last->data + last->size, (const uint8_t *)bytes + copied, part);
		last->size += (uint32_t)part;
		copied += part;
	}
	queue->size += copied;
	return copied;
}

bool byte_queue_append_loan(struct byte_queue *queue, struct span_pool *pool,
			    const struct loan *loan)
{
	struct span *last = queue->last;

	if (loan->size == 0)
		return true;
	if (last && last->lent && last->buffer == loan->buffer &&
	    last->data + last->size == loan->data) {
		last->size += (uint32_t)loan->size;
	} else {
		if (pool->used == pool->count)
			return false;
		buffer_retain(loan->buffer);
		push(queue, pool,
		     (struct span){NULL, loan->buffer, loan->data, (uint32_t)loan->size, true});
	}
	queue->size += loan->size;
	return true;
}

static void drop_first(struct byte_queue *queue, struct span_pool *pool)
{
	struct span *span = queue->first;

	queue->first = span->next;
	if (!queue->first)
		queue->last = NULL;
	if (span->lent)
		buffer_return(span->buffer);
	else
		buffer_put(span->buffer);
	span->next = pool->free;
	pool->free = span;
	pool->used--;
}

void byte_queue_consume(struct byte_queue *queue, struct span_pool *pool, size_t size)
{
	ASSERT(size <= queue->size);
	queue->size -= size;
	while (size > 0) {
		struct span *span = queue->first;

		ASSERT(span);
		if (size < span->size) {
			span->data += size;
			span->size -= (uint32_t)size;
			return;
		}
		size -= span->size;
		drop_first(queue, pool);
	}
}
