/* From a record to a batch: what is refused, where it goes, and the user's hooks on the way. */
#include <stdio.h>

#include "protocol/record.h"
#include "tests/unit/client/support/rig.h"

static struct millrace_record record_for(const char *topic, int32_t partition)
{
	struct millrace_record record = MILLRACE_RECORD_INIT;

	record.topic = topic;
	record.partition = partition;
	return record;
}

/* Once the mock has stopped. The batch is not compressed, so the slices last. */
static struct record first_of_last_batch(struct rig *rig)
{
	const struct byte_vector *batch = &rig->mock.model.last_batch;
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, NULL, (struct slice){batch->data, batch->size});
	assert_true(record_cursor_next(&cursor, &record));
	record_cursor_close(&cursor);
	return record;
}

static void test_every_part_of_a_record_arrives(void **state UNUSED)
{
	static const uint8_t large[5000] = {7};
	const struct millrace_header headers[] = {{"null", NULL, 9},
						  {"large", large, sizeof(large)}};
	struct rig *rig = rig_open(rig_new(), "");
	struct millrace_record record = record_for("t", MILLRACE_ANY_PARTITION);
	struct record_header header;

	record.key = "";
	record.headers = headers;
	record.header_count = ARRAY_SIZE(headers);
	record.timestamp_ms = 1234;
	assert_int_equal(rig_send_record(rig, record, 50, 0), 0);
	rig_flush(rig);
	rig_check(rig);

	struct record stored = first_of_last_batch(rig);
	assert_true(stored.key.data && stored.key.size == 0 && stored.value.size == 50);
	assert_int_equal(stored.timestamp, 1234);
	assert_true(record_header_next(&stored.headers, &header) && !header.value.data);
	assert_true(record_header_next(&stored.headers, &header));
	assert_true(slice_equal(header.value, (struct slice){large, sizeof(large)}));
	assert_int_equal(rig_delivery(rig, 0)->timestamp_ms, 1234);
	assert_int_equal(rig_delivery(rig, 0)->partition, millrace_partition_for_key("", 0, 3));
	rig_free(rig);
}

static void test_the_brokers_time_is_reported_when_it_sets_one(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "");

	MOCK_DO(&rig->mock, rig->mock.model.append_time_ms = 77);
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig_delivery(rig, 0)->timestamp_ms, 77);
	rig_finish(rig);
}

static void test_a_record_that_makes_no_sense_is_refused(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "");
	struct millrace_record bad[7];
	struct {
		struct millrace_record record;
		uint64_t later_field;
	} newer = {record_for("t", 0), 1};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = record_for("t", 0);
	bad[0].topic = NULL;
	bad[1].topic = "no spaces";
	bad[2].partition = -2;
	bad[3].timestamp_ms = -2;
	bad[4].header_count = bad[5].header_count = 1;
	bad[5].headers = &(struct millrace_header){0};
	bad[6].struct_size = 0;
	newer.record.struct_size = sizeof(newer);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(millrace_send(rig->producer, &bad[i]), MILLRACE_INVALID_ARGUMENT);
	assert_fails(millrace_send(rig->producer, &newer.record), MILLRACE_INVALID_ARGUMENT,
		     "newer");

	newer.later_field = 0;
	newer.record.value = "";
	newer.record.value_size = SIZE_MAX;
	assert_int_equal(millrace_send(rig->producer, &newer.record), MILLRACE_RECORD_TOO_LARGE);
	rig_finish(rig);
}

static void test_the_size_limits_are_exact(void **state UNUSED)
{
	static const char *const limits[] = {"max.request.size", "buffer.memory"};
	/* A batch's header, and a record's own nine bytes. */
	const size_t largest = 5000 - BATCH_HEADER_SIZE - 9;

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct rig *rig = rig_new();

		assert_int_equal(millrace_settings_set(rig->settings, limits[i], "5000"), 0);
		rig_open(rig, "");
		assert_fails(rig_send_record(rig, record_for("t", 0), largest + 1, 0),
			     MILLRACE_RECORD_TOO_LARGE, limits[i]);
		for (int32_t j = 0; j < 6; j++)
			assert_int_equal(rig_send_record(rig, record_for("t", j % 3), largest, 0),
					 0);
		rig_flush(rig);
		rig_check(rig);
		assert_int_equal(rig->delivered, 6);
		assert_int_equal(rig->mock.model.largest_request, 5000);
		rig_free(rig);
	}
}

static void test_a_topic_or_partition_that_cannot_be_had_is_an_error(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "max.block.ms=20");
	int status;

	RIG_AWAIT((status = rig_send_record(rig, record_for("gone", 0), 4, 0)) !=
		  MILLRACE_TIMED_OUT);
	assert_fails(status, MILLRACE_UNKNOWN_TOPIC, "topic 'gone' does not exist");
	RIG_AWAIT((status = rig_try(rig, 3)) != MILLRACE_TIMED_OUT);
	assert_fails(status, MILLRACE_UNKNOWN_PARTITION, "has 3 partitions");
	rig_finish(rig);

	/* Waiting cannot mend this one, so it does not wait. */
	rig = rig_open(rig_new(), "max.block.ms=9223372036854775807");
	assert_fails(rig_send_record(rig, record_for("secret", 0), 4, 0), MILLRACE_NOT_AUTHORIZED,
		     "TOPIC_AUTHORIZATION_FAILED");
	rig_finish(rig);
}

static void test_records_without_a_key_stick_for_half_a_batch_and_then_move(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "linger.ms=1000000 batch.size=2000");
	unsigned moves = 0;

	rig_send(rig, MILLRACE_ANY_PARTITION, 3000);
	rig_flush(rig);
	rig_check(rig);
	for (unsigned i = 1; i < 3000; i++)
		moves += rig_delivery(rig, i)->partition != rig_delivery(rig, i - 1)->partition;
	assert_in_range(moves, 2, 3000 / 9);
	for (size_t i = 0; i < MODEL_PARTITIONS; i++)
		assert_true(rig->mock.model.logs[0][i].count > 0);
	rig_free(rig);
}

static void test_one_request_takes_a_brokers_batches_of_every_topic(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "linger.ms=1000000");

	for (int32_t i = 0; i < 12; i++)
		assert_int_equal(rig_send_record(rig, record_for(i % 2 ? "t" : "u", i % 3), 9, 0),
				 0);
	rig_flush(rig);
	rig_check(rig);
	assert_int_equal(rig->delivered, 12);
	assert_int_equal(rig->mock.model.requests[API_PRODUCE], MODEL_BROKERS);
	rig_free(rig);
}

static void test_each_codec_compresses_and_survives_a_split(void **state UNUSED)
{
	for (enum codec codec = CODEC_NONE; codec < CODEC_COUNT; codec++) {
		struct rig *rig = rig_new();

		millrace_settings_set(rig->settings, "compression.type", codec_name(codec));
		rig_open(rig, "linger.ms=1000000 batch.size=200000");
		MOCK_DO(&rig->mock, rig->mock.model.largest_batch = 1000);
		rig_send(rig, 0, 2000);
		rig_flush(rig);
		rig_check(rig);
		assert_int_equal(rig->delivered, 2000);
		assert_true(rig->mock.model.logs[0][0].batch_count > 2);
		assert_int_equal(batch_codec(rig->mock.model.last_batch.data), codec);
		rig_free(rig);
	}
}

static int32_t by_first_key_byte(void *context UNUSED, const struct millrace_record *record,
				 int32_t partition_count UNUSED)
{
	return record->key ? *(const char *)record->key - '0' : MILLRACE_ANY_PARTITION;
}

/* The object is a number, and `size` is the width to print it in. */
static ptrdiff_t in_decimal(void *calls, struct millrace_serialization *job)
{
	int number = *(const int *)job->object;

	++*(int *)calls;
	if (number < 0)
		return -7;
	if (job->object_size <= job->capacity)
		memset(job->bytes, '0' + number, job->object_size);
	return (ptrdiff_t)job->object_size;
}

static void test_a_partitioner_sees_what_the_serializer_made(void **state UNUSED)
{
	struct rig *rig = rig_new();
	struct millrace_record record = record_for("t", MILLRACE_ANY_PARTITION);
	int calls = 0, key = 5;

	millrace_settings_set_key_serializer(rig->settings, in_decimal, &calls);
	millrace_settings_set_partitioner(rig->settings, by_first_key_byte, NULL);
	rig_open(rig, "");
	assert_int_equal(rig_send_record(rig, record, 4, 0), 0);
	assert_int_equal(calls, 0);
	rig_flush(rig);

	record.key = &key;
	record.key_size = 1;
	assert_fails(rig_send_record(rig, record, 4, 0), MILLRACE_UNKNOWN_PARTITION, "chose 5");
	key = -1;
	assert_fails(rig_send_record(rig, record, 4, 0), MILLRACE_SERIALIZER_FAILED, "-7");
	key = 2;
	record.key_size = 9000;
	assert_int_equal(rig_send_record(rig, record, 4, 0), 0);
	assert_int_equal(calls, 4);
	rig_flush(rig);
	rig_check(rig);
	assert_int_equal(rig_delivery(rig, 3)->partition, 2);
	assert_int_equal(first_of_last_batch(rig).key.size, 9000);
	assert_int_equal(first_of_last_batch(rig).key.data[8999], '2');
	rig_free(rig);
}

static ptrdiff_t as_first_header(void *context UNUSED, struct millrace_serialization *job)
{
	const struct millrace_header *header = &job->record->headers[0];

	job->is_null = !header->value;
	if (header->value)
		memcpy(job->bytes, header->value, header->value_size);
	return (ptrdiff_t)header->value_size;
}

static void test_a_serializer_sees_the_headers_and_may_give_null(void **state UNUSED)
{
	static const struct millrace_header headers[] = {
		{"h", "ab", 2}, {"h", "", 0}, {"h", NULL, 0}};

	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		struct rig *rig = rig_new();
		struct millrace_record record = record_for("t", 0);

		millrace_settings_set_key_serializer(rig->settings, as_first_header, NULL);
		record.key = "an object";
		record.headers = &headers[i];
		record.header_count = 1;
		assert_int_equal(rig_send_record(rig_open(rig, ""), record, 4, 0), 0);
		rig_flush(rig);
		rig_check(rig);

		struct slice key = first_of_last_batch(rig).key;
		assert_int_equal(key.data == NULL, headers[i].value == NULL);
		assert_int_equal(key.size, headers[i].value_size);
		assert_memory_equal(key.data, "ab", key.size);
		rig_free(rig);
	}
}

static void test_a_value_has_its_own_serializer(void **state UNUSED)
{
	struct rig *rig = rig_new();
	struct millrace_record record = record_for("t", 0);

	/* With the record's own number, which is 0, as the rig expects. */
	record.headers = &(struct millrace_header){"h", "\0\0\0\0z", 5};
	record.header_count = 1;
	record.key = "key";
	record.key_size = 3;
	millrace_settings_set_value_serializer(rig->settings, as_first_header, NULL);
	assert_int_equal(rig_send_record(rig_open(rig, ""), record, 100, 0), 0);
	rig_flush(rig);
	rig_check(rig);
	assert_true(slice_equal(first_of_last_batch(rig).key, SLICE("key")));
	assert_true(slice_equal(first_of_last_batch(rig).value, SLICE("\0\0\0\0z")));
	rig_free(rig);
}

static void test_keys_can_be_ignored(void **state UNUSED)
{
	static const char keys[] = "abcdefghij";
	struct rig *rig = rig_open(rig_new(), "partitioner.ignore.keys=true linger.ms=1000000");
	struct millrace_record record = record_for("t", MILLRACE_ANY_PARTITION);

	record.key_size = 1;
	for (size_t i = 0; keys[i]; i++) {
		record.key = &keys[i];
		assert_int_equal(rig_send_record(rig, record, 4, 0), 0);
	}
	rig_flush(rig);
	for (unsigned i = 1; keys[i]; i++)
		assert_int_equal(rig_delivery(rig, i)->partition, rig_delivery(rig, 0)->partition);
	rig_finish(rig);
}

struct witness {
	char name, *story;
};

static void *note_send(void *context, struct millrace_record *record)
{
	const struct witness *witness = context;

	sprintf(witness->story + strlen(witness->story), "%c>%d ", witness->name,
		record->partition);
	record->partition++;
	return NULL;
}

static void note_acknowledgement(void *context, const struct millrace_delivery *delivery)
{
	const struct witness *witness = context;

	sprintf(witness->story + strlen(witness->story), "%c<%s ", witness->name,
		millrace_status_name(delivery->status));
}

/* Sends it to a topic whose name is on the heap. */
static void *lend_topic(void *context, struct millrace_record *record)
{
	char *name = must_copy_text(record->topic);

	note_send(context, record);
	record->topic = name;
	return name;
}

static void note_release(void *context, void *lent)
{
	const struct witness *witness = context;

	sprintf(witness->story + strlen(witness->story), "%c-%s ", witness->name, (char *)lent);
	free(lent);
}

static void note_close(void *context)
{
	const struct witness *witness = context;

	sprintf(witness->story + strlen(witness->story), "%c. ", witness->name);
}

static void add_witness(struct rig *rig, struct witness *witness,
			void *(*on_send)(void *, struct millrace_record *))
{
	const struct millrace_interceptor interceptor = {
		sizeof(interceptor),  witness,	 on_send, note_release,
		note_acknowledgement, note_close};

	assert_int_equal(millrace_settings_add_interceptor(rig->settings, &interceptor), 0);
}

static void test_interceptors_run_in_order_and_hear_of_refusals(void **state UNUSED)
{
	char story[200] = "";
	struct witness witnesses[] = {{'a', story}, {'b', story}};
	struct rig *rig = rig_new();

	for (size_t i = 0; i < ARRAY_SIZE(witnesses); i++)
		add_witness(rig, &witnesses[i], note_send);
	rig_open(rig, "");
	rig_send(rig, 0, 1);
	assert_int_equal(millrace_close(rig->producer, RIG_PATIENCE_MS), 0);
	assert_int_equal(rig_try(rig, 0), MILLRACE_CLOSED);
	assert_string_equal(story, "a>0 b>1 a<OK b<OK a>0 b>1 a<CLOSED b<CLOSED ");
	assert_int_equal(rig_delivery(rig, 0)->partition, 2);
	rig_finish(rig);
}

static void test_interceptors_are_told_when_their_memory_may_go(void **state UNUSED)
{
	char story[200] = "";
	struct witness witnesses[] = {{'a', story}, {'b', story}};
	struct rig *rig = rig_new();

	for (size_t i = 0; i < ARRAY_SIZE(witnesses); i++)
		add_witness(rig, &witnesses[i], lend_topic);
	rig_send(rig_open(rig, "sender.thread=false"), 0, 1);
	assert_string_equal(story, "a>0 b>1 b-t a-t ");
	story[0] = '\0';
	assert_fails(rig_send_record(rig, record_for("secret", 0), 4, 0), MILLRACE_NOT_AUTHORIZED,
		     "secret");
	assert_mentions(story, "b<NOT_AUTHORIZED b-secret a-secret ");
	assert_int_equal(millrace_close(rig->producer, RIG_PATIENCE_MS), 0);
	story[0] = '\0';
	rig_finish(rig);
	assert_string_equal(story, "a. b. ");
}

static void test_a_later_headers_interceptor_is_taken_if_it_uses_nothing_new(void **state UNUSED)
{
	struct millrace_settings *settings = millrace_settings_new();
	struct {
		struct millrace_interceptor known;
		void *newer;
	} later = {MILLRACE_INTERCEPTOR_INIT, NULL};

	later.known.struct_size = sizeof(later);
	assert_int_equal(millrace_settings_add_interceptor(settings, &later.known), 0);
	later.newer = &later;
	assert_fails(millrace_settings_add_interceptor(settings, &later.known),
		     MILLRACE_INVALID_ARGUMENT, "newer");
	later.known.struct_size = 0;
	assert_fails(millrace_settings_add_interceptor(settings, &later.known),
		     MILLRACE_INVALID_ARGUMENT, "MILLRACE_INTERCEPTOR_INIT");
	millrace_settings_free(settings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_part_of_a_record_arrives),
		cmocka_unit_test(test_the_brokers_time_is_reported_when_it_sets_one),
		cmocka_unit_test(test_a_record_that_makes_no_sense_is_refused),
		cmocka_unit_test(test_the_size_limits_are_exact),
		cmocka_unit_test(test_a_topic_or_partition_that_cannot_be_had_is_an_error),
		cmocka_unit_test(test_records_without_a_key_stick_for_half_a_batch_and_then_move),
		cmocka_unit_test(test_one_request_takes_a_brokers_batches_of_every_topic),
		cmocka_unit_test(test_each_codec_compresses_and_survives_a_split),
		cmocka_unit_test(test_a_partitioner_sees_what_the_serializer_made),
		cmocka_unit_test(test_a_serializer_sees_the_headers_and_may_give_null),
		cmocka_unit_test(test_a_value_has_its_own_serializer),
		cmocka_unit_test(test_keys_can_be_ignored),
		cmocka_unit_test(test_interceptors_run_in_order_and_hear_of_refusals),
		cmocka_unit_test(test_interceptors_are_told_when_their_memory_may_go),
		cmocka_unit_test(test_a_later_headers_interceptor_is_taken_if_it_uses_nothing_new),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
