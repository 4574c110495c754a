/* Rolling segments, and deleting them. Each batch here takes 1,000 bytes, and is 10 ms later. */
#include <errno.h>

#include "tests/unit/storage/fixture.h"

#define VALUE_BYTES 930

static struct owner *boot_with_ten_to_a_segment(struct fixture *fixture)
{
	fixture->owner.config.segment_bytes = 10000;
	boot(fixture);
	fill(&fixture->owner, 45, VALUE_BYTES);
	assert_int_equal(log_usage(fixture->owner.log).bytes, 45000);
	assert_int_equal(log_usage(fixture->owner.log).segments, 5);
	return &fixture->owner;
}

static void reconfigure(struct owner *owner)
{
	log_configure(owner->log, &owner->config);
	rig_settle(owner->rig);
}

static void test_segments_roll_by_time(void **state)
{
	struct fixture *fixture = *state;

	fixture->owner.config.segment_ms = 95;
	boot(fixture);
	fill(&fixture->owner, 21, 10);
	assert_int_equal(count_names(fixture->rig, LOG_FOLDER, ".log"), 3);
	assert_int_equal(count_names(fixture->rig, LOG_FOLDER, "00000000000000000020.log"), 1);
}

static void test_retention_by_size_keeps_at_least_that_much(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = boot_with_ten_to_a_segment(fixture);

	owner->config.retention_bytes = 25001;
	reconfigure(owner);
	assert_int_equal(owner->offsets->start, 10);
	owner->config.retention_bytes = 25000;
	reconfigure(owner);
	assert_int_equal(owner->offsets->start, 20);
	assert_int_equal(read_result(owner, 19), -ERANGE);
	assert_int_equal(count_names(fixture->rig, LOG_FOLDER, ".log"), 3);
	assert_int_equal(count_names(fixture->rig, LOG_FOLDER, ".seekindex"), 2);
}

static void test_retention_by_time_takes_the_active_segment_too(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = boot_with_ten_to_a_segment(fixture);

	restart_cleanly(fixture);
	owner->config.retention_ms = 100000;
	fixture->rig->clock.wall_ms = time_of(20) + 100000;
	reconfigure(owner);
	assert_int_equal(owner->offsets->start, 20);
	rig_pass_time(fixture->rig, 2000);
	assert_int_equal(log_usage(owner->log).bytes, 0);
	restart_after_power_cut(fixture);
	assert_int_equal(owner->offsets->start, 45);
	assert_int_equal(owner->offsets->end, 45);
}

static void test_retention_stays_below_what_is_committed(void **state)
{
	struct owner *owner = boot_with_ten_to_a_segment(*state);

	log_set_committed(owner->log, 19);
	owner->config.retention_bytes = 0;
	reconfigure(owner);
	assert_int_equal(owner->offsets->start, 10);
}

static void test_retention_needs_the_delete_policy(void **state)
{
	struct owner *owner = boot_with_ten_to_a_segment(*state);

	owner->config.cleanup_delete = false;
	owner->config.retention_bytes = owner->config.retention_ms = 0;
	reconfigure(owner);
	rig_pass_time(owner->rig, 10000);
	assert_int_equal(owner->offsets->start, 0);
}

static void test_a_moved_start_is_durable_and_frees_segments(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = boot_with_ten_to_a_segment(fixture);
	struct log_op op;

	assert_int_equal(log_advance_start(owner->log, 46, awaiting(&op)), -ERANGE);
	assert_int_equal(await(fixture->rig, log_advance_start(owner->log, 25, awaiting(&op))), 0);
	restart_after_power_cut(fixture);
	assert_int_equal(owner->offsets->start, 25);
	assert_int_equal(read_result(owner, 24), -ERANGE);
	assert_filled(owner, 25, 45, VALUE_BYTES);
	rig_pass_time(fixture->rig, 1000);
	assert_int_equal(count_names(fixture->rig, LOG_FOLDER, ".log"), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_segments_roll_by_time),
		STORAGE_TEST(test_retention_by_size_keeps_at_least_that_much),
		STORAGE_TEST(test_retention_by_time_takes_the_active_segment_too),
		STORAGE_TEST(test_retention_stays_below_what_is_committed),
		STORAGE_TEST(test_retention_needs_the_delete_policy),
		STORAGE_TEST(test_a_moved_start_is_durable_and_frees_segments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
