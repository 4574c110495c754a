/*
 * A request header and any API's message. The top bit of the correlation id picks the response's
 * codec instead. Whatever decodes must encode to its stated size, and then to a fixed point.
 */
#include "protocol/header.h"

#define ARENA_LIMIT (4 * MIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct slice encode(const struct message_type *type, const void *message, int16_t version,
			   struct arena *arena)
{
	size_t size = type->size(message, version);
	void *space = arena_allocate(arena, 1, size);

	ASSERT(space);

	struct writer writer = writer_of(space, size);
	type->encode(message, &writer, version);
	ASSERT(writer.next == writer.end);
	return writer_bytes(&writer);
}

static void exercise(const struct message_type *type, int16_t version, struct reader *reader,
		     struct arena *spare)
{
	void *message = arena_allocate(spare, 1, type->struct_size);
	size_t size = reader_left(reader);

	if (!type->decode(message, reader, version))
		return;

	struct slice first = encode(type, message, version, spare);
	struct reader again = reader_of(first, spare);
	ASSERT(first.size <= size);
	ASSERT(type->decode(message, &again, version) && !reader_left(&again));
	ASSERT(slice_equal(encode(type, message, version, spare), first));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct heap heap;
	struct arena arena, spare;
	struct request_header header;
	struct reader reader = reader_of((struct slice){data, size}, &arena);

	heap_init(&heap, GIB);
	arena_init(&arena, &heap, ARENA_LIMIT, NULL, 0);
	arena_init(&spare, &heap, GIB, NULL, 0);
	if (request_header_decode(&header, &reader) && api_find(header.api_key)) {
		const struct api_codec *codec = &api_codecs[header.api_key];

		exercise(header.correlation_id < 0 ? codec->response : codec->request,
			 header.api_version, &reader, &spare);
	}
	arena_release(&arena);
	arena_release(&spare);
	heap_trim(&heap);
	return 0;
}
