#include "protocol/codec.h"

#include "protocol/compression/format.h"

static const char *const names[CODEC_COUNT] = {"none", "gzip", "snappy", "lz4", "zstd"};

void codecs_init(struct codecs *codecs, struct heap *heap)
{
	*codecs = (struct codecs){
		.heap = heap,
		.decompressed_limit = CODEC_DECOMPRESSED_LIMIT,
		.piece_limit = heap->limit / 8,
	};
}

void codecs_trim(struct codecs *codecs)
{
	for (enum codec codec = CODEC_GZIP; codec < CODEC_COUNT; codec++) {
		if (codecs->idle_decompressors[codec])
			formats[codec]->free_decompressor(codecs->heap,
							  codecs->idle_decompressors[codec]);
		if (codecs->idle_compressors[codec])
			formats[codec]->free_compressor(codecs->heap,
							codecs->idle_compressors[codec]);
		codecs->idle_decompressors[codec] = NULL;
		codecs->idle_compressors[codec] = NULL;
	}
}

const char *codec_name(enum codec codec)
{
	return codec < CODEC_COUNT ? names[codec] : "unknown";
}
