#include "storage/store/tail.h"

#include <stdlib.h>

#include "base/check.h"

int page_pool_init(struct page_pool *pool, struct memory *memory, uint32_t page_bytes,
		   uint32_t count, struct error *error)
{
	int result = buffer_pool_init(&pool->buffers, memory, page_bytes, count, error);

	if (result < 0)
		return result;
	pool->buffers.lend_limit = count / 4;
	pool->pages = must_allocate(count, sizeof(*pool->pages));
	list_init(&pool->clean);
	list_init(&pool->holders);
	return 0;
}

void page_pool_destroy(struct page_pool *pool)
{
	buffer_pool_destroy(&pool->buffers);
	free(pool->pages);
}

size_t page_pools_largest_append(const struct page_pools *pools)
{
	const struct buffer_pool *small = &pools->small.buffers;

	return (size_t)(small->count - small->lend_limit - 2) * small->buffer_size;
}

static void drop_first_page(struct tail *tail)
{
	struct page *page = tail_page(tail, 0);

	if (tail->clean_count)
		tail->clean_count--;
	else
		page->pool->busy--;
	link_remove(&page->clean);
	buffer_put(page->buffer);
	tail->head++;
	if (--tail->count == 0) {
		tail->room = 0;
		link_remove(&tail->holding);
	}
}

bool page_pool_make_room(struct page_pool *pool, uint32_t count)
{
	while (buffer_pool_available(&pool->buffers) < count) {
		struct link *oldest = list_first(&pool->clean);

		if (!oldest)
			return false;
		/* That may first take a page of the other size, to keep the tail in one run. */
		drop_first_page(CONTAINER_OF(oldest, struct page, clean)->tail);
	}
	return true;
}

void tail_reset(struct tail *tail, uint32_t end, const uint8_t *partial)
{
	size_t size = end % BLOCK_BYTES;
	uint8_t *kept = size ? memcpy(must_allocate(size, 1), partial, size) : NULL;

	while (tail->count)
		drop_first_page(tail);
	free(tail->pages);
	free(tail->partial);
	*tail = (struct tail){.end = end, .written = end - size, .partial = kept};
}

static size_t bytes_needed(const struct tail *tail, size_t size)
{
	return tail->count ? size - tail->room : size + tail->end % BLOCK_BYTES;
}

uint32_t tail_pages_needed(const struct tail *tail, const struct page_pools *pools, size_t size)
{
	return howmany(bytes_needed(tail, size), pools->small.buffers.buffer_size);
}

static void grow_ring(struct tail *tail)
{
	uint32_t capacity = MAX(2 * tail->capacity, 4);
	struct page **pages = must_allocate(capacity, sizeof(*pages));

	for (uint32_t i = 0; i < tail->count; i++)
		pages[i] = tail_page(tail, i);
	free(tail->pages);
	tail->pages = pages;
	tail->capacity = capacity;
	tail->head = 0;
}

void tail_hold(struct tail *tail)
{
	if (tail->count && !link_listed(&tail->holding))
		list_append(&tail_page(tail, tail->count - 1)->pool->holders, &tail->holding);
}

static void unfold(struct tail *tail, struct page *page)
{
	size_t size = tail->end - page->position;

	if (size)
		memcpy(page->data, tail->partial, size);
	free(tail->partial);
	tail->partial = NULL;
	tail->next = page->data + size;
	tail->room = page->capacity - size;
}

static void add_page(struct tail *tail, struct page_pool *pool, struct mark start, struct mark end)
{
	const struct page *last = tail->count ? tail_page(tail, tail->count - 1) : NULL;
	struct buffer *buffer = buffer_get(&pool->buffers);
	struct page *page = &pool->pages[buffer - pool->buffers.buffers];
	uint32_t position = last ? last->position + last->capacity : tail_start(tail);

	*page = (struct page){
		.data = buffer->data,
		.position = position,
		.capacity = pool->buffers.buffer_size,
		.first = position <= start.position ? start : end,
		.buffer = buffer,
		.pool = pool,
		.tail = tail,
	};
	pool->busy++;
	if (!last)
		unfold(tail, page);
	else if (last->pool != pool)
		link_remove(&tail->holding);
	if (tail->count == tail->capacity)
		grow_ring(tail);
	tail->pages[(tail->head + tail->count++) & (tail->capacity - 1)] = page;
	tail_hold(tail);
}

bool tail_extend(struct tail *tail, struct page_pools *pools, struct mark start, struct mark end)
{
	size_t size = end.position - start.position;
	size_t needed = bytes_needed(tail, size);
	size_t large_bytes = pools->large.buffers.buffer_size;
	uint32_t large = size >= large_bytes / 4 ? howmany(needed, large_bytes) : 0;

	if (large && !page_pool_make_room(&pools->large, large))
		large = pools->large.buffers.free_count;
	needed -= MIN(needed, large * large_bytes);

	uint32_t small = howmany(needed, pools->small.buffers.buffer_size);
	if (!page_pool_make_room(&pools->small, small))
		return false;
	for (uint32_t i = 0; i < large + small; i++)
		add_page(tail, i < large ? &pools->large : &pools->small, start, end);
	return true;
}

/* The index of the page that holds a position. */
static uint32_t page_at(const struct tail *tail, uint32_t position)
{
	uint32_t low = 0;

	for (uint32_t high = tail->count - 1, middle = high; low < high;
	     middle = low + (high - low + 1) / 2) {
		if (tail_page(tail, middle)->position <= position)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

void tail_write(struct tail *tail, const uint8_t *bytes, size_t size)
{
	while (size) {
		if (tail->room == 0) {
			const struct page *page = tail_page(tail, page_at(tail, tail->end));

			tail->next = page->data;
			tail->room = page->capacity;
		}

		size_t part = MIN(size, tail->room);
		memcpy(tail->next, bytes, part);
		tail->next += part;
		tail->room -= part;
		tail->end += part;
		bytes += part;
		size -= part;
	}
}

struct piece tail_piece(const struct tail *tail, uint32_t position)
{
	DEBUG_ASSERT(position >= tail_start(tail) && position < tail->end);
	if (tail->count == 0)
		return (struct piece){NULL, tail->partial + position % BLOCK_BYTES,
				      tail->end - position};

	const struct page *page = tail_page(tail, page_at(tail, position));
	return (struct piece){page->buffer, page->data + (position - page->position),
			      MIN(page->position + page->capacity, tail->end) - position};
}

void tail_copy(const struct tail *tail, uint32_t position, size_t size, uint8_t *to)
{
	for (size_t done = 0, part; done < size; done += part) {
		struct piece piece = tail_piece(tail, position + done);

		part = MIN(piece.size, size - done);
		memcpy(to + done, piece.data, part);
	}
}

size_t tail_copy_partial(const struct tail *tail, uint32_t end, uint8_t *to)
{
	size_t size = end % BLOCK_BYTES;

	tail_copy(tail, end - size, size, to);
	return size;
}

bool tail_find(const struct tail *tail, int64_t offset, struct mark *mark)
{
	uint32_t low = 0;

	for (uint32_t high = tail->count, middle = high - 1; low < high;
	     middle = low + (high - low) / 2) {
		if (tail_page(tail, middle)->first.offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		*mark = tail_page(tail, low - 1)->first;
	return low > 0;
}

unsigned tail_vectors(const struct tail *tail, uint32_t to, struct iovec *vectors, unsigned limit)
{
	uint32_t position = tail->written;
	unsigned count = 0;

	for (uint32_t index = tail->clean_count; position < to && count < limit; index++) {
		const struct page *page = tail_page(tail, index);
		uint8_t *data = page->data + (position - page->position);
		size_t size = MIN(page->position + page->capacity, to) - position;
		struct iovec *last = count ? &vectors[count - 1] : NULL;

		if (last && (uint8_t *)last->iov_base + last->iov_len == data)
			last->iov_len += size;
		else
			vectors[count++] = (struct iovec){data, size};
		position += size;
	}
	return count;
}

void tail_set_written(struct tail *tail, uint32_t position)
{
	tail->written = position;
	for (; tail->clean_count < tail->count; tail->clean_count++) {
		struct page *page = tail_page(tail, tail->clean_count);

		if (page->position + page->capacity > position)
			break;
		page->pool->busy--;
		list_append(&page->pool->clean, &page->clean);
	}
}

bool tail_fold(struct tail *tail)
{
	uint8_t partial[BLOCK_BYTES];

	if (tail->written < ALIGN_DOWN(tail->end, BLOCK_BYTES))
		return false;
	tail_copy_partial(tail, tail->end, partial);
	tail_reset(tail, tail->end, partial);
	return true;
}
