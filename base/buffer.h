/*
 * Pools of equal buffers, sized at start and used by one thread.
 *
 * A buffer has one *owner*, who got it from the pool, and any number of *loans*: read-only holds by
 * a reply, a send queue or a NIC. A loan may be split and returned on any thread. The buffer goes
 * back to its pool when the owner has put it and the last loan is returned. A pool lends only so
 * many buffers at once, so a slow borrower cannot take the room that the owner needs.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"

struct buffer {
	uint8_t *data;
	uint64_t io_address; /* of data[0]; 0 when a NIC cannot reach it */
	struct buffer_pool *pool;
	struct buffer *next; /* the owner's to use, until it puts the buffer */
	atomic_uint holds;   /* BUFFER_OWNED, plus one for each loan */
};

#define BUFFER_OWNED (1U << 31)

/* Bytes inside a buffer that is on loan. */
struct loan {
	struct buffer *buffer;
	const uint8_t *data;
	size_t size;
};

struct buffer_pool {
	struct buffer *free;
	uint32_t free_count;
	uint32_t count;
	uint32_t buffer_size;
	uint32_t lend_limit; /* half of count, unless the owner changes it */
	uint8_t *region;
	struct buffer *buffers;
	struct memory *memory;

	/* Written by borrowers' threads. */
	char padding[CACHE_LINE];
	_Atomic(struct buffer *) returned;
	atomic_uint lent;
	char end_padding[CACHE_LINE];
};

/* buffer_size is a power of two, at most MEMORY_ALIGNMENT. Borrows `memory` for the pool's life. */
int buffer_pool_init(struct buffer_pool *pool, struct memory *memory, uint32_t buffer_size,
		     uint32_t count, struct error *error) MUST_USE;
void buffer_pool_destroy(struct buffer_pool *pool);

/* These run on the pool's thread. */
uint32_t buffer_pool_available(struct buffer_pool *pool);
struct buffer *buffer_get(struct buffer_pool *pool); /* NULL when the pool is dry */
void buffer_put(struct buffer *buffer);

/* Starts a loan of a buffer that is owned. False at the pool's limit: copy the bytes instead. */
bool buffer_lend(struct buffer *buffer) MUST_USE;

/* While it is, bytes that were lent must not change. */
static inline bool buffer_on_loan(const struct buffer *buffer)
{
	/* Acquires the release in buffer_return. */
	return atomic_load_explicit(&buffer->holds, memory_order_acquire) & ~BUFFER_OWNED;
}

/* These run on any thread that holds a loan. Retaining makes one more. */
static inline void buffer_retain(struct buffer *buffer)
{
	atomic_fetch_add_explicit(&buffer->holds, 1, memory_order_relaxed);
}

void buffer_return(struct buffer *buffer);
