#include "base/timer.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#define TICK_NS (UINT64_C(1) << 16)

static struct timers timers;
static uint64_t now_ns;
static unsigned fired;

static void fire(struct timer *timer)
{
	assert_true(timer->deadline_ns <= now_ns);
	fired++;
}

static uint64_t any_span(struct random *random, unsigned most_bits)
{
	return random_below(random, UINT64_C(1) << random_below(random, most_bits));
}

static void test_never_early_and_at_most_a_tick_late(void **state UNUSED)
{
	struct random random = {unit_setting("MILLRACE_SEED", 1)};
	struct timer all[100] = {0};

	now_ns = random_next(&random) >> 8;
	fired = 0;
	timers_init(&timers, now_ns);
	for (int step = 0; step < 50000; step++) {
		struct timer *timer = &all[random_below(&random, ARRAY_SIZE(all))];

		timer->fire = fire;
		if (step % 7)
			timer_arm(&timers, timer, now_ns - 1000 + any_span(&random, 46));
		else
			timer_cancel(timer);
		now_ns += any_span(&random, 36);
		while (timers_fire(&timers, now_ns, 2))
			;
		for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
			if (!timer_armed(&all[i]))
				continue;
			assert_true(all[i].deadline_ns + TICK_NS > now_ns);
			assert_true(all[i].deadline_ns + TICK_NS >= timers_next_ns(&timers));
		}
	}
	assert_true(fired > 10000);
}

static void test_sleeping_until_next_takes_few_wakes(void **state UNUSED)
{
	struct timer hour = {.fire = fire};
	struct timer never = {.fire = fire};

	now_ns = fired = 0;
	timers_init(&timers, now_ns);
	timer_arm(&timers, &hour, 3600 * NS_PER_S);
	timer_arm(&timers, &never, TIMER_NEVER);
	for (unsigned wakes = 0; !fired; wakes++) {
		assert_true(wakes < TIMER_LEVELS);
		now_ns = timers_next_ns(&timers);
		timers_fire(&timers, now_ns, 8);
	}
	assert_in_range(now_ns, hour.deadline_ns, hour.deadline_ns + TICK_NS);
	assert_true(timer_armed(&never));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_never_early_and_at_most_a_tick_late),
		cmocka_unit_test(test_sleeping_until_next_takes_few_wakes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
