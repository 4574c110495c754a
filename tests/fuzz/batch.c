/*
 * Batch validation. Three bytes choose the topic's rules and how much help the rest gets, since
 * random bytes would seldom pass the CRC or decompress. An accepted batch must be sound.
 */
#include <errno.h>

#include "base/check.h"
#include "protocol/batch_builder.h"
#include "protocol/batch_validate.h"

#define HEAP_LIMIT (32 * MIB)
#define NOW_MS 1000

enum help {
	HELP_NONE,
	HELP_SEAL,     /* the batch gets a true length and CRC */
	HELP_WRAP,     /* the bytes are the compressed records of a sound header */
	HELP_COMPRESS, /* the bytes are records, and are compressed */
	HELP_DAMAGE,   /* likewise, and then the last three bytes say where to change one */
	HELP_COUNT,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void wrap(struct byte_vector *batch, enum codec codec, int32_t count)
{
	struct batch_options options = batch_options_default();
	struct batch_builder builder;
	uint8_t space[BATCH_HEADER_SIZE];
	struct slice header;

	batch_builder_open(&builder, NULL, &options, space, sizeof(space));
	ASSERT(!batch_builder_finish(&builder, &header));
	batch_set_attributes(space, codec);
	batch_set_record_count(space, count);
	batch_set_last_offset_delta(space, count - 1);
	ASSERT(byte_vector_append(batch, header));
}

static void compress(struct byte_vector *batch, struct codecs *codecs, enum codec codec,
		     struct slice records)
{
	struct compressor stream;

	compressor_open(&stream, codecs, codec, CODEC_DEFAULT_LEVEL);
	ASSERT(!compressor_write(&stream, records, true, batch));
	compressor_close(&stream);
}

static void prepare(struct byte_vector *batch, struct codecs *codecs, const uint8_t *choices,
		    struct slice rest)
{
	enum help help = choices[0] % HELP_COUNT;
	enum codec codec = choices[0] / HELP_COUNT % CODEC_COUNT;
	const uint8_t *damage = NULL;

	if (help == HELP_DAMAGE && rest.size >= 3) {
		rest.size -= 3;
		damage = rest.data + rest.size;
	}
	if (help >= HELP_WRAP)
		wrap(batch, codec, 1 + choices[1] % 8);
	if (help >= HELP_COMPRESS && codec != CODEC_NONE)
		compress(batch, codecs, codec, rest);
	else
		ASSERT(byte_vector_append(batch, rest));
	if (damage)
		batch->data[batch->size - 1 - load_be16(damage) % batch->size] ^= damage[2];
	if (help >= HELP_SEAL && batch->size >= BATCH_HEADER_SIZE) {
		batch_set_length(batch->data, (int32_t)(batch->size - BATCH_PREFIX_SIZE));
		batch_update_crc(batch->data);
	}
}

static void check_sound(struct slice batch, const struct batch_rules *rules, struct codecs *codecs)
{
	struct record_cursor cursor;
	struct record record;
	int64_t count = 0, max_timestamp = NO_TIMESTAMP;

	ASSERT(batch_size(batch.data) == batch.size && batch_crc_matches(batch.data));
	ASSERT((int64_t)batch.size <= rules->max_message_bytes);
	ASSERT(rules->codec == CODEC_AS_PRODUCED || rules->codec == batch_codec(batch.data));
	record_cursor_open(&cursor, codecs, batch);
	for (; record_cursor_next(&cursor, &record); count++) {
		ASSERT(record.offset == count && (record.key.data || !rules->compacted));
		max_timestamp = MAX(max_timestamp, record.timestamp);
	}
	record_cursor_close(&cursor);
	ASSERT(!cursor.error && count == batch_last_offset(batch.data) + 1);
	ASSERT(max_timestamp == batch_max_timestamp(batch.data));
}

static void judge(struct slice input, struct codecs *codecs, const uint8_t *choices)
{
	struct arena arena;
	struct batch_verdict verdict;
	struct batch_origin origin = {choices[2] & 1 ? 3 : 13, NOW_MS, codecs, &arena};
	struct batch_rules rules = {
		.max_message_bytes = choices[2] & 2 ? 200 : MIB,
		.compacted = choices[2] & 4,
		.log_append_time = choices[2] & 8,
		.timestamp_before_max_ms = choices[2] & 16 ? 990 : -1,
		.timestamp_after_max_ms = choices[2] & 32 ? 0 : INT64_MAX,
		.codec = MIN(choices[1] / 8 % 8, CODEC_AS_PRODUCED),
	};

	arena_init(&arena, codecs->heap, choices[2] & 64 ? 64 : MIB, NULL, 0);
	int result = batch_validate(input, &rules, &origin, &verdict);
	ASSERT(result != -ENOMEM && (result == KAFKA_NONE) == (verdict.message.size == 0));
	if (result == KAFKA_NONE)
		check_sound(verdict.batch, &rules, codecs);
	heap_free(codecs->heap, verdict.copy);
	arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct heap heap;
	static struct codecs codecs; /* kept, so that one input's failure meets the next */
	struct byte_vector batch = {.heap = &heap};

	if (size < 3)
		return 0;
	if (!codecs.heap) {
		heap_init(&heap, HEAP_LIMIT);
		codecs_init(&codecs, &heap);
		codecs.decompressed_limit = 8 * MIB;
	}
	prepare(&batch, &codecs, data, (struct slice){data + 3, size - 3});

	/* A block of just its size, so that the sanitizer sees a read past the end. */
	uint8_t *input = heap_allocate(&heap, batch.size);
	ASSERT(input);
	if (batch.size)
		memcpy(input, batch.data, batch.size);
	judge((struct slice){input, batch.size}, &codecs, data);
	heap_free(&heap, input);
	byte_vector_release(&batch);
	return 0;
}
