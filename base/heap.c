#include "base/heap.h"

#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/prefetch.h"

#define SMALLEST_BITS 5
#define LARGEST_SIZE (2 * GIB)

#ifdef MILLRACE_DEBUG
#define POOLING false /* so that the sanitizers see each block's true size and life */
#else
#define POOLING true
#endif

struct heap_block {
	struct heap_block *next;
	size_t size_class;
	_Alignas(16) uint8_t data[];
};

/* Four classes to each doubling, so rounding wastes under a fifth: 40, 48, 56, 64, 80, ... */
static size_t class_of(size_t size)
{
	size_t last = MAX(size - 1, (size_t)1 << SMALLEST_BITS);
	unsigned bits = 63 - (unsigned)__builtin_clzll(last);

	return (bits - SMALLEST_BITS) * 4 + (last >> (bits - 2) & 3);
}

static size_t size_of(size_t size_class)
{
	return (5 + size_class % 4) << (size_class / 4 + SMALLEST_BITS - 2);
}

void heap_init(struct heap *heap, size_t limit)
{
	*heap = (struct heap){.limit = limit};
}

static struct heap_block *take_pooled(struct heap *heap, size_t size_class)
{
	struct heap_block *block = heap->pools[size_class];

	if (block) {
		heap->pools[size_class] = block->next;
		heap->cached -= size_of(size_class);
	}
	return block;
}

/* Frees the largest pooled blocks first, until at most `kept` bytes are left. */
static void trim_to(struct heap *heap, size_t kept)
{
	for (size_t size_class = HEAP_CLASSES; heap->cached > kept && size_class-- > 0;)
		while (heap->cached > kept && heap->pools[size_class])
			free(take_pooled(heap, size_class));
}

void heap_trim(struct heap *heap)
{
	trim_to(heap, 0);
}

void *heap_allocate(struct heap *heap, size_t size)
{
	if (size > LARGEST_SIZE)
		return NULL;

	size_t size_class = class_of(sizeof(struct heap_block) + size);
	size_t rounded = size_of(size_class);
	struct heap_block *block = take_pooled(heap, size_class);

	if (unlikely(!block)) {
		if (rounded > heap_room(heap))
			return NULL;
		trim_to(heap, heap_room(heap) - rounded);
		block = malloc(POOLING ? rounded : sizeof(*block) + size);
		if (!block)
			return NULL;
		block->size_class = size_class;
	}
	heap->used += rounded;
	return block->data;
}

void *heap_allocate_zeroed(struct heap *heap, size_t size)
{
	void *memory = heap_allocate(heap, size);

	return memory ? memset(memory, 0, size) : NULL;
}

void heap_prefetch_next(const struct heap *heap, const void *memory)
{
	size_t size_class = CONTAINER_OF(memory, struct heap_block, data)->size_class;

	if (heap->pools[size_class])
		prefetch_to_write(heap->pools[size_class], size_of(size_class));
}

void heap_free(struct heap *heap, void *memory)
{
	if (!memory)
		return;

	struct heap_block *block = CONTAINER_OF(memory, struct heap_block, data);
	size_t rounded = size_of(block->size_class);

	ASSERT(heap->used >= rounded);
	heap->used -= rounded;
	if (!POOLING) {
		free(block);
		return;
	}
	block->next = heap->pools[block->size_class];
	heap->pools[block->size_class] = block;
	heap->cached += rounded;
}
