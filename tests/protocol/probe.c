/*
 * Lets the Python tests run the protocol code on bytes from standard input, without a broker.
 *
 *   echo KEY VERSION request|response
 *	Decodes messages until the input ends, and encodes each again.
 *   validate VERSION NOW MAX_BYTES SEGMENT_BYTES COMPACTED APPEND_TIME CODEC BEFORE_MS AFTER_MS
 *	Prints a line with the error code and the index of each bad record, then the accepted batch.
 */
#include <stdio.h>
#include <stdlib.h>

#include "protocol/api.h"
#include "protocol/batch_validate.h"
#include "protocol/byte_vector.h"

#define HEAP_LIMIT (256 * MIB)

static int64_t number(const char *text)
{
	return strtoll(text, NULL, 10);
}

static void print_bytes(struct slice bytes)
{
	ASSERT(!bytes.size || fwrite(bytes.data, bytes.size, 1, stdout) == 1);
}

static int echo(char **arguments, struct slice input, struct arena *arena)
{
	const struct api_codec *codec = &api_codecs[number(arguments[0])];
	const struct message_type *type =
		strcmp(arguments[2], "request") == 0 ? codec->request : codec->response;
	int16_t version = (int16_t)number(arguments[1]);
	struct reader reader = reader_of(input, arena);
	void *message = arena_allocate(arena, 1, type->struct_size);

	while (reader_left(&reader) && type->decode(message, &reader, version)) {
		size_t size = type->size(message, version);
		struct writer writer = writer_of(arena_allocate(arena, 1, size), size);

		type->encode(message, &writer, version);
		print_bytes((struct slice){writer.start, size});
	}
	return reader_ok(&reader) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int validate(char **arguments, struct slice input, struct arena *arena)
{
	struct codecs codecs;
	struct batch_verdict verdict;
	struct batch_origin origin = {(int16_t)number(arguments[0]), number(arguments[1]), &codecs,
				      arena};
	struct batch_rules rules = {
		.max_message_bytes = (int32_t)number(arguments[2]),
		.segment_bytes = number(arguments[3]),
		.compacted = number(arguments[4]),
		.log_append_time = number(arguments[5]),
		.codec = (enum codec)number(arguments[6]),
		.timestamp_before_max_ms = number(arguments[7]),
		.timestamp_after_max_ms = number(arguments[8]),
	};

	codecs_init(&codecs, arena->heap);
	printf("%d", batch_validate(input, &rules, &origin, &verdict));
	for (int32_t i = 0; i < verdict.record_error_count; i++)
		printf(" %d", verdict.record_errors[i].index);
	printf("\n");
	print_bytes(verdict.batch);
	heap_free(arena->heap, verdict.copy);
	codecs_trim(&codecs);
	return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
	struct heap heap;
	struct arena arena;
	struct byte_vector input = {.heap = &heap};
	int status = EXIT_FAILURE;

	heap_init(&heap, HEAP_LIMIT);
	arena_init(&arena, &heap, HEAP_LIMIT, NULL, 0);
	while (!feof(stdin) && !ferror(stdin) && byte_vector_reserve(&input, MIB))
		input.size += fread(byte_vector_end(&input), 1, MIB, stdin);

	if (count == 5 && strcmp(arguments[1], "echo") == 0)
		status = echo(arguments + 2, (struct slice){input.data, input.size}, &arena);
	else if (count == 11 && strcmp(arguments[1], "validate") == 0)
		status = validate(arguments + 2, (struct slice){input.data, input.size}, &arena);

	byte_vector_release(&input);
	arena_release(&arena);
	heap_trim(&heap);
	return status;
}
