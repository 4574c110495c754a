/*
 * What each compression format provides to stream.c. A format makes its context when a stream has
 * none, and resets one that an earlier stream may have left in any state.
 */
#pragma once

#include <errno.h>

#include "protocol/compression/stream.h"

/* The room made for each step of a format that can stop anywhere. */
#define STEP_SIZE (60 * KIB)

struct format {
	/* Consumes input or produces output, or else finishes or fails. */
	int (*decompress)(struct decompressor *stream, struct byte_vector *output);
	/* Gets at most COMPRESSOR_BLOCK_SIZE bytes. */
	int (*compress)(struct compressor *stream, struct slice input, bool last,
			struct byte_vector *output);
	/* NULL if the format makes no such context. */
	void (*free_decompressor)(struct heap *heap, void *context);
	void (*free_compressor)(struct heap *heap, void *context);
};

extern const struct format gzip_format, snappy_format, lz4_format, zstd_format;
extern const struct format *const formats[CODEC_COUNT];

/* Takes up to `size` bytes off the front. */
static inline struct slice take_front(struct slice *bytes, size_t size)
{
	struct slice front = {bytes->data, MIN(size, bytes->size)};

	if (front.size)
		*bytes = (struct slice){front.data + front.size, bytes->size - front.size};
	return front;
}

static inline bool starts_with(struct slice bytes, struct slice prefix)
{
	return slice_equal(take_front(&bytes, prefix.size), prefix);
}

/* The most that the stream may produce in one piece. */
static inline size_t decompressor_piece_limit(const struct decompressor *stream)
{
	return MIN(stream->allowance, stream->codecs->piece_limit);
}

/* The room to offer a compressor that can stop anywhere. The output grows only when nearly full. */
static inline size_t compressor_room(const struct byte_vector *output)
{
	size_t room = byte_vector_room(output);

	return room >= 64 ? MIN(room, GIB) : 4 * KIB;
}
