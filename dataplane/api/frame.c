#include "dataplane/api/frame.h"

#include <stdlib.h>

#define GROWTH 4

/* A quarter of the heap is kept for frames up to this size, so large ones cannot hold them up. */
#define SMALL_FRAME (64 * KIB)

static void free_data(struct frame *frame)
{
	if (frame->overdrawn) {
		free(frame->data);
		frame->allowance->overdrawn = false;
	} else if (frame->data) {
		heap_free(&frame->allowance->frames, frame->data);
	}
}

static uint8_t *allocate_in_heap(const struct frame *frame, struct heap *heap, size_t capacity)
{
	if (frame->size > SMALL_FRAME && heap_room(heap) < capacity + heap->limit / 4)
		return NULL;
	return heap_allocate(heap, capacity);
}

static bool grow(struct frame *frame, size_t capacity)
{
	uint8_t *data = allocate_in_heap(frame, &frame->allowance->frames, capacity);
	bool overdrawn = !data;

	if (overdrawn && (frame->overdrawn || !frame->allowance->overdrawn))
		data = malloc(capacity);
	if (!data)
		return false;
	if (frame->data)
		memcpy(data, frame->data, frame->filled);
	free_data(frame);
	frame->data = data;
	frame->capacity = (uint32_t)capacity;
	frame->overdrawn = overdrawn;
	frame->allowance->overdrawn |= overdrawn;
	return true;
}

size_t frame_fill(struct frame *frame, struct slice bytes, size_t trusted_bytes)
{
	size_t taken = MIN(bytes.size, frame->size - frame->filled);
	size_t needed = frame->filled + taken;

	if (needed > frame->capacity &&
	    !grow(frame, MIN(frame->size, MAX(needed * GROWTH, trusted_bytes))))
		return 0;
	memcpy(frame->data + frame->filled, bytes.data, taken);
	frame->filled = (uint32_t)needed;
	return taken;
}

void frame_release(struct frame *frame)
{
	free_data(frame);
	*frame = (struct frame){0};
}
