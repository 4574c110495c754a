/* CUBIC against the figures of RFC 9438, and whole transfers in simulated time. */
#include "dataplane/net/tcp/cubic.h"
#include "tests/unit/dataplane/net/support/pair.h"
#include "tests/unit/unit.h"

#define SEGMENT 1000

static struct cubic after_loss_at(uint32_t segments)
{
	struct cubic cubic;

	cubic_init(&cubic, SEGMENT);
	cubic.window = segments * SEGMENT;
	cubic_reduce(&cubic, SEGMENT);
	cubic.window = cubic.threshold;
	return cubic;
}

/* Acknowledges a window in each round trip, in tenths. Returns the window in segments. */
static uint32_t run(struct cubic *cubic, uint64_t *now_ns, uint64_t rtt_ns, uint64_t duration_ns)
{
	for (uint64_t end_ns = *now_ns + duration_ns; *now_ns < end_ns; *now_ns += rtt_ns / 10)
		cubic_grow(cubic, cubic->window / 10, SEGMENT, rtt_ns, *now_ns);
	return cubic->window / SEGMENT;
}

/* From 700 to 1000 segments, K is the cube root of 300 / 0.4, or 9.09 s. */
static void test_the_curve_levels_off_at_the_old_window_and_then_climbs(void **state UNUSED)
{
	struct cubic cubic = after_loss_at(1000);
	uint64_t now_ns = NS_PER_S, rtt_ns = 100 * NS_PER_MS, half_k_ns = 4543 * NS_PER_MS;

	assert_in_range(cubic.window, 699999, 700000);
	assert_in_range(run(&cubic, &now_ns, rtt_ns, half_k_ns), 958, 966);
	assert_in_range(run(&cubic, &now_ns, rtt_ns, half_k_ns), 998, 1001);
	assert_in_range(run(&cubic, &now_ns, rtt_ns, 2 * half_k_ns), 1290, 1310);
}

static void test_a_short_path_grows_as_reno_would(void **state UNUSED)
{
	struct cubic cubic = after_loss_at(100);
	uint64_t now_ns = NS_PER_S;

	assert_in_range(run(&cubic, &now_ns, NS_PER_MS, 40 * NS_PER_MS), 90, 91); /* 0.53 a round */
}

static void test_time_at_rest_does_not_count(void **state UNUSED)
{
	struct cubic cubic = after_loss_at(1000);
	uint64_t now_ns = NS_PER_S, rtt_ns = 100 * NS_PER_MS;

	run(&cubic, &now_ns, rtt_ns, NS_PER_S);
	cubic_rest(&cubic);
	now_ns += 100 * NS_PER_S;
	assert_in_range(run(&cubic, &now_ns, rtt_ns, NS_PER_S), 850, 862);
}

static void test_a_second_loss_below_the_plateau_lowers_it_further(void **state UNUSED)
{
	struct cubic cubic = after_loss_at(1000);

	cubic_reduce(&cubic, SEGMENT);
	assert_in_range(cubic.plateau, 594990, 595000);
}

/* The share of a link of 1 Gb/s, with a round trip of 200 us, that the flows fill, in percent. */
static uint64_t utilisation(struct cable_faults faults, unsigned flows)
{
	static struct pair pair;
	const uint64_t size = 16 * MIB / flows, start_ns = NS_PER_S;

	faults.delay_ns = 100 * NS_PER_US;
	faults.byte_ps = 8000;
	faults.queue_ns = NS_PER_MS;
	pair = (struct pair){.clock.now_ns = start_ns, .random.state = 1};
	pair_start(&pair, (struct host_setup[]){host_defaults(1), host_defaults(2)}, faults);
	for (unsigned i = 0; i < flows; i++)
		pair_connect(&pair, (struct role){.to_send = size, .waits_for_end = true},
			     (struct role){.to_receive = size});
	assert_true(pair_finish(&pair, 600 * NS_PER_S));
	assert_int_equal(pair.failures + pair.unopened, 0);
	pair_stop(&pair);
	return 100 * flows * size * 8 / (pair.clock.now_ns - start_ns);
}

static void test_flows_fill_a_link_with_a_short_queue(void **state UNUSED)
{
	assert_in_range(utilisation((struct cable_faults){0}, 1), 90, 96);
	assert_in_range(utilisation((struct cable_faults){0}, 4), 90, 96);
}

static void test_reordering_costs_little(void **state UNUSED)
{
	struct cable_faults faults = {.reordering = 20, .jitter_ns = 100 * NS_PER_US};

	assert_in_range(utilisation(faults, 1), 85, 96);
}

/* Reno's formula gives 12 segments a round trip at this loss, which is 70% before queueing. */
static void test_random_loss_costs_what_the_formula_says(void **state UNUSED)
{
	assert_in_range(utilisation((struct cable_faults){.loss = 10}, 1), 35, 70);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_curve_levels_off_at_the_old_window_and_then_climbs),
		cmocka_unit_test(test_a_short_path_grows_as_reno_would),
		cmocka_unit_test(test_time_at_rest_does_not_count),
		cmocka_unit_test(test_a_second_loss_below_the_plateau_lowers_it_further),
		cmocka_unit_test(test_flows_fill_a_link_with_a_short_queue),
		cmocka_unit_test(test_reordering_costs_little),
		cmocka_unit_test(test_random_loss_costs_what_the_formula_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
