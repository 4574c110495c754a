/* gzip by zlib, which is also what Java reads with, so a stream accepted here can be consumed. */
#define ZLIB_CONST
#include <zlib.h>

#include "protocol/compression/format.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16) /* the 16 asks for gzip's header and trailer */
#define MEMORY_LEVEL 8

struct gzip {
	z_stream zlib;
	int level;
};

static void *allocate(void *heap, unsigned count, unsigned size)
{
	return heap_allocate(heap, (size_t)count * size);
}

static void release(void *heap, void *memory)
{
	heap_free(heap, memory);
}

static struct gzip *new_context(struct heap *heap, int level)
{
	struct gzip *gzip = heap_allocate(heap, sizeof(*gzip));

	if (gzip)
		*gzip = (struct gzip){{.zalloc = allocate, .zfree = release, .opaque = heap},
				      level};
	return gzip;
}

static void free_decompressor(struct heap *heap, void *context)
{
	inflateEnd(&((struct gzip *)context)->zlib);
	heap_free(heap, context);
}

static void free_compressor(struct heap *heap, void *context)
{
	deflateEnd(&((struct gzip *)context)->zlib);
	heap_free(heap, context);
}

/* Runs inflate or deflate once, over what there is of both buffers. */
static int run(int (*work)(z_stream *, int), struct gzip *gzip, int flush, struct slice *input,
	       struct byte_vector *output, size_t room)
{
	z_stream *zlib = &gzip->zlib;

	if (!byte_vector_reserve(output, room))
		return Z_MEM_ERROR;

	uInt offered = (uInt)MIN(input->size, GIB);
	zlib->next_in = input->data;
	zlib->avail_in = offered;
	zlib->next_out = byte_vector_end(output);
	zlib->avail_out = (uInt)room;

	int status = work(zlib, flush);
	take_front(input, offered - zlib->avail_in);
	output->size += room - zlib->avail_out;
	return status;
}

static bool begin_member(struct decompressor *stream)
{
	struct gzip *gzip = stream->context;

	if (gzip)
		return inflateReset(&gzip->zlib) == Z_OK;
	gzip = new_context(stream->codecs->heap, 0);
	if (gzip && inflateInit2(&gzip->zlib, GZIP_WINDOW_BITS) == Z_OK)
		stream->context = gzip;
	else
		heap_free(stream->codecs->heap, gzip);
	return stream->context;
}

static int gzip_decompress(struct decompressor *stream, struct byte_vector *output)
{
	if (!stream->started && !begin_member(stream))
		return -ENOMEM;
	stream->started = true;

	switch (run(inflate, stream->context, Z_NO_FLUSH, &stream->input, output, STEP_SIZE)) {
	case Z_OK:
		return 0;
	case Z_STREAM_END:
		/* Like Java: another member may follow, and anything else is ignored. */
		stream->started = false;
		stream->finished = !starts_with(stream->input, SLICE("\x1f\x8b\x08"));
		return 0;
	case Z_MEM_ERROR:
		return -ENOMEM;
	default:
		return -EBADMSG;
	}
}

static bool begin_compressing(struct compressor *stream)
{
	struct heap *heap = stream->codecs->heap;
	struct gzip *gzip = stream->context;
	int level =
		stream->level > 0 ? MIN(stream->level, Z_BEST_COMPRESSION) : Z_DEFAULT_COMPRESSION;

	if (gzip && gzip->level == level)
		return deflateReset(&gzip->zlib) == Z_OK;
	if (gzip)
		free_compressor(heap, gzip);
	stream->context = NULL;

	gzip = new_context(heap, level);
	if (gzip && deflateInit2(&gzip->zlib, level, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
				 Z_DEFAULT_STRATEGY) == Z_OK)
		stream->context = gzip;
	else
		heap_free(heap, gzip);
	return stream->context;
}

static int gzip_compress(struct compressor *stream, struct slice input, bool last,
			 struct byte_vector *output)
{
	int status = Z_OK;

	if (!stream->started && !begin_compressing(stream))
		return -ENOMEM;
	while (status == Z_OK && (input.size || last))
		status = run(deflate, stream->context, last ? Z_FINISH : Z_NO_FLUSH, &input, output,
			     compressor_room(output));
	return status == Z_OK || status == Z_STREAM_END ? 0 : -ENOMEM;
}

const struct format gzip_format = {
	.decompress = gzip_decompress,
	.compress = gzip_compress,
	.free_decompressor = free_decompressor,
	.free_compressor = free_compressor,
};
