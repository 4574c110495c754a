/* A contiguous run of bytes that grows. It may start in space of the caller's. */
#pragma once

#include "base/bytes.h"
#include "base/heap.h"

struct byte_vector {
	uint8_t *data;
	size_t size;
	size_t capacity;
	struct heap *heap; /* NULL if it may not grow */
	bool allocated;	   /* data is the heap's */
};

static inline size_t byte_vector_room(const struct byte_vector *vector)
{
	return vector->capacity - vector->size;
}

static inline uint8_t *byte_vector_end(const struct byte_vector *vector)
{
	return vector->data + vector->size;
}

bool byte_vector_grow(struct byte_vector *vector, size_t room) MUST_USE;

/* Makes room for this many more bytes, which may move the data. False at the heap's limit. */
MUST_USE static inline bool byte_vector_reserve(struct byte_vector *vector, size_t room)
{
	return likely(room <= byte_vector_room(vector)) || byte_vector_grow(vector, room);
}

bool byte_vector_append(struct byte_vector *vector, struct slice bytes) MUST_USE;

/* Leaves it empty, and ready to grow again. */
void byte_vector_release(struct byte_vector *vector);
