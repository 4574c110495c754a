/* Bombs, damage and short memory, in every codec. */
#include <errno.h>

#include "base/random.h"
#include "protocol/varint.h"
#include "tests/unit/protocol/workshop.h"

#define FOR_EACH_CODEC(codec) for (enum codec codec = CODEC_GZIP; codec < CODEC_COUNT; codec++)

struct outcome {
	int error;
	size_t count;
	size_t produced; /* by the decompressor */
	size_t peak_memory;
};

static struct outcome read_all(struct workshop *shop, struct slice batch)
{
	struct outcome outcome = {0};
	uint64_t before = shop->codecs.decompressed_bytes;
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, &shop->codecs, batch);
	for (bool more = true; more; outcome.count += more) {
		more = record_cursor_next(&cursor, &record);
		outcome.peak_memory = MAX(outcome.peak_memory, shop->heap.used);
	}
	outcome.error = cursor.error;
	outcome.produced = shop->codecs.decompressed_bytes - before;
	record_cursor_close(&cursor);
	return outcome;
}

static struct outcome read_alone(struct workshop *shop, enum codec codec, struct slice payload)
{
	codecs_trim(&shop->codecs);
	return read_all(shop, workshop_wrap(shop, codec, payload, 1));
}

static struct slice batch_of_zeros(struct workshop *shop, enum codec codec, size_t count,
				   size_t size)
{
	struct batch_options options = batch_options_default();
	struct record *records = (void *)workshop_zeros(shop, count * sizeof(*records));
	struct slice value = {workshop_zeros(shop, size), size};

	options.codec = codec;
	for (size_t i = 0; i < count; i++)
		records[i] = (struct record){.offset = (int64_t)i, .value = value};
	return workshop_batch(shop, &options, records, count);
}

static struct slice payload_of(struct slice batch)
{
	return (struct slice){batch.data + BATCH_HEADER_SIZE, batch.size - BATCH_HEADER_SIZE};
}

static void test_a_large_batch_streams_and_a_bomb_stops_at_the_limit(void **state)
{
	struct workshop *shop = *state;

	FOR_EACH_CODEC(codec)
	{
		struct slice batch = batch_of_zeros(shop, codec, 1200, 10 * KIB);
		size_t size =
			batch_of_zeros(shop, CODEC_NONE, 1200, 10 * KIB).size - BATCH_HEADER_SIZE;

		codecs_trim(&shop->codecs);
		shop->codecs.decompressed_limit = size;
		struct outcome outcome = read_all(shop, batch);
		assert_int_equal(outcome.error, 0);
		assert_int_equal(outcome.count, 1200);
		assert_int_equal(outcome.produced, size);
		assert_in_range(outcome.peak_memory, 1, 2 * MIB);

		shop->codecs.decompressed_limit = size - 1;
		assert_int_equal(read_all(shop, batch).error, -EFBIG);

		shop->codecs.decompressed_limit = MIB;
		outcome = read_all(shop, batch);
		assert_int_equal(outcome.error, -EFBIG);
		assert_in_range(outcome.count, 90, 103);
	}
}

static void test_a_record_too_large_is_refused_at_its_size(void **state)
{
	struct workshop *shop = *state;

	assert_int_equal(shop->codecs.piece_limit, WORKSHOP_HEAP / 8);
	shop->codecs.piece_limit = 2 * MIB;
	FOR_EACH_CODEC(codec)
	{
		struct outcome outcome = read_all(shop, batch_of_zeros(shop, codec, 1, 2 * MIB));

		assert_int_equal(outcome.error, -EFBIG);
		assert_in_range(outcome.produced, 1, 64 * KIB);
		assert_int_equal(read_all(shop, batch_of_zeros(shop, codec, 1, 2 * MIB - 16)).error,
				 0);
	}
}

static void test_a_declared_size_reserves_nothing(void **state)
{
	uint8_t start[VARINT_LONGEST];
	struct slice claim = {start, (size_t)(store_varint(start, 30 * MIB) - start)};

	FOR_EACH_CODEC(codec)
	{
		struct outcome outcome =
			read_alone(*state, codec, workshop_compress(*state, codec, claim));

		assert_int_equal(outcome.error, -EINVAL);
		assert_in_range(outcome.peak_memory, 1, 256 * KIB);
	}

	/* Raw snappy that claims 16 MiB, and a zstd frame that claims a terabyte. */
	struct outcome outcome = read_alone(*state, CODEC_SNAPPY, SLICE("\x80\x80\x80\x08\0x"));
	assert_int_equal(outcome.error, -EBADMSG);
	assert_int_equal(outcome.peak_memory, 0);
	outcome = read_alone(*state, CODEC_ZSTD,
			     SLICE("\x28\xb5\x2f\xfd\xc0\0\0\0\0\0\0\1\0\0\1\0\0"));
	assert_int_equal(outcome.error, -EFBIG);
	assert_int_equal(outcome.peak_memory, 0);
}

/* A frame's header with no content size, and a window of 128 MiB. */
#define WIDE_FRAME "\x28\xb5\x2f\xfd\0\x88"

static void test_a_wide_zstd_window_costs_only_its_content(void **state)
{
	struct workshop *shop = *state;
	struct outcome outcome =
		read_alone(shop, CODEC_ZSTD, SLICE(WIDE_FRAME "\x39\0\0\x0c\0\0\0\1\1\0"));

	assert_int_equal(outcome.error, 0);
	assert_int_equal(outcome.count, 1);
	assert_in_range(outcome.peak_memory, 1, 512 * KIB);

	/* Each of these four-byte blocks repeats a byte 128 Ki times: 8 GiB in all. */
	enum {
		BLOCKS = 65536,
		HEADER = sizeof(WIDE_FRAME) - 1,
		SIZE = HEADER + 4 * BLOCKS
	};
	uint8_t *bomb = memcpy(workshop_zeros(shop, SIZE), WIDE_FRAME, HEADER);
	for (size_t i = 0; i < BLOCKS; i++)
		store_be32(bomb + HEADER + 4 * i, i == BLOCKS - 1 ? 0x03001000 : 0x02001000);
	shop->codecs.piece_limit = 4 * MIB;
	outcome = read_alone(shop, CODEC_ZSTD, (struct slice){bomb, SIZE});
	assert_int_equal(outcome.error, -EFBIG);
	assert_in_range(outcome.peak_memory, 1, 6 * MIB);
	assert_int_equal(outcome.produced, 4 * MIB);
}

static void test_a_stream_cut_at_any_byte_fails_and_spoils_no_context(void **state)
{
	struct workshop *shop = *state;

	FOR_EACH_CODEC(codec)
	{
		struct slice batch = batch_of_zeros(shop, codec, 20, 30);

		for (struct slice cut = payload_of(batch); cut.size-- > 0;) {
			struct slice bad = workshop_wrap(shop, codec, cut, 20);
			uint8_t *copy = exact_copy(bad);
			int error = read_all(shop, (struct slice){copy, bad.size}).error;

			free(copy);
			assert_true(error == -EBADMSG || error == -EINVAL);
			assert_int_equal(read_all(shop, batch).error, 0);
		}
	}
}

static void test_contexts_are_reused(void **state)
{
	struct workshop *shop = *state;

	FOR_EACH_CODEC(codec)
	{
		struct slice batch = batch_of_zeros(shop, codec, 20, 10 * KIB);

		read_all(shop, batch);
		const void *context = shop->codecs.idle_decompressors[codec];
		size_t used = shop->heap.used;
		read_all(shop, batch);
		assert_ptr_equal(shop->codecs.idle_decompressors[codec], context);
		assert_int_equal(shop->heap.used, used);
		assert_int_equal(context != NULL, codec == CODEC_GZIP || codec == CODEC_ZSTD);
	}
}

/* Raises the limit until `attempt` works. The contexts are kept, failed ones too. */
static void squeeze(struct workshop *shop, enum codec codec, struct slice input,
		    int (*attempt)(struct workshop *shop, enum codec codec, struct slice input))
{
	int result = -ENOMEM, failures = -1;

	codecs_trim(&shop->codecs);
	heap_trim(&shop->heap);
	for (shop->heap.limit = 0; result == -ENOMEM; failures++) {
		result = attempt(shop, codec, input);
		shop->heap.limit += shop->heap.limit / 8 + 64;
	}
	assert_int_equal(result, 0);
	assert_true(failures > 10);
}

static int attempt_reading(struct workshop *shop, enum codec codec UNUSED, struct slice batch)
{
	return read_all(shop, batch).error;
}

static int attempt_building(struct workshop *shop, enum codec codec, struct slice value)
{
	struct batch_options options = {.codec = codec};
	struct batch_builder builder;
	struct slice batch;
	int result = 0;

	batch_builder_open(&builder, &shop->codecs, &options, NULL, 0);
	for (int64_t i = 0; i < 3 && !result; i++)
		result = batch_builder_add(&builder, &(struct record){.offset = i, .value = value});
	if (!result)
		result = batch_builder_finish(&builder, &batch);
	if (!result) {
		shop->heap.limit = WORKSHOP_HEAP;
		assert_int_equal(read_all(shop, batch).count, 3);
	}
	batch_builder_close(&builder);
	return result;
}

static void test_a_short_heap_is_never_taken_for_damage(void **state)
{
	struct random random = {1};
	uint8_t *noise = workshop_zeros(*state, 40 * KIB);

	random_fill(&random, noise, 40 * KIB);
	FOR_EACH_CODEC(codec)
	{
		squeeze(*state, codec, batch_of_zeros(*state, codec, 3, 100 * KIB),
			attempt_reading);
		squeeze(*state, codec, (struct slice){noise, 40 * KIB}, attempt_building);
	}
}

static void test_the_highest_levels_fit_a_modest_heap(void **state)
{
	struct workshop *shop = *state;
	struct slice zeros = {workshop_zeros(shop, 100 * KIB), 100 * KIB};

	shop->heap.limit = 32 * MIB;
	FOR_EACH_CODEC(codec)
	{
		struct byte_vector output = {.heap = &shop->heap};
		struct compressor stream;

		compressor_open(&stream, &shop->codecs, codec, 99);
		assert_int_equal(compressor_write(&stream, zeros, true, &output), 0);
		assert_in_range(output.size, 1, zeros.size / 10);
		compressor_close(&stream);
		byte_vector_release(&output);
	}
}

static void test_names(void **state UNUSED)
{
	assert_string_equal(codec_name(CODEC_LZ4), "lz4");
	assert_string_equal(codec_name(CODEC_COUNT), "unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		workshop_test(test_a_large_batch_streams_and_a_bomb_stops_at_the_limit),
		workshop_test(test_a_record_too_large_is_refused_at_its_size),
		workshop_test(test_a_declared_size_reserves_nothing),
		workshop_test(test_a_wide_zstd_window_costs_only_its_content),
		workshop_test(test_a_stream_cut_at_any_byte_fails_and_spoils_no_context),
		workshop_test(test_contexts_are_reused),
		workshop_test(test_a_short_heap_is_never_taken_for_damage),
		workshop_test(test_the_highest_levels_fit_a_modest_heap),
		workshop_test(test_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
