/* Settings, and what making a producer does and refuses. */
#include <stdio.h>

#include "client/settings.h"
#include "tests/unit/client/support/rig.h"

static struct tuning tuning_with(const char *pairs)
{
	struct millrace_settings *settings = millrace_settings_new();
	struct checked_settings checked;
	struct error error;

	set_pairs(settings, pairs);
	assert_int_equal(settings_check(settings, &checked, &error), 0);
	millrace_settings_free(settings);
	return checked.tuning;
}

static void test_the_defaults_are_javas(void **state UNUSED)
{
	struct tuning tuning = tuning_with("");

	assert_int_equal(tuning.batch_size, 16 * KIB);
	assert_int_equal(tuning.buffer_memory, 32 * MIB);
	assert_int_equal(tuning.metadata_max_age_ms, 5 * 60000);
	assert_int_equal(tuning.connections_max_idle_ms, 9 * 60000);
	assert_int_equal(tuning.reconnect_backoff_ms, 50);
	assert_int_equal(tuning.max_in_flight, 5);
	assert_int_equal(tuning.acks, -1);
	assert_true(tuning.idempotent);
}

static void test_settings_follow_from_others(void **state UNUSED)
{
	assert_false(tuning_with("acks=1").idempotent);
	assert_false(tuning_with("retries=0").idempotent);
	assert_true(tuning_with("ACKS=-1").idempotent);
	assert_int_equal(tuning_with("linger.ms=100000").delivery_timeout_ms, 130000);
	assert_int_equal(tuning_with("max.request.size=500").batch_size, 500);
}

static void test_a_bad_setting_is_named_and_changes_nothing(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{"linger.ms", "soon", "linger.ms: 'soon'"},
		{"linger.ms", "-1", "linger.ms"},
		{"lingr.ms", "1", "did you mean linger.ms?"},
		{"acks", "2", "acks"},
		{"compression.type", "brotli", "zstd"},
		{"transactional.id", "x", "no transactions"},
		{"key.serializer", "x", "millrace_settings_set_key_serializer"},
		{"ssl.provider", "x", "not a setting"},
		{"a\nb", "x", "a\\x0ab"},
	};
	struct millrace_settings *settings = millrace_settings_new();
	struct checked_settings checked;
	struct error error;

	assert_int_equal(millrace_settings_set(settings, "linger.ms", " 7 "), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(millrace_settings_set(settings, cases[i][0], cases[i][1]),
			     MILLRACE_INVALID_SETTING, cases[i][2]);
	assert_int_equal(settings_check(settings, &checked, &error), 0);
	assert_int_equal(checked.tuning.linger_ms, 7);
	assert_int_equal(millrace_settings_set(settings, "linger.ms", NULL), 0);
	assert_int_equal(settings_check(settings, &checked, &error), 0);
	assert_int_equal(checked.tuning.linger_ms, 5);
	millrace_settings_free(settings);
}

static void test_creation_refuses_what_cannot_work(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"bootstrap.servers=,", "set bootstrap.servers"},
		{"bootstrap.servers=localhost", "has no port"},
		{"bootstrap.servers=localhost:1,:2", "':2' is not HOST:PORT"},
		{"enable.idempotence=true acks=1", "needs acks=all"},
		{"max.in.flight.requests.per.connection=6", "lower it to 5"},
		{"delivery.timeout.ms=1000", "at least linger.ms plus request.timeout.ms"},
		{"security.protocol=TLS", "security.protocol"},
		{"security.protocol=SASL_PLAINTEXT", "set sasl.mechanism"},
		{"security.protocol=SSL ssl.truststore.location=/nonexistent", "ssl.truststore"},
		{"nic.config=ports.ini", "link with millrace-dpdk"},
		{"nic.config=ports.ini sender.thread=false", "link with millrace-dpdk"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_new();

		set_pairs(rig->settings, cases[i][0]);
		assert_fails(millrace_producer_new(rig->settings, &rig->producer),
			     MILLRACE_INVALID_SETTING, cases[i][1]);
		assert_null(rig->producer);
		rig_finish(rig);
	}
}

static void test_a_file_is_read_however_it_was_saved(void **state UNUSED)
{
	static const char text[] = "\xef\xbb\xbf# tuned\r\nLinger.ms = 9 \r\nbatch.size: many";
	struct millrace_settings *settings = millrace_settings_new();
	char path[] = "/tmp/millrace-settings-XXXXXX";
	int descriptor = mkstemp(path);
	struct checked_settings checked;
	struct error error;

	assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
	close(descriptor);
	assert_fails(millrace_settings_load(settings, path), MILLRACE_INVALID_SETTING,
		     ":3: batch.size");
	unlink(path);
	assert_int_equal(settings_check(settings, &checked, &error), 0);
	assert_int_equal(checked.tuning.linger_ms, 9);
	assert_fails(millrace_settings_load(settings, path), MILLRACE_INVALID_SETTING, path);
	millrace_settings_free(settings);
}

static void test_nothing_connects_before_the_first_use(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "sender.thread=false");

	assert_int_equal(millrace_poll(rig->producer, 20), 0);
	rig_flush(rig);
	assert_int_equal(MOCK_GET(&rig->mock, accepted), 0);
	assert_int_equal(millrace_partition_count(rig->producer, "t"), MODEL_PARTITIONS);
	assert_true(MOCK_GET(&rig->mock, accepted) > 0);
	rig_finish(rig);
}

static void test_null_arguments_are_refused(void **state UNUSED)
{
	struct millrace_producer *producer;

	assert_int_equal(millrace_settings_set(NULL, "acks", "1"), MILLRACE_NO_MEMORY);
	assert_int_equal(millrace_producer_new(NULL, &producer), MILLRACE_NO_MEMORY);
	assert_int_equal(millrace_send(NULL, NULL), MILLRACE_INVALID_ARGUMENT);
	assert_int_equal(millrace_flush(NULL, 0), MILLRACE_INVALID_ARGUMENT);
	assert_int_equal(millrace_close(NULL, 0), MILLRACE_INVALID_ARGUMENT);
	assert_int_equal(millrace_poll(NULL, 0), MILLRACE_INVALID_ARGUMENT);
	assert_int_equal(millrace_producer_free(NULL), MILLRACE_OK);
	assert_string_equal(millrace_status_name(MILLRACE_REFUSED), "REFUSED");
	assert_string_equal(millrace_status_name(INT32_MIN), "UNRECOGNISED");
}

/* Programs are compiled against these, so none may ever move. */
static void test_the_public_layouts_are_fixed(void **state UNUSED)
{
	static const size_t offsets[][2] = {
		{offsetof(struct millrace_record, value), 32},
		{offsetof(struct millrace_record, tag), 64},
		{offsetof(struct millrace_record, partition), 80},
		{offsetof(struct millrace_delivery, offset), 32},
		{offsetof(struct millrace_delivery, possibly_written), 60},
		{offsetof(struct millrace_serialization, is_null), 48},
		{offsetof(struct millrace_interceptor, on_close), 40},
		{sizeof(struct millrace_header), 24},
	};

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		assert_int_equal(offsets[i][0], offsets[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_defaults_are_javas),
		cmocka_unit_test(test_settings_follow_from_others),
		cmocka_unit_test(test_a_bad_setting_is_named_and_changes_nothing),
		cmocka_unit_test(test_creation_refuses_what_cannot_work),
		cmocka_unit_test(test_a_file_is_read_however_it_was_saved),
		cmocka_unit_test(test_nothing_connects_before_the_first_use),
		cmocka_unit_test(test_null_arguments_are_refused),
		cmocka_unit_test(test_the_public_layouts_are_fixed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
