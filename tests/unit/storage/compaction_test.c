/* When compaction runs. The simulation checks what it keeps. */
#include "tests/unit/storage/fixture.h"

static struct owner *boot_compacted(struct fixture *fixture)
{
	fixture->owner.config.cleanup_compact = true;
	fixture->owner.config.segment_bytes = 2000;
	fixture->owner.config.delete_retention_ms = 60000;
	boot(fixture);
	return &fixture->owner;
}

static void append_keyed(struct owner *owner, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const struct batch_plan plan = {
			.value_bytes = 300, .content = owner->offsets->end, .keys = 16};

		assert_int_equal(offer_plan(owner, plan, NULL), 0);
	}
	commit_all(owner);
}

static unsigned count_tombstones_in(struct slice rest, int64_t end_offset)
{
	unsigned count = 0;

	for (struct slice batch; batch_next(&rest, &batch);) {
		struct record_cursor cursor;
		struct record record;

		record_cursor_open(&cursor, NULL, batch);
		while (record_cursor_next(&cursor, &record))
			count += !record.value.data && record.offset < end_offset;
		record_cursor_close(&cursor);
	}
	return count;
}

static unsigned count_tombstones(struct owner *owner, int64_t end_offset)
{
	unsigned count = 0;

	for (int64_t offset = 0; offset < end_offset;) {
		struct gathering gathering = read_from(owner, offset);

		assert_true(gathering.read.size > 0);
		count += count_tombstones_in((struct slice){gathering.bytes, gathering.read.size},
					     end_offset);
		offset = gathering.read.next_offset;
		free(gathering.bytes);
	}
	return count;
}

static void test_tombstones_go_in_their_time_across_a_restart(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = boot_compacted(fixture);

	append_keyed(owner, 60);
	fill(owner, 1, 1900);
	rig_pass_time(fixture->rig, 1000);
	restart_cleanly(fixture);
	rig_pass_time(fixture->rig, 50000);
	assert_true(count_tombstones(owner, 60) > 0);
	rig_pass_time(fixture->rig, 20000);
	assert_int_equal(count_tombstones(owner, 60), 0);
}

static void test_a_log_that_keeps_rolling_is_still_compacted(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = boot_compacted(fixture);

	for (unsigned i = 0; i < 200; i++)
		append_keyed(owner, 10);
	assert_true(rig_counters(fixture->rig)->compaction_passes > 0);
	assert_true(log_usage(owner->log).bytes < 2000 * 300 / 2);
}

static void test_nothing_uncommitted_is_compacted(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = boot_compacted(fixture);

	for (unsigned i = 0; i < 60; i++)
		assert_int_equal(
			offer_plan(owner, (struct batch_plan){.value_bytes = 300, .keys = 1}, NULL),
			0);
	rig_pass_time(fixture->rig, 1000);
	assert_int_equal(rig_counters(fixture->rig)->compacted_bytes, 0);
	commit_all(owner);
	rig_pass_time(fixture->rig, 1000);
	assert_true(rig_counters(fixture->rig)->compacted_bytes > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_tombstones_go_in_their_time_across_a_restart),
		STORAGE_TEST(test_a_log_that_keeps_rolling_is_still_compacted),
		STORAGE_TEST(test_nothing_uncommitted_is_compacted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
