#include "protocol/compression/stream.h"

#include "base/check.h"
#include "protocol/compression/format.h"

const struct format *const formats[CODEC_COUNT] = {
	[CODEC_GZIP] = &gzip_format,
	[CODEC_SNAPPY] = &snappy_format,
	[CODEC_LZ4] = &lz4_format,
	[CODEC_ZSTD] = &zstd_format,
};

static void *swap_context(void **slot, void *context)
{
	void *previous = *slot;

	*slot = context;
	return previous;
}

/* Keeps a context for the next stream, in place of any that was idle. */
static void retire(void **context, void **idle, struct heap *heap,
		   void (*free_context)(struct heap *heap, void *context))
{
	void *spare = swap_context(idle, swap_context(context, NULL));

	if (spare)
		free_context(heap, spare);
}

void decompressor_open(struct decompressor *stream, struct codecs *codecs, enum codec codec,
		       struct slice input)
{
	ASSERT(codec > CODEC_NONE && codec < CODEC_COUNT);
	*stream = (struct decompressor){
		.codecs = codecs,
		.codec = codec,
		.input = input,
		.allowance = codecs->decompressed_limit,
		.context = swap_context(&codecs->idle_decompressors[codec], NULL),
	};
}

int decompressor_step(struct decompressor *stream, struct byte_vector *output)
{
	size_t before = output->size;
	int result = formats[stream->codec]->decompress(stream, output);

	stream->codecs->decompressed_bytes += output->size - before;
	if (result)
		return result;
	if (output->size - before > stream->allowance)
		return -EFBIG;
	stream->allowance -= output->size - before;
	return 0;
}

void decompressor_close(struct decompressor *stream)
{
	if (stream->context)
		retire(&stream->context, &stream->codecs->idle_decompressors[stream->codec],
		       stream->codecs->heap, formats[stream->codec]->free_decompressor);
}

void compressor_open(struct compressor *stream, struct codecs *codecs, enum codec codec, int level)
{
	ASSERT(codec > CODEC_NONE && codec < CODEC_COUNT);
	*stream = (struct compressor){
		.codecs = codecs,
		.codec = codec,
		.level = level,
		.context = swap_context(&codecs->idle_compressors[codec], NULL),
	};
}

int compressor_write(struct compressor *stream, struct slice input, bool last,
		     struct byte_vector *output)
{
	int result;

	do {
		struct slice block = take_front(&input, COMPRESSOR_BLOCK_SIZE);

		result = formats[stream->codec]->compress(stream, block, last && !input.size,
							  output);
		stream->started = true;
	} while (!result && input.size);
	return result;
}

void compressor_close(struct compressor *stream)
{
	if (stream->context)
		retire(&stream->context, &stream->codecs->idle_compressors[stream->codec],
		       stream->codecs->heap, formats[stream->codec]->free_compressor);
}
