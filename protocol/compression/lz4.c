/*
 * The LZ4 frame, over the library's block functions. Its own frame functions cannot be given an
 * allocator, and accept linked blocks, which no Java consumer can read.
 *
 *   magic 4 | flags 1 | block size 1 | [content size 8] | header checksum 1
 *   { size 4 | data | [checksum 4] }...  | zero 4 | [content checksum 4]
 *
 * As in Kafka, the content's size and checksum are not checked, and what follows is ignored.
 */
#include <lz4.h>
#include <lz4hc.h>
#include <xxhash.h>

#include "protocol/compression/format.h"

#define MAGIC "\x04\x22\x4d\x18"
/* Independent blocks of 64 KiB, with no checksum but the header's. */
#define HEADER MAGIC "\x60\x40\x82"
#define WORD_SIZE 4
#define STORED (UINT32_C(1) << 31) /* in a block's size: it is not compressed */

enum {
	FLAG_CONTENT_CHECKSUM = 0x04,
	FLAG_CONTENT_SIZE = 0x08,
	FLAG_BLOCK_CHECKSUMS = 0x10,
	FLAGS_OPTIONAL = FLAG_CONTENT_CHECKSUM | FLAG_CONTENT_SIZE | FLAG_BLOCK_CHECKSUMS,
	FLAGS_REQUIRED = 0x60, /* version 1, independent blocks, no dictionary */
};

/* Each byte of a match's length adds 255 to it. */
#define GREATEST_RATIO 255
/* In Kafka this level, the default, means the fast compressor, and every other the thorough one. */
#define FAST_LEVEL 9

_Static_assert(COMPRESSOR_BLOCK_SIZE <= 65536, "HEADER declares this size");

static bool take_word(struct slice *input, uint32_t *word)
{
	if (input->size < WORD_SIZE)
		return false;
	memcpy(word, take_front(input, WORD_SIZE).data, WORD_SIZE);
	*word = le32toh(*word);
	return true;
}

static int read_header(struct decompressor *stream)
{
	struct slice *input = &stream->input;

	if (input->size < sizeof(HEADER) - 1 || !starts_with(*input, SLICE(MAGIC)))
		return -EBADMSG;
	take_front(input, WORD_SIZE);

	const uint8_t *descriptor = input->data;
	uint8_t flags = descriptor[0];
	size_t size = flags & FLAG_CONTENT_SIZE ? 10 : 2;
	if (take_front(input, size + 1).size <= size ||
	    (flags & ~FLAGS_OPTIONAL) != FLAGS_REQUIRED || (descriptor[1] & 0xcf) != 0x40 ||
	    descriptor[size] != (uint8_t)(XXH32(descriptor, size, 0) >> 8))
		return -EBADMSG;

	stream->block_limit = 64 * KIB << 2 * (descriptor[1] >> 4 & 3);
	stream->block_checksums = flags & FLAG_BLOCK_CHECKSUMS;
	stream->content_checksum = flags & FLAG_CONTENT_CHECKSUM;
	stream->started = true;
	return 0;
}

static int decompress_block(struct decompressor *stream, struct slice block,
			    struct byte_vector *output)
{
	size_t room = MIN(stream->block_limit, block.size * GREATEST_RATIO);

	if (!byte_vector_reserve(output, room))
		return room > stream->codecs->piece_limit ? -EFBIG : -ENOMEM;

	int size = LZ4_decompress_safe((const char *)block.data, (char *)byte_vector_end(output),
				       (int)block.size, (int)room);
	if (size < 0)
		return -EBADMSG;
	output->size += (size_t)size;
	return 0;
}

static int lz4_decompress(struct decompressor *stream, struct byte_vector *output)
{
	struct slice *input = &stream->input;
	uint32_t word, checksum;

	if (!stream->started)
		return read_header(stream);
	if (!take_word(input, &word))
		return -EBADMSG;

	size_t size = word & ~STORED;
	if (size == 0) {
		stream->finished = true;
		return !stream->content_checksum || take_word(input, &checksum) ? 0 : -EBADMSG;
	}
	if (size > stream->block_limit || size > input->size)
		return -EBADMSG;

	struct slice block = take_front(input, size);
	if (stream->block_checksums &&
	    (!take_word(input, &checksum) || checksum != XXH32(block.data, block.size, 0)))
		return -EBADMSG;
	if (word & STORED)
		return byte_vector_append(output, block) ? 0 : -ENOMEM;
	return decompress_block(stream, block, output);
}

/* Returns the size, or 0 if the block would not shrink. */
static int shrink(struct compressor *stream, struct slice input, uint8_t *to)
{
	const char *from = (const char *)input.data;
	int size = (int)input.size;

	if (stream->level == CODEC_DEFAULT_LEVEL || stream->level == FAST_LEVEL)
		return LZ4_compress_fast_extState(stream->context, from, (char *)to, size, size - 1,
						  1);
	return LZ4_compress_HC_extStateHC(stream->context, from, (char *)to, size, size - 1,
					  MAX(stream->level, 1));
}

static int compress_block(struct compressor *stream, struct slice input, struct byte_vector *output)
{
	if (!stream->context)
		stream->context = heap_allocate(
			stream->codecs->heap, (size_t)MAX(LZ4_sizeofState(), LZ4_sizeofStateHC()));
	if (!stream->context || !byte_vector_reserve(output, 2 * WORD_SIZE + input.size))
		return -ENOMEM;

	uint8_t *block = byte_vector_end(output);
	size_t size = (size_t)shrink(stream, input, block + WORD_SIZE);
	uint32_t word = htole32(size ? (uint32_t)size : (uint32_t)input.size | STORED);
	memcpy(block, &word, WORD_SIZE);
	if (!size)
		memcpy(block + WORD_SIZE, input.data, input.size);
	output->size += WORD_SIZE + (size ? size : input.size);
	return 0;
}

static int lz4_compress(struct compressor *stream, struct slice input, bool last,
			struct byte_vector *output)
{
	if (!stream->started && !byte_vector_append(output, SLICE(HEADER)))
		return -ENOMEM;

	int result = input.size ? compress_block(stream, input, output) : 0;
	if (!result && last && !byte_vector_append(output, SLICE("\0\0\0\0")))
		return -ENOMEM;
	return result;
}

const struct format lz4_format = {
	.decompress = lz4_decompress,
	.compress = lz4_compress,
	.free_compressor = heap_free,
};
