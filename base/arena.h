/* Memory that is all freed at once, such as a request's. It starts in space of the caller's. */
#pragma once

#include "base/heap.h"

struct arena {
	uint8_t *next;
	size_t room;
	size_t allowance; /* how much more it may take from the heap */
	struct heap *heap;
	struct arena_block *blocks;
};

/* `space` is 8-byte aligned, and may be NULL. `limit` bounds what is then taken from the heap. */
static inline void arena_init(struct arena *arena, struct heap *heap, size_t limit, void *space,
			      size_t space_size)
{
	*arena =
		(struct arena){.next = space, .room = space_size, .allowance = limit, .heap = heap};
}

void *arena_grow(struct arena *arena, size_t size);

/* Room for `count` items, 8-byte aligned and not zeroed. NULL only at a limit. */
static inline void *arena_allocate(struct arena *arena, size_t count, size_t item_size)
{
	size_t size;

	if (unlikely(__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2))
		return NULL;
	size = ALIGN_UP(MAX(size, 1), 8);
	if (unlikely(size > arena->room))
		return arena_grow(arena, size);

	void *memory = arena->next;
	arena->next += size;
	arena->room -= size;
	return memory;
}

/* Frees everything. Initialise it again before further use. */
void arena_release(struct arena *arena);
