/*
 * Streams of compressed bytes, the same for every codec. Both directions append to a byte_vector.
 *
 * A failure is -EBADMSG for damaged input, -EFBIG for more output than the codecs' limit, or
 * -ENOMEM when the heap is short. After one, a stream can only be closed.
 */
#pragma once

#include "protocol/byte_vector.h"
#include "protocol/codec.h"

struct decompressor {
	struct codecs *codecs;
	enum codec codec;
	struct slice input; /* what is still to be read */
	size_t allowance;   /* how much more it may produce */
	bool finished;
	void *context;

	/* For the formats that are a header and then blocks. */
	bool started;
	bool block_checksums;
	bool content_checksum;
	size_t block_limit;
};

/* Borrows the input until it is closed. Not for CODEC_NONE. */
void decompressor_open(struct decompressor *stream, struct codecs *codecs, enum codec codec,
		       struct slice input);

/* Appends the next piece, which may be empty. Call it until `finished`. */
int decompressor_step(struct decompressor *stream, struct byte_vector *output) MUST_USE;
void decompressor_close(struct decompressor *stream);

/* Writes of this size compress best. */
#define COMPRESSOR_BLOCK_SIZE (64 * KIB)

struct compressor {
	struct codecs *codecs;
	enum codec codec;
	int level;
	bool started;
	void *context;
};

/* A level outside the codec's range is moved to the nearest end of it. Not for CODEC_NONE. */
void compressor_open(struct compressor *stream, struct codecs *codecs, enum codec codec, int level);

/* The write that is `last` ends the stream. */
int compressor_write(struct compressor *stream, struct slice input, bool last,
		     struct byte_vector *output) MUST_USE;
void compressor_close(struct compressor *stream);
