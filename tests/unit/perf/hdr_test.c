#include "perf/hdr.h"

#include "base/random.h"
#include "perf/report/figures.h"
#include "tests/unit/unit.h"

static struct hdr first, second;

static void test_percentiles_of_small_values_are_exact(void **state UNUSED)
{
	hdr_clear(&first);
	assert_int_equal(hdr_percentile(&first, 50), 0);
	for (uint64_t value = 1; value <= 1000; value++)
		hdr_record(&first, value);
	assert_int_equal(hdr_percentile(&first, 0), 1);
	assert_int_equal(hdr_percentile(&first, 50), 500);
	assert_int_equal(hdr_percentile(&first, 99), 990);
	assert_int_equal(hdr_percentile(&first, 99.9), 999);
	assert_int_equal(hdr_percentile(&first, 100), 1000);
}

static void test_any_value_is_reported_within_a_thousandth(void **state UNUSED)
{
	struct random random = {1};

	for (unsigned bits = 0; bits < HDR_RANGE_BITS - 1; bits++) {
		uint64_t power = UINT64_C(1) << bits;
		uint64_t values[] = {power - 1, power, power + random_below(&random, power)};

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			hdr_clear(&first);
			hdr_record(&first, values[i]);
			hdr_record(&first, UINT64_MAX);
			assert_in_range(hdr_percentile(&first, 50), values[i],
					values[i] + values[i] / 1000);
			assert_int_equal(hdr_percentile(&first, 100), UINT64_MAX);
		}
	}
}

static void test_adding_keeps_both_tails(void **state UNUSED)
{
	hdr_clear(&first);
	hdr_clear(&second);
	for (int i = 0; i < 99; i++)
		hdr_record(&first, 10);
	hdr_record(&second, NS_PER_S);
	hdr_add(&first, &second);
	assert_int_equal(first.count, 100);
	assert_int_equal(hdr_percentile(&first, 99), 10);
	assert_int_equal(hdr_percentile(&first, 99.5), NS_PER_S);
}

static void test_figures_read_well_at_the_edges_of_their_units(void **state UNUSED)
{
	assert_string_equal(figure_count(0).text, "0");
	assert_string_equal(figure_count(999.6).text, "1,000");
	assert_string_equal(figure_count(12345678).text, "12,345,678");
	assert_string_equal(figure_time(8520).text, "8.52 us");
	assert_string_equal(figure_time(99990).text, "100 us");
	assert_string_equal(figure_time(999900).text, "1.00 ms");
	assert_string_equal(figure_time(12 * NS_PER_S).text, "12.0 s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_percentiles_of_small_values_are_exact),
		cmocka_unit_test(test_any_value_is_reported_within_a_thousandth),
		cmocka_unit_test(test_adding_keeps_both_tails),
		cmocka_unit_test(test_figures_read_well_at_the_edges_of_their_units),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
