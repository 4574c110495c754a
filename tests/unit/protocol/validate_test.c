/* Each rule, and what a verdict holds. tests/protocol/ checks the codes against Kafka itself. */
#include <errno.h>

#include "protocol/batch_validate.h"
#include "tests/unit/protocol/workshop.h"

static struct batch_rules rules;
static struct batch_origin origin;
static struct batch_verdict verdict;

static int begin(void **state)
{
	workshop_open(state);

	struct workshop *shop = *state;
	rules = (struct batch_rules){.max_message_bytes = MIB,
				     .codec = CODEC_AS_PRODUCED,
				     .timestamp_before_max_ms = -1,
				     .timestamp_after_max_ms = INT64_MAX};
	origin = (struct batch_origin){13, NOW_MS, &shop->codecs, &shop->arena};
	verdict = (struct batch_verdict){0};
	return 0;
}

static int end(void **state)
{
	heap_free(origin.codecs->heap, verdict.copy);
	return workshop_close(state);
}

/* Also checks what holds for every verdict. */
static int judge(struct slice records)
{
	uint8_t *input = exact_copy(records);

	heap_free(origin.codecs->heap, verdict.copy);
	int result = batch_validate((struct slice){input, records.size}, &rules, &origin, &verdict);
	bool untouched = slice_equal((struct slice){input, records.size}, records);
	if (verdict.batch.data == input)
		verdict.batch.data = records.data;
	free(input);

	assert_true(untouched);
	assert_int_equal(verdict.message.size > 0,
			 result > 0 || result == KAFKA_UNKNOWN_SERVER_ERROR);
	if (result) {
		assert_null(verdict.copy);
		return result;
	}
	assert_ptr_equal(verdict.batch.data, verdict.copy ? verdict.copy : records.data);
	assert_int_equal(batch_size(verdict.batch.data), verdict.batch.size);
	assert_true(batch_crc_matches(verdict.batch.data));
	return result;
}

static const struct record usual[] = {
	{.offset = 0, .timestamp = NOW_MS, .key = {(const uint8_t *)"key", 3}},
	{.offset = 1, .timestamp = NOW_MS + 10, .value = {(const uint8_t *)"value", 5}},
	{.offset = 2, .timestamp = NOW_MS - 10, .key = {(const uint8_t *)"", 0}},
};

static uint8_t *sample(struct workshop *shop, enum codec codec)
{
	struct batch_options options = batch_options_default();

	options.codec = codec;
	options.producer_id = 7;
	options.producer_epoch = 8;
	options.base_sequence = 9;
	return (uint8_t *)workshop_batch(shop, &options, usual, ARRAY_SIZE(usual)).data;
}

static struct slice sealed(uint8_t *batch)
{
	batch_update_crc(batch);
	return (struct slice){batch, batch_size(batch)};
}

static void assert_usual_records(struct workshop *shop)
{
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, &shop->codecs, verdict.batch);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		assert_true(record_cursor_next(&cursor, &record) &&
			    records_equal(&record, &usual[i]));
	record_cursor_close(&cursor);
}

static void test_a_good_batch_is_not_copied(void **state)
{
	for (enum codec codec = CODEC_NONE; codec < CODEC_COUNT; codec++) {
		assert_int_equal(judge(sealed(sample(*state, codec))), KAFKA_NONE);
		assert_null(verdict.copy);
		assert_int_equal(verdict.log_append_time_ms, -1);
	}
}

static void test_framing(void **state)
{
	struct slice batch = sealed(sample(*state, CODEC_NONE));
	uint8_t *twice = workshop_zeros(*state, 2 * batch.size);

	assert_int_equal(batch_validate((struct slice){0}, &rules, &origin, &verdict),
			 KAFKA_INVALID_RECORD);
	memcpy(mempcpy(twice, batch.data, batch.size), batch.data, batch.size);
	for (size_t size = 0; size <= 2 * batch.size; size++) {
		bool one = size >= batch.size && size < 2 * batch.size;

		assert_int_equal(judge((struct slice){twice, size}),
				 one ? 0 : KAFKA_INVALID_RECORD);
		assert_int_equal(verdict.batch.size, one ? batch.size : 0);
	}
	for (int32_t length = -1; length < BATCH_HEADER_SIZE - BATCH_PREFIX_SIZE; length++) {
		batch_set_length(twice, length);
		assert_int_equal(
			judge((struct slice){twice, BATCH_PREFIX_SIZE + (size_t)MAX(length, 0)}),
			KAFKA_CORRUPT_MESSAGE);
	}
}

static void test_any_flipped_bit_that_the_crc_covers_is_caught(void **state)
{
	uint8_t *batch = sample(*state, CODEC_NONE);

	for (size_t bit = 8 * BATCH_AT_CRC; bit < 8 * batch_size(batch); bit++) {
		batch[bit / 8] ^= 1 << bit % 8;
		assert_int_equal(judge((struct slice){batch, batch_size(batch)}),
				 KAFKA_CORRUPT_MESSAGE);
		batch[bit / 8] ^= 1 << bit % 8;
	}
}

static void test_header_fields(void **state)
{
	static const struct {
		size_t position;
		uint8_t byte;
		enum kafka_error code;
	} changes[] = {
		{BATCH_AT_BASE_OFFSET + 7, 1, KAFKA_INVALID_RECORD},
		{BATCH_AT_LEADER_EPOCH, 5, KAFKA_NONE},
		{BATCH_AT_MAGIC, 1, KAFKA_INVALID_RECORD},
		{BATCH_AT_MAGIC, 3, KAFKA_CORRUPT_MESSAGE},
		{BATCH_AT_ATTRIBUTES + 1, BATCH_CONTROL, KAFKA_INVALID_RECORD},
		{BATCH_AT_ATTRIBUTES + 1, BATCH_TRANSACTIONAL, KAFKA_NONE},
		{BATCH_AT_ATTRIBUTES + 1, CODEC_GZIP, KAFKA_UNKNOWN_SERVER_ERROR},
		{BATCH_AT_ATTRIBUTES + 1, CODEC_COUNT, KAFKA_UNKNOWN_SERVER_ERROR},
		{BATCH_AT_LAST_OFFSET_DELTA + 3, 3, KAFKA_INVALID_RECORD},
		{BATCH_AT_BASE_SEQUENCE, 0x80, KAFKA_INVALID_RECORD},
		{BATCH_AT_RECORD_COUNT, 0x80, KAFKA_INVALID_RECORD},
		{BATCH_AT_RECORD_COUNT + 3, 0, KAFKA_INVALID_RECORD},
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		uint8_t *batch = sample(*state, CODEC_NONE);

		batch[changes[i].position] = changes[i].byte;
		assert_int_equal(judge(sealed(batch)), changes[i].code);
	}
}

static void test_zstd_needs_version_7(void **state)
{
	origin.produce_version = 6;
	assert_int_equal(judge(sealed(sample(*state, CODEC_ZSTD))),
			 KAFKA_UNSUPPORTED_COMPRESSION_TYPE);
	origin.produce_version = 7;
	assert_int_equal(judge(sealed(sample(*state, CODEC_ZSTD))), KAFKA_NONE);
}

static void test_size_limits(void **state)
{
	struct slice batch = sealed(sample(*state, CODEC_NONE));

	rules.max_message_bytes = (int32_t)batch.size;
	rules.segment_bytes = (int64_t)batch.size;
	assert_int_equal(judge(batch), KAFKA_NONE);
	rules.segment_bytes--;
	rules.log_append_time = true;
	assert_int_equal(judge(batch), KAFKA_RECORD_LIST_TOO_LARGE);
	rules.codec = CODEC_GZIP;
	assert_int_equal(judge(batch), KAFKA_MESSAGE_TOO_LARGE);

	rules = (struct batch_rules){.max_message_bytes = (int32_t)batch.size - 1};
	assert_int_equal(judge(batch), KAFKA_MESSAGE_TOO_LARGE);

	rules.max_message_bytes = MIB;
	origin.codecs->decompressed_limit = batch.size - BATCH_HEADER_SIZE - 1;
	assert_int_equal(judge(sealed(sample(*state, CODEC_LZ4))), KAFKA_MESSAGE_TOO_LARGE);
}

static void test_records_must_match_their_count_and_sizes(void **state)
{
	struct slice batch = sealed(sample(*state, CODEC_NONE));
	struct slice whole = {batch.data + BATCH_HEADER_SIZE, batch.size - BATCH_HEADER_SIZE};

	for (enum codec codec = CODEC_NONE; codec < CODEC_COUNT; codec++) {
		for (struct slice cut = {whole.data, 0}; cut.size <= whole.size; cut.size++) {
			struct slice payload = workshop_compress(*state, codec, cut);

			assert_int_equal(judge(workshop_wrap(*state, codec, payload, 3)),
					 cut.size < whole.size ? KAFKA_INVALID_RECORD : KAFKA_NONE);
			if (cut.size == whole.size)
				assert_int_equal(judge(workshop_wrap(*state, codec, payload, 2)),
						 KAFKA_INVALID_RECORD);
		}
	}
}

static void test_each_bad_record_is_named(void **state)
{
	for (enum codec codec = CODEC_NONE; codec < CODEC_COUNT; codec++) {
		struct slice batch = sealed(sample(*state, codec));

		rules.compacted = false;
		rules.timestamp_before_max_ms = rules.timestamp_after_max_ms = 10;
		assert_int_equal(judge(batch), KAFKA_NONE);

		rules.compacted = true;
		assert_int_equal(judge(batch), KAFKA_INVALID_RECORD);
		assert_int_equal(verdict.record_error_count, 1);
		assert_int_equal(verdict.record_errors[0].index, 1);

		rules.timestamp_before_max_ms = 9;
		assert_int_equal(judge(batch), KAFKA_INVALID_TIMESTAMP);
		assert_int_equal(verdict.record_error_count, 2);
		assert_slice(verdict.record_errors[1].message,
			     SLICE("Timestamp 1699999999990 is more than 9 ms before the broker's "
				   "time, 1700000000000"));

		rules.compacted = false;
		rules.timestamp_before_max_ms = 10;
		rules.timestamp_after_max_ms = 9;
		assert_int_equal(judge(batch), KAFKA_INVALID_TIMESTAMP);
		assert_int_equal(verdict.record_errors[0].index, 1);
	}
}

static void test_the_list_of_bad_records_is_bounded_and_optional(void **state)
{
	struct batch_options options = batch_options_default();
	struct record records[BATCH_RECORD_ERROR_LIMIT + 5];

	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		records[i] = (struct record){.offset = (int64_t)i};
	struct slice batch = workshop_batch(*state, &options, records, ARRAY_SIZE(records));

	rules.compacted = true;
	assert_int_equal(judge(batch), KAFKA_INVALID_RECORD);
	assert_int_equal(verdict.record_error_count, BATCH_RECORD_ERROR_LIMIT);
	origin.arena = NULL;
	assert_int_equal(judge(batch), KAFKA_INVALID_RECORD);
	assert_int_equal(verdict.record_error_count, 0);
}

static void test_no_limit_admits_any_timestamp(void **state)
{
	struct batch_options options = batch_options_default();
	const struct record records[] = {
		{.offset = 0, .timestamp = INT64_MIN},
		{.offset = 1, .timestamp = INT64_MAX},
		{.offset = 2, .timestamp = INT64_MIN + NOW_MS},
	};

	rules.timestamp_before_max_ms = INT64_MAX;
	assert_int_equal(judge(workshop_batch(*state, &options, records, 3)), KAFKA_NONE);
}

static void test_the_max_timestamp_is_recomputed(void **state)
{
	for (enum codec codec = CODEC_NONE; codec < CODEC_COUNT; codec++) {
		uint8_t *batch = sample(*state, codec);

		batch_set_max_timestamp(batch, NO_TIMESTAMP);
		assert_int_equal(judge(sealed(batch)), KAFKA_NONE);
		assert_slice(verdict.batch, sealed(sample(*state, codec)));
	}
}

static void test_log_append_time(void **state)
{
	uint8_t *batch = sample(*state, CODEC_SNAPPY);

	rules.log_append_time = true;
	rules.timestamp_before_max_ms = 0;
	origin.now_ms = NOW_MS + 500;
	assert_int_equal(judge(sealed(batch)), KAFKA_NONE);
	assert_int_equal(verdict.log_append_time_ms, NOW_MS + 500);
	assert_int_equal(batch_max_timestamp(verdict.batch.data), NOW_MS + 500);
	assert_int_equal(batch_attributes(verdict.batch.data),
			 BATCH_LOG_APPEND_TIME | CODEC_SNAPPY);

	batch_set_attributes(batch, BATCH_LOG_APPEND_TIME | CODEC_SNAPPY);
	assert_int_equal(judge(sealed(batch)), KAFKA_INVALID_TIMESTAMP);
	assert_int_equal(verdict.record_error_count, 3);
}

static void test_recompression_keeps_the_records_and_the_producer(void **state)
{
	for (enum codec from = CODEC_NONE; from < CODEC_COUNT; from++) {
		for (rules.codec = CODEC_NONE; rules.codec < CODEC_COUNT; rules.codec++) {
			assert_int_equal(judge(sealed(sample(*state, from))), KAFKA_NONE);
			assert_int_equal(verdict.copy != NULL, from != rules.codec);
			assert_slice(verdict.batch, sealed(sample(*state, rules.codec)));
			assert_usual_records(*state);
		}
	}
}

static void test_misnumbered_records_are_renumbered(void **state)
{
	uint8_t *batch = sample(*state, CODEC_NONE);

	batch[BATCH_HEADER_SIZE + 3] = 0x31; /* the first offset delta becomes -25 */
	assert_int_equal(judge(sealed(batch)), KAFKA_NONE);
	assert_usual_records(*state);

	/* Kafka refuses compressed ones, unless it has to recompress them anyway. */
	struct slice records = {batch + BATCH_HEADER_SIZE, batch_size(batch) - BATCH_HEADER_SIZE};
	struct slice compressed =
		workshop_wrap(*state, CODEC_LZ4, workshop_compress(*state, CODEC_LZ4, records), 3);
	assert_int_equal(judge(compressed), KAFKA_UNKNOWN_SERVER_ERROR);
	rules.codec = CODEC_GZIP;
	assert_int_equal(judge(compressed), KAFKA_NONE);
}

static void test_a_short_heap_is_no_fault_of_the_batch(void **state)
{
	struct slice plain = sealed(sample(*state, CODEC_NONE));

	origin.codecs->heap->limit = 0;
	assert_int_equal(judge(plain), KAFKA_NONE);
	assert_int_equal(judge(sealed(sample(*state, CODEC_GZIP))), -ENOMEM);
	rules.log_append_time = true;
	assert_int_equal(judge(plain), -ENOMEM);
	rules.codec = CODEC_ZSTD;
	assert_int_equal(judge(plain), -ENOMEM);
}

#define validation_test(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		validation_test(test_a_good_batch_is_not_copied),
		validation_test(test_framing),
		validation_test(test_any_flipped_bit_that_the_crc_covers_is_caught),
		validation_test(test_header_fields),
		validation_test(test_zstd_needs_version_7),
		validation_test(test_size_limits),
		validation_test(test_records_must_match_their_count_and_sizes),
		validation_test(test_each_bad_record_is_named),
		validation_test(test_the_list_of_bad_records_is_bounded_and_optional),
		validation_test(test_no_limit_admits_any_timestamp),
		validation_test(test_the_max_timestamp_is_recomputed),
		validation_test(test_log_append_time),
		validation_test(test_recompression_keeps_the_records_and_the_producer),
		validation_test(test_misnumbered_records_are_renumbered),
		validation_test(test_a_short_heap_is_no_fault_of_the_batch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
