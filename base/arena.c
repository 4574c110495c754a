#include "base/arena.h"

/* With its headers, a block of this size fills a size class of the heap. */
#define SHARED_BLOCK_SIZE (4 * KIB - 32)

struct arena_block {
	struct arena_block *next;
	uint8_t data[];
};

void *arena_grow(struct arena *arena, size_t size)
{
	if (size > arena->allowance)
		return NULL;

	size_t block_size = MIN(MAX(size, SHARED_BLOCK_SIZE), arena->allowance);
	struct arena_block *block = heap_allocate(arena->heap, sizeof(*block) + block_size);
	if (!block)
		return NULL;
	arena->allowance -= block_size;
	block->next = arena->blocks;
	arena->blocks = block;

	if (block_size - size > arena->room) {
		arena->next = block->data + size;
		arena->room = block_size - size;
	}
	return block->data;
}

void arena_release(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		heap_free(arena->heap, block);
	}
	arena->room = 0;
}
