/* Building batches and reading them back. */
#include <errno.h>

#include "base/random.h"
#include "tests/unit/protocol/workshop.h"

static void test_crc32c(void **state UNUSED)
{
	assert_int_equal(crc32c(0, "123456789", 9), 0xe3069283);
	assert_int_equal(crc32c(crc32c(0, "1234", 4), "56789", 5), 0xe3069283);
	assert_int_equal(crc32c(0, "", 0), 0);
}

static void test_a_batch_byte_for_byte(void **state)
{
	uint8_t space[16];
	const struct record_header header = {SLICE("h"), {0}};
	const struct record records[] = {
		{.offset = 5, .timestamp = 9, .key = SLICE("k")},
		{7, 8, {0}, SLICE(""), record_headers_encode(&header, 1, space), 1},
	};
	const struct batch_options options = {.base_offset = 5,
					      .leader_epoch = 1,
					      .attributes = BATCH_TRANSACTIONAL,
					      .producer_id = 3,
					      .producer_epoch = 4,
					      .base_sequence = INT32_MAX};
	struct slice batch = workshop_batch(*state, &options, records, 2);

	assert_true(batch_crc_matches(batch.data));
	assert_int_equal(batch_last_offset(batch.data), 7);
	assert_int_equal(batch_last_sequence(batch.data), 1);
	batch_set_crc((uint8_t *)batch.data, 0);
	assert_slice(batch, SLICE("\0\0\0\0\0\0\0\5\0\0\0\x43\0\0\0\1\2\0\0\0\0\0\x10\0\0\0\2"
				  "\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\x09"
				  "\0\0\0\0\0\0\0\3\0\4\x7f\xff\xff\xff\0\0\0\2"
				  "\x0e\0\0\0\2k\1\0"
				  "\x12\0\1\4\1\0\2\2h\1"));
}

static void test_headers_come_back_in_order(void **state UNUSED)
{
	const struct record_header headers[] = {{SLICE("a"), SLICE("1")}, {SLICE(""), {0}}};
	uint8_t space[16];
	struct slice rest = record_headers_encode(headers, 2, space);
	struct record_header header;

	assert_int_equal(rest.size, record_headers_size(headers, 2));
	for (size_t i = 0; i < 2; i++) {
		assert_true(record_header_next(&rest, &header));
		assert_slice(header.key, headers[i].key);
		assert_slice(header.value, headers[i].value);
	}
	assert_false(record_header_next(&rest, &header));
}

static void test_a_run_of_batches_is_split(void **state UNUSED)
{
	uint8_t run[2 * MARKER_BATCH_SIZE];
	struct slice rest = {run, sizeof(run) - 1}, batch = {0};

	batch_write_marker(run, (struct marker){0}, 1, 1, NOW_MS);
	memcpy(run + MARKER_BATCH_SIZE, run, MARKER_BATCH_SIZE);
	assert_true(batch_next(&rest, &batch));
	assert_int_equal(batch.size, MARKER_BATCH_SIZE);
	assert_false(batch_next(&rest, &batch));

	rest.size++;
	batch_set_length(run + MARKER_BATCH_SIZE, -BATCH_PREFIX_SIZE);
	assert_false(batch_next(&rest, &batch));
}

static void test_markers(void **state UNUSED)
{
	uint8_t space[MARKER_BATCH_SIZE];
	struct slice batch =
		batch_write_marker(space, (struct marker){MARKER_COMMIT, 6}, 3, 4, NOW_MS);
	struct marker marker;

	assert_int_equal(batch.size, MARKER_BATCH_SIZE);
	assert_int_equal(batch_attributes(space), BATCH_CONTROL | BATCH_TRANSACTIONAL);
	assert_int_equal(batch_base_sequence(space), NO_SEQUENCE);
	assert_memory_equal(space + BATCH_HEADER_SIZE, "\x20\0\0\0\x08\0\0\0\1\x0c\0\0\0\0\0\6\0",
			    17);
	assert_true(batch_read_marker(batch, &marker));
	assert_int_equal(marker.type, MARKER_COMMIT);
	assert_int_equal(marker.coordinator_epoch, 6);

	assert_false(batch_read_marker((struct slice){space, batch.size - 1}, &marker));
	batch_set_attributes(space, BATCH_TRANSACTIONAL);
	assert_false(batch_read_marker(batch, &marker));
}

static void test_a_full_space_refuses_a_record_and_keeps_the_rest(void **state UNUSED)
{
	struct batch_options options = batch_options_default();
	struct record record = {.value = SLICE("0123456789")};
	uint8_t space[BATCH_HEADER_SIZE + 2 * 17 + 16];
	struct batch_builder builder;
	struct slice batch;

	batch_builder_open(&builder, NULL, &options, space, sizeof(space));
	for (int i = 0; i < 3; i++) {
		record.offset = batch_builder_next_offset(&builder);
		assert_int_equal(batch_builder_record_size(&builder, &record), 17);
		assert_int_equal(batch_builder_add(&builder, &record), i < 2 ? 0 : -ENOMEM);
	}
	record.offset = 1;
	assert_int_equal(batch_builder_add(&builder, &record), -EINVAL);
	assert_int_equal(batch_builder_finish(&builder, &batch), 0);
	assert_int_equal(batch_record_count(space), 2);
	assert_int_equal(batch.size, sizeof(space) - 16);
	assert_null(batch_builder_take(&builder));
	batch_builder_close(&builder);
}

/* What compaction needs: the producer's last sequence survives the loss of its records. */
static void test_a_thinned_batch_keeps_its_range(void **state)
{
	struct workshop *shop = *state;
	const struct record records[] = {{.offset = 10, .timestamp = 5},
					 {.offset = 14, .timestamp = 7}};
	struct batch_options options = {.base_offset = 10, .codec = CODEC_LZ4, .base_sequence = 20};
	struct record_cursor cursor;
	struct record record;

	options = batch_options_like(workshop_batch(shop, &options, records, 2).data);
	struct slice empty = workshop_batch(shop, &options, NULL, 0);
	assert_int_equal(empty.size, BATCH_HEADER_SIZE);
	assert_int_equal(batch_codec(empty.data), CODEC_NONE);
	assert_int_equal(batch_last_sequence(empty.data), 24);
	assert_int_equal(batch_max_timestamp(empty.data), 7);

	options.attributes |= BATCH_DELETE_HORIZON;
	options.delete_horizon_ms = NOW_MS;
	struct slice thinned = workshop_batch(shop, &options, records, 1);
	assert_int_equal(batch_last_offset(thinned.data), 14);
	assert_int_equal(batch_max_timestamp(thinned.data), 5);
	assert_int_equal(batch_options_like(thinned.data).delete_horizon_ms, NOW_MS);

	record_cursor_open(&cursor, &shop->codecs, thinned);
	assert_true(record_cursor_next(&cursor, &record));
	assert_true(records_equal(&record, &records[0]));
	record_cursor_close(&cursor);
}

/* Null, empty, short, or longer than a block; noise or easily compressed. */
static struct slice random_bytes(struct workshop *shop, struct random *random)
{
	size_t size = random_below(random, random_below(random, 200) ? 90 : 300 * KIB);
	uint8_t *data = workshop_zeros(shop, size);

	random_fill(random, data, random_below(random, 2) ? size : size / 8);
	return random_below(random, 10) ? (struct slice){data, size} : (struct slice){0};
}

static void fill_records(struct workshop *shop, struct random *random, struct record *records,
			 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct record_header header = {SLICE("name"), random_bytes(shop, random)};
		size_t header_count = random_below(random, 2);
		uint8_t *space = workshop_zeros(shop, record_headers_size(&header, 1));

		records[i].offset =
			(i ? records[i - 1].offset : 0) + 1 + (int64_t)random_below(random, 3);
		records[i].timestamp = (int64_t)(random_next(random) >> random_below(random, 64));
		records[i].key = random_bytes(shop, random);
		records[i].value = random_bytes(shop, random);
		records[i].headers = record_headers_encode(&header, header_count, space);
		records[i].header_count = (int32_t)header_count;
	}
}

/* Two cursors run together, since each must have a context of its own. */
static void check_read_back(uint64_t seed, struct workshop *shop, struct slice batch,
			    const struct record *records, size_t count)
{
	struct record_cursor cursors[2];
	struct record record;

	for (size_t c = 0; c < 2; c++)
		record_cursor_open(&cursors[c], &shop->codecs, batch);
	for (size_t i = 0; i < 2 * count; i++)
		assert_seeded(seed, record_cursor_next(&cursors[i % 2], &record) &&
					    records_equal(&record, &records[i / 2]));
	for (size_t c = 0; c < 2; c++) {
		assert_seeded(seed, !record_cursor_next(&cursors[c], &record) && !cursors[c].error);
		record_cursor_close(&cursors[c]);
	}
}

static void round_trip(uint64_t seed)
{
	struct random random = {seed};
	struct record records[300];
	struct batch_options options = batch_options_default();
	size_t count = 1 + random_below(&random, seed % 2 ? ARRAY_SIZE(records) : 3);
	void *shop;

	workshop_open(&shop);
	fill_records(shop, &random, records, count);
	for (size_t turn = 0; turn < 2 * CODEC_COUNT; turn++) {
		options.codec = turn % CODEC_COUNT;
		options.level = turn < CODEC_COUNT ? CODEC_DEFAULT_LEVEL
						   : (int)random_below(&random, 14) - 3;

		struct slice batch = workshop_batch(shop, &options, records, count);
		assert_seeded(seed, batch_size(batch.data) == batch.size &&
					    batch_crc_matches(batch.data));
		check_read_back(seed, shop, batch, records, count);
	}
	workshop_close(&shop);
}

static void test_random_records_come_back_in_every_codec(void **state UNUSED)
{
	run_seeds(round_trip, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		workshop_test(test_crc32c),
		workshop_test(test_a_batch_byte_for_byte),
		workshop_test(test_headers_come_back_in_order),
		workshop_test(test_a_run_of_batches_is_split),
		workshop_test(test_markers),
		workshop_test(test_a_full_space_refuses_a_record_and_keeps_the_rest),
		workshop_test(test_a_thinned_batch_keeps_its_range),
		workshop_test(test_random_records_come_back_in_every_codec),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
