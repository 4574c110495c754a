#include "perf/options.h"

#include "tests/unit/unit.h"

static struct options options;
static struct error error;

static int parse(const char *line)
{
	static char text[256];
	char *arguments[16] = {"millrace-perf"};
	int count = 1;

	snprintf(text, sizeof(text), "%s", line);
	for (char *rest = *text ? text : NULL; rest;)
		arguments[count++] = strsep(&rest, " ");
	return options_parse(&options, count, arguments, &error);
}

static void test_options_change_a_workload_from_either_side(void **state UNUSED)
{
	assert_int_equal(parse("--connections 7 BULK --record-size=2K --warm-up 250ms"), 0);
	assert_string_equal(options.workload.name, "bulk");
	assert_int_equal(options.workload.connections, 7);
	assert_int_equal(options.workload.record_size, 2048);
	assert_int_equal(options.workload.records, 256);
	assert_int_equal(options.warm_up_ns, 250 * NS_PER_MS);
	assert_int_equal(options.duration_ns, 10 * NS_PER_S);
}

static void test_a_load_that_ends_itself_has_no_default_duration(void **state UNUSED)
{
	assert_int_equal(parse("bulk --bytes 1G"), 0);
	assert_int_equal(options.duration_ns, 0);
	assert_int_equal(options.warm_up_ns, 0);
	assert_int_equal(parse("catch-up"), 0);
	assert_int_equal(options.duration_ns, 0);
	assert_int_equal(parse("catch-up --duration 1.5m"), 0);
	assert_int_equal(options.duration_ns, 90 * NS_PER_S);
}

static void test_a_given_topic_setting_replaces_the_workloads(void **state UNUSED)
{
	assert_int_equal(parse("replicated --topic-config a=b"), 0);
	assert_int_equal(options.topic_config_count, 2);
	assert_string_equal(options.topic_configs[1], "min.insync.replicas=2");
	assert_int_equal(parse("replicated --topic-config=min.insync.replicas=3"), 0);
	assert_int_equal(options.topic_config_count, 1);
	assert_string_equal(options.topic_configs[0], "min.insync.replicas=3");
}

static void test_every_named_workload_is_valid(void **state UNUSED)
{
	for (size_t i = 0; i < workload_count; i++)
		assert_int_equal(parse(workloads[i].name), 0);
}

static void test_mistakes_are_named(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"", "name a workload"},
		{"smal", "did you mean 'small'"},
		{"small bulk", "'bulk' is one argument too many"},
		{"small -x", "unknown option '-x'"},
		{"small --conections 1", "did you mean '--connections'"},
		{"small --rate", "--rate needs a value"},
		{"small --rate -1", "--rate: "},
		{"small --in-flight 6", "--in-flight: "},
		{"small --record-size 7", "--record-size: "},
		{"small --duration 0", "'0' is not a time"},
		{"small --duration nan", "'nan' is not a time"},
		{"small --duration 5x", "'5x' is not a time"},
		{"small --warm-up s", "'s' is not a time"},
		{"small --topic=", "the value is empty"},
		{"small --topic-config =1", "not KEY=VALUE"},
		{"small --read-back some", "--read-back: "},
		{"small --batches 17", "needs as many partitions"},
		{"partitions --records 100 --record-size 1M", "over 100 MiB"},
		{"small --partitions 1000000 --consumers 100", "would track over"},
		{"bulk --bytes 1M --warm-up 1", "leave out --warm-up"},
		{"catch-up --topic a --backlog-topic a", "must differ"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(parse(cases[i][0]) < 0);
		if (!strstr(error.text, cases[i][1]))
			fail_msg("'%s' gave: %s", cases[i][0], error.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_options_change_a_workload_from_either_side),
		cmocka_unit_test(test_a_load_that_ends_itself_has_no_default_duration),
		cmocka_unit_test(test_a_given_topic_setting_replaces_the_workloads),
		cmocka_unit_test(test_every_named_workload_is_valid),
		cmocka_unit_test(test_mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
