/*
 * The compression formats of record batches, and one thread's contexts for them.
 *
 * Contexts and buffers come from the thread's heap. A context is made on first use and kept for the
 * next, and any number of cursors and builders may be open at once.
 */
#pragma once

#include "base/heap.h"

/* A batch's codec bits. */
enum codec {
	CODEC_NONE,
	CODEC_GZIP,
	CODEC_SNAPPY,
	CODEC_LZ4,
	CODEC_ZSTD,
	CODEC_COUNT,
};

/* Kafka's default level, for any codec. */
#define CODEC_DEFAULT_LEVEL 0

/* The most that one batch's records may decompress to, unless the owner changes the limit. */
#define CODEC_DECOMPRESSED_LIMIT (64 * MIB)

struct codecs {
	struct heap *heap;
	size_t decompressed_limit;
	/*
	 * The largest record or block that is decompressed in one piece: an eighth of the heap, so
	 * that what could never fit is refused as too large, and not retried for ever.
	 */
	size_t piece_limit;
	/* Only grows. A caller with many batches can use it to bound the work of one turn. */
	uint64_t decompressed_bytes;
	void *idle_decompressors[CODEC_COUNT];
	void *idle_compressors[CODEC_COUNT];
};

/* Allocates nothing. Borrows the heap. */
void codecs_init(struct codecs *codecs, struct heap *heap);

/* Frees the contexts that are not in use. With nothing open, this ends the codecs. */
void codecs_trim(struct codecs *codecs);

/* "none", "gzip", "snappy", "lz4", "zstd", or "unknown". */
const char *codec_name(enum codec codec);
