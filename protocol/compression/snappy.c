/*
 * Snappy comes raw, as one block, or in the framing of Java's xerial library: a header, then blocks
 * that each start with a big-endian size. We write the framing, as Kafka does.
 *
 * The library decompresses without allocating. To compress it takes, and frees before it returns,
 * under 200 KiB from the C library, since it cannot be given an allocator.
 */
#include <snappy-c.h>

#include "protocol/compression/format.h"

#define MAGIC "\x82SNAPPY\0"
/* The magic, the writer's version, and the oldest version that can read it. Neither is checked. */
#define HEADER MAGIC "\0\0\0\1\0\0\0\1"
#define HEADER_SIZE (sizeof(HEADER) - 1)
#define SIZE_PREFIX 4

/* The densest element is three bytes that copy 64. */
#define GREATEST_RATIO 22

static int decompress_block(struct decompressor *stream, struct slice block,
			    struct byte_vector *output)
{
	const char *data = (const char *)block.data;
	size_t size;

	if (snappy_uncompressed_length(data, block.size, &size) != SNAPPY_OK ||
	    size > block.size * GREATEST_RATIO)
		return -EBADMSG;
	if (size > decompressor_piece_limit(stream))
		return -EFBIG;
	if (!byte_vector_reserve(output, MAX(size, 1)))
		return -ENOMEM;
	if (snappy_uncompress(data, block.size, (char *)byte_vector_end(output), &size) !=
	    SNAPPY_OK)
		return -EBADMSG;
	output->size += size;
	return 0;
}

static int snappy_decompress(struct decompressor *stream, struct byte_vector *output)
{
	struct slice *input = &stream->input;

	/* Framed streams may be joined end to end, so a header can come between any two blocks. */
	if (input->size >= HEADER_SIZE && starts_with(*input, SLICE(MAGIC))) {
		take_front(input, HEADER_SIZE);
		stream->started = true;
		return 0;
	}
	/* Java takes part of a size for the end of the stream. */
	stream->finished = !stream->started || input->size < SIZE_PREFIX;
	if (stream->finished)
		return stream->started ? 0 : decompress_block(stream, *input, output);

	size_t size = load_be32(take_front(input, SIZE_PREFIX).data);
	if (size > input->size)
		return -EBADMSG;
	return decompress_block(stream, take_front(input, size), output);
}

static int snappy_compress_block(struct compressor *stream, struct slice input, bool last UNUSED,
				 struct byte_vector *output)
{
	size_t size = snappy_max_compressed_length(input.size);

	if (!stream->started && !byte_vector_append(output, SLICE(HEADER)))
		return -ENOMEM;
	if (!input.size)
		return 0;
	if (!byte_vector_reserve(output, SIZE_PREFIX + size))
		return -ENOMEM;

	uint8_t *block = byte_vector_end(output);
	if (snappy_compress((const char *)input.data, input.size, (char *)block + SIZE_PREFIX,
			    &size) != SNAPPY_OK)
		return -ENOMEM;
	store_be32(block, (uint32_t)size);
	output->size += SIZE_PREFIX + size;
	return 0;
}

const struct format snappy_format = {
	.decompress = snappy_decompress,
	.compress = snappy_compress_block,
};
