#include "protocol/byte_vector.h"

#define SMALLEST_CAPACITY 224

bool byte_vector_grow(struct byte_vector *vector, size_t room)
{
	if (!vector->heap || room > SIZE_MAX / 2)
		return false;

	size_t needed = vector->size + room;
	size_t capacity = MAX(MAX(needed, SMALLEST_CAPACITY), 2 * vector->size);
	uint8_t *data = heap_allocate(vector->heap, capacity);
	if (!data)
		return false;
	if (vector->size)
		memcpy(data, vector->data, vector->size);
	if (vector->allocated)
		heap_free(vector->heap, vector->data);
	vector->data = data;
	vector->capacity = capacity;
	vector->allocated = true;
	return true;
}

bool byte_vector_append(struct byte_vector *vector, struct slice bytes)
{
	if (!bytes.size)
		return true;
	if (!byte_vector_reserve(vector, bytes.size))
		return false;
	memcpy(byte_vector_end(vector), bytes.data, bytes.size);
	vector->size += bytes.size;
	return true;
}

void byte_vector_release(struct byte_vector *vector)
{
	if (vector->allocated)
		heap_free(vector->heap, vector->data);
	*vector = (struct byte_vector){.heap = vector->heap};
}
