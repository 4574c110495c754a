#include "storage/store/block_cache.h"

#include <stdlib.h>

#define READS_AHEAD 12

struct cached_block {
	struct hash_link by_key;
	struct link unused;
	struct block_cache *cache;
	struct buffer *buffer;
	uint64_t segment_id;
	uint32_t position;
	uint32_t size;	/* asked for */
	int result;	/* of the read */
	unsigned users; /* tasks that wait for it */
	bool expected;	/* it was loaded on a hint */
	bool unclaimed;
	uint64_t awaited_until; /* in the cache's loads, since a consumer may never come back */
	struct open_file *file; /* while it loads */
	struct iovec vector;
	struct disk_op op;
};

int block_cache_init(struct block_cache *cache, struct memory *memory, uint32_t block_bytes,
		     uint32_t count, struct error *error)
{
	int result = buffer_pool_init(&cache->buffers, memory, block_bytes, count, error);

	if (result < 0)
		return result;
	cache->blocks = must_allocate(count, sizeof(*cache->blocks));
	list_init(&cache->unused);
	list_init(&cache->waiters);
	return 0;
}

void block_cache_destroy(struct block_cache *cache)
{
	hash_table_destroy(&cache->table);
	buffer_pool_destroy(&cache->buffers);
	free(cache->blocks);
}

static uint64_t hash_of(uint64_t segment_id, uint32_t position)
{
	const uint64_t key[] = {segment_id, position};

	return hash_bytes(key, sizeof(key));
}

static struct cached_block *find(const struct block_cache *cache, uint64_t segment_id,
				 uint32_t position)
{
	hash_table_for_each_match(link, &cache->table, hash_of(segment_id, position)) {
		struct cached_block *block = CONTAINER_OF(link, struct cached_block, by_key);

		if (block->segment_id == segment_id && block->position == position)
			return block;
	}
	return NULL;
}

static void set_unclaimed(struct cached_block *block, bool unclaimed)
{
	block->cache->unclaimed += unclaimed - block->unclaimed;
	block->unclaimed = unclaimed;
	block->awaited_until = block->cache->loads + 2 * (uint64_t)block->cache->buffers.count;
}

static void drop(struct cached_block *block)
{
	set_unclaimed(block, false);
	link_remove(&block->unused);
	hash_table_remove(&block->cache->table, &block->by_key);
	buffer_put(block->buffer);
}

/* A failure is not remembered, so the next reader tries the disk again. */
static void release_if_unused(struct cached_block *block)
{
	if (block->users || block->file)
		return;
	if (block->result < (int)block->size)
		drop(block);
	else
		list_append(&block->cache->unused, &block->unused);
}

static void read_expected(struct block_cache *cache);

static void loaded(struct disk_op *op, int result)
{
	struct cached_block *block = CONTAINER_OF(op, struct cached_block, op);
	struct block_cache *cache = block->cache;

	open_file_put(block->file);
	block->file = NULL;
	block->result = result;
	cache->loading--;
	cache->loading_expected -= block->expected;
	*cache->bytes_read += MAX(result, 0);
	release_if_unused(block);
	task_wake_all(&cache->waiters);
	read_expected(cache);
}

/* The oldest that would give its buffer back at once. An unclaimed one is the last resort. */
static struct cached_block *choose_victim(struct block_cache *cache)
{
	struct cached_block *last_resort = NULL;

	list_for_each(link, &cache->unused) {
		struct cached_block *block = CONTAINER_OF(link, struct cached_block, unused);

		if (buffer_on_loan(block->buffer))
			continue;
		if (!block->unclaimed || cache->loads >= block->awaited_until)
			return block;
		last_resort = block;
	}
	return last_resort;
}

static struct buffer *take_buffer(struct block_cache *cache)
{
	struct cached_block *victim =
		buffer_pool_available(&cache->buffers) == 0 ? choose_victim(cache) : NULL;

	if (victim)
		drop(victim);
	return buffer_get(&cache->buffers);
}

static struct cached_block *begin_loading(struct block_cache *cache,
					  const struct block_request *request, uint32_t position)
{
	struct buffer *buffer = take_buffer(cache);

	if (!buffer)
		return NULL;

	struct cached_block *block = &cache->blocks[buffer - cache->buffers.buffers];
	uint32_t size = MIN(cache->buffers.buffer_size, request->size - position);
	*block = (struct cached_block){
		.cache = cache,
		.buffer = buffer,
		.segment_id = request->segment_id,
		.position = position,
		.size = size,
		.file = request->file,
		.vector = {buffer->data, ALIGN_UP(size, BLOCK_BYTES)},
		.op = {loaded, DISK_READ, .file = request->file->file, .vector_count = 1,
		       .vectors = &block->vector, .position = position},
	};
	request->file->users++;
	cache->loading++;
	cache->loads++;
	hash_table_insert(&cache->table, &block->by_key, hash_of(block->segment_id, position));
	cache->disk->submit(cache->disk, &block->op);
	return block;
}

static unsigned loading_limit(const struct block_cache *cache)
{
	return MIN(READS_AHEAD, cache->buffers.count / 4);
}

static void read_ahead(struct block_cache *cache, const struct block_request *request)
{
	uint32_t block_bytes = cache->buffers.buffer_size;
	uint32_t position = ALIGN_DOWN(request->position, block_bytes);
	unsigned limit = loading_limit(cache);

	for (unsigned i = 0; i < limit && cache->loading < limit; i++) {
		position += block_bytes;
		if (position >= MIN(request->ahead_to, request->size))
			return;
		if (!find(cache, request->segment_id, position) &&
		    !begin_loading(cache, request, position))
			return;
	}
}

static bool may_hold_more(const struct block_cache *cache)
{
	return cache->unclaimed < cache->buffers.count / 2;
}

/* Starts on its first block that is missing. False if there is none, or no room. */
static bool load_expected(struct block_cache *cache, struct block_request *request)
{
	uint32_t end = MIN(request->ahead_to, request->size);

	while (request->position < end && find(cache, request->segment_id, request->position))
		request->position += cache->buffers.buffer_size;

	struct cached_block *block = request->position < end && may_hold_more(cache)
					     ? begin_loading(cache, request, request->position)
					     : NULL;

	if (!block)
		return false;
	request->position += cache->buffers.buffer_size; /* even if the read then fails */
	block->expected = true;
	cache->loading_expected++;
	set_unclaimed(block, true);
	return true;
}

/* One goes on however busy the disk is, so that no hint holds its file for long. */
static void read_expected(struct block_cache *cache)
{
	while (cache->expected_count &&
	       (cache->loading < loading_limit(cache) || !cache->loading_expected)) {
		struct block_request *request =
			&cache->expected[cache->turn++ % cache->expected_count];

		if (load_expected(cache, request))
			continue;
		open_file_put(request->file);
		*request = cache->expected[--cache->expected_count];
	}
}

void block_cache_expect(struct block_cache *cache, const struct block_request *request)
{
	uint32_t position = ALIGN_DOWN(request->position, cache->buffers.buffer_size);
	struct cached_block *begun = find(cache, request->segment_id, position);

	if (begun && may_hold_more(cache))
		set_unclaimed(begun, true);
	if (cache->expected_count == EXPECTED_READS_MAX)
		return;
	cache->expected[cache->expected_count] = *request;
	cache->expected[cache->expected_count++].position = position;
	request->file->users++;
	read_expected(cache);
}

/* NULL if it must wait for other tasks' blocks. */
static struct cached_block *find_or_load(struct block_cache *cache,
					 const struct block_request *request)
{
	uint32_t position = ALIGN_DOWN(request->position, cache->buffers.buffer_size);
	struct cached_block *block = find(cache, request->segment_id, position);

	if (block && position + block->size > request->position)
		return block;
	/* The segment has grown since this block was read. */
	if (block && !link_listed(&block->unused))
		return NULL;
	if (block)
		drop(block);
	return begin_loading(cache, request, position);
}

int block_cache_read(struct task *task, struct block_cache *cache,
		     const struct block_request *request, struct piece *piece)
{
	struct cached_block *block;

	while (!(block = find_or_load(cache, request)))
		task_wait_in(task, &cache->waiters);
	link_remove(&block->unused);
	set_unclaimed(block, false);
	block->users++;
	read_ahead(cache, request);
	while (block->file)
		task_wait_in(task, &cache->waiters);
	block->users--;

	size_t at = request->position - block->position;
	size_t size = MIN((size_t)MAX(block->result, 0), block->size);
	int result = block->result < 0 ? block->result : at < size ? 0 : -EBADMSG;

	/* Even if it is dropped now, its bytes stay until another read, but it cannot be lent. */
	*piece = (struct piece){size == block->size ? block->buffer : NULL,
				block->buffer->data + at, size - MIN(at, size)};
	release_if_unused(block);
	task_wake_all(&cache->waiters);
	return result;
}
