/*
 * A bounded heap for one thread. Freed blocks wait in a pool for each size class, so a steady load
 * never reaches the C library. An allocation fails, and nothing else happens, at the limit.
 */
#pragma once

#include "base/common.h"

#define HEAP_CLASSES 112

struct heap {
	size_t limit;
	size_t used;   /* in blocks handed out, after rounding */
	size_t cached; /* in the pools; used + cached stays within the limit */
	struct heap_block *pools[HEAP_CLASSES];
};

void heap_init(struct heap *heap, size_t limit);

/* Gives the pooled blocks back to the C library. With every block freed, this ends the heap. */
void heap_trim(struct heap *heap);

/* 16-byte aligned, and at most 2 GiB. NULL at the limit. */
void *heap_allocate(struct heap *heap, size_t size) __attribute__((malloc));
void *heap_allocate_zeroed(struct heap *heap, size_t size) __attribute__((malloc));

/* Warms the block that the next allocation of this one's size will get. */
void heap_prefetch_next(const struct heap *heap, const void *memory);

/* Accepts NULL. */
void heap_free(struct heap *heap, void *memory);

static inline size_t heap_room(const struct heap *heap)
{
	return heap->limit - heap->used;
}
