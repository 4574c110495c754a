#include "base/buffer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/check.h"

static void push_free(struct buffer_pool *pool, struct buffer *buffer)
{
	buffer->next = pool->free;
	pool->free = buffer;
	pool->free_count++;
}

int buffer_pool_init(struct buffer_pool *pool, struct memory *memory, uint32_t buffer_size,
		     uint32_t count, struct error *error)
{
	size_t size = (size_t)buffer_size * count;

	ASSERT(powerof2(buffer_size) && buffer_size <= MEMORY_ALIGNMENT && size > 0);
	*pool = (struct buffer_pool){
		.count = count,
		.buffer_size = buffer_size,
		.lend_limit = count / 2,
		.memory = memory,
		.region = memory->reserve(memory, size),
	};
	if (!pool->region)
		return error_set(error, -ENOMEM, "cannot reserve %zu MiB for buffers",
				 howmany(size, MIB));

	/* The free list is a stack, so a light load touches only the start of the region. */
	pool->buffers = must_allocate(count, sizeof(*pool->buffers));
	for (uint32_t i = count; i-- > 0;) {
		struct buffer *buffer = &pool->buffers[i];

		buffer->data = pool->region + (size_t)i * buffer_size;
		buffer->pool = pool;
		if (memory->io_address)
			buffer->io_address = memory->io_address(memory, buffer->data);
		push_free(pool, buffer);
	}
	return 0;
}

void buffer_pool_destroy(struct buffer_pool *pool)
{
	if (pool->region)
		pool->memory->release(pool->memory, pool->region,
				      (size_t)pool->buffer_size * pool->count);
	free(pool->buffers);
	*pool = (struct buffer_pool){0};
}

uint32_t buffer_pool_available(struct buffer_pool *pool)
{
	if (!atomic_load_explicit(&pool->returned, memory_order_relaxed))
		return pool->free_count;

	/* Acquires the release in buffer_return. */
	struct buffer *buffer =
		atomic_exchange_explicit(&pool->returned, NULL, memory_order_acquire);
	while (buffer) {
		struct buffer *next = buffer->next;

		push_free(pool, buffer);
		buffer = next;
	}
	return pool->free_count;
}

struct buffer *buffer_get(struct buffer_pool *pool)
{
	if (buffer_pool_available(pool) == 0)
		return NULL;

	struct buffer *buffer = pool->free;
	pool->free = buffer->next;
	pool->free_count--;
	buffer->next = NULL;
	atomic_store_explicit(&buffer->holds, BUFFER_OWNED, memory_order_relaxed);
	return buffer;
}

void buffer_put(struct buffer *buffer)
{
	/* With no loan out nobody else can make one, so the common case needs no locked step. */
	unsigned holds = atomic_load_explicit(&buffer->holds, memory_order_acquire);

	ASSERT(holds & BUFFER_OWNED);
	if (holds == BUFFER_OWNED)
		atomic_store_explicit(&buffer->holds, 0, memory_order_relaxed);
	else
		holds = atomic_fetch_sub_explicit(&buffer->holds, BUFFER_OWNED,
						  memory_order_acq_rel);
	if (holds == BUFFER_OWNED)
		push_free(buffer->pool, buffer);
}

bool buffer_lend(struct buffer *buffer)
{
	struct buffer_pool *pool = buffer->pool;

	if (!buffer_on_loan(buffer) &&
	    atomic_load_explicit(&pool->lent, memory_order_relaxed) >= pool->lend_limit)
		return false;
	if (atomic_fetch_add_explicit(&buffer->holds, 1, memory_order_relaxed) == BUFFER_OWNED)
		atomic_fetch_add_explicit(&pool->lent, 1, memory_order_relaxed);
	return true;
}

void buffer_return(struct buffer *buffer)
{
	struct buffer_pool *pool = buffer->pool;
	/* Releases our reads to buffer_put and buffer_on_loan, and acquires buffer_put's writes. */
	unsigned holds = atomic_fetch_sub_explicit(&buffer->holds, 1, memory_order_acq_rel);

	ASSERT(holds & ~BUFFER_OWNED);
	if ((holds & ~BUFFER_OWNED) == 1)
		atomic_fetch_sub_explicit(&pool->lent, 1, memory_order_relaxed);
	if (holds != 1)
		return;

	struct buffer *top = atomic_load_explicit(&pool->returned, memory_order_relaxed);
	do
		buffer->next = top;
	while (!atomic_compare_exchange_weak_explicit(&pool->returned, &top, buffer,
						      memory_order_release, memory_order_relaxed));
}
