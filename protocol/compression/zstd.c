/*
 * Zstandard. Java's frames do not give their content's size, so they are streamed.
 *
 * Streaming costs the window that a frame declares, however little it holds, and Java's highest
 * levels declare 128 MiB. Such a frame is decompressed in one piece, which needs no window.
 */
#define ZSTD_STATIC_LINKING_ONLY /* for custom allocators and frame headers */
#include <zstd.h>
#include <zstd_errors.h>

#include "protocol/compression/format.h"

#define STREAMED_WINDOW_LIMIT (8 * MIB)
#define WINDOW_LIMIT (128 * MIB) /* what consumers' decoders accept */
/* Sizes the compressor's tables and window: without it, level 22 takes most of a gigabyte. */
#define SIZE_HINT ((int)MIB)

static void *allocate(void *heap, size_t size)
{
	return heap_allocate(heap, size);
}

static void release(void *heap, void *memory)
{
	heap_free(heap, memory);
}

static ZSTD_customMem allocator(struct codecs *codecs)
{
	return (ZSTD_customMem){allocate, release, codecs->heap};
}

static void free_decompressor(struct heap *heap UNUSED, void *context)
{
	ZSTD_freeDCtx(context);
}

static void free_compressor(struct heap *heap UNUSED, void *context)
{
	ZSTD_freeCCtx(context);
}

static void end_frame(struct decompressor *stream)
{
	stream->started = false;
	stream->finished = stream->input.size == 0;
}

static int decompress_whole_frame(struct decompressor *stream, struct byte_vector *output)
{
	size_t frame_size = ZSTD_findFrameCompressedSize(stream->input.data, stream->input.size);

	if (ZSTD_isError(frame_size))
		return -EBADMSG;

	struct slice frame = take_front(&stream->input, frame_size);
	size_t bound = ZSTD_decompressBound(frame.data, frame.size);
	size_t room = MIN(bound, decompressor_piece_limit(stream));
	if (!byte_vector_reserve(output, MAX(room, 1)))
		return -ENOMEM;

	size_t size = ZSTD_decompressDCtx(stream->context, byte_vector_end(output), room,
					  frame.data, frame.size);
	if (ZSTD_isError(size)) {
		bool overflowed = ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall;

		stream->codecs->decompressed_bytes +=
			room; /* the work was done, though it is lost */
		return overflowed && room < bound ? -EFBIG : -EBADMSG;
	}
	output->size += size;
	end_frame(stream);
	return 0;
}

static int begin_frame(struct decompressor *stream, struct byte_vector *output)
{
	ZSTD_frameHeader header;

	if (ZSTD_getFrameHeader(&header, stream->input.data, stream->input.size) != 0)
		return -EBADMSG;
	if (header.frameType == ZSTD_frame && header.frameContentSize != ZSTD_CONTENTSIZE_UNKNOWN &&
	    header.frameContentSize > stream->allowance)
		return -EFBIG;
	if (header.windowSize > WINDOW_LIMIT)
		return -EBADMSG;

	if (!stream->context)
		stream->context = ZSTD_createDCtx_advanced(allocator(stream->codecs));
	if (!stream->context)
		return -ENOMEM;
	ZSTD_DCtx_reset(stream->context, ZSTD_reset_session_only);

	if (header.windowSize > MIN(STREAMED_WINDOW_LIMIT, stream->codecs->piece_limit))
		return decompress_whole_frame(stream, output);
	stream->started = true;
	return 0;
}

static int zstd_decompress(struct decompressor *stream, struct byte_vector *output)
{
	if (!stream->started)
		return begin_frame(stream, output);
	if (!byte_vector_reserve(output, STEP_SIZE))
		return -ENOMEM;

	ZSTD_inBuffer from = {stream->input.data, stream->input.size, 0};
	ZSTD_outBuffer to = {byte_vector_end(output), STEP_SIZE, 0};
	size_t more = ZSTD_decompressStream(stream->context, &to, &from);
	if (ZSTD_isError(more))
		return ZSTD_getErrorCode(more) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;

	take_front(&stream->input, from.pos);
	output->size += to.pos;
	if (!more)
		end_frame(stream);
	return !more || from.pos || to.pos ? 0 : -EBADMSG;
}

static bool begin_compressing(struct compressor *stream)
{
	if (!stream->context)
		stream->context = ZSTD_createCCtx_advanced(allocator(stream->codecs));
	if (!stream->context)
		return false;

	/* The library brings a level into its range, and takes 0 for 3, Kafka's default too. */
	ZSTD_CCtx_reset(stream->context, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(stream->context, ZSTD_c_compressionLevel, stream->level);
	ZSTD_CCtx_setParameter(stream->context, ZSTD_c_srcSizeHint, SIZE_HINT);
	return true;
}

static int zstd_compress(struct compressor *stream, struct slice input, bool last,
			 struct byte_vector *output)
{
	ZSTD_inBuffer from = {input.data, input.size, 0};
	size_t more;

	if (!stream->started && !begin_compressing(stream))
		return -ENOMEM;
	do {
		size_t room = compressor_room(output);
		if (!byte_vector_reserve(output, room))
			return -ENOMEM;

		ZSTD_outBuffer to = {byte_vector_end(output), room, 0};
		more = ZSTD_compressStream2(stream->context, &to, &from,
					    last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(more))
			return -ENOMEM;
		output->size += to.pos;
	} while (last ? more > 0 : from.pos < from.size);
	return 0;
}

const struct format zstd_format = {
	.decompress = zstd_decompress,
	.compress = zstd_compress,
	.free_decompressor = free_decompressor,
	.free_compressor = free_compressor,
};
