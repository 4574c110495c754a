/* Which loads make a journal's files grow. */
#include "storage/journal/format.h"
#include "tests/unit/storage/fixture.h"

#define LAPS 4
#define RECORD_BYTES (8 * KIB)
#define SLOW_MS 20 /* between records, so that a first lap takes over two seconds */

static struct rig *start(struct fixture *fixture)
{
	struct rig *rig = fixture->rig;

	rig->sim->capacity = 1024 * MIB;
	rig->tuning.first_lap_bytes = MIB;
	rig->tuning.largest_lap_bytes = 2 * MIB;
	boot(fixture);
	return rig;
}

static bool has_lapped(const struct rig *rig)
{
	return rig_counters(rig)->journal_laps >= LAPS;
}

static void append_slowly(struct owner *owner)
{
	fill(owner, 1, RECORD_BYTES);
	rig_pass_time(owner->rig, SLOW_MS);
}

static void assert_file_sizes(struct rig *rig, size_t size)
{
	rig_settle(rig);
	for (unsigned slot = 0; slot < 2; slot++) {
		struct path path = journal_path("/a", 0, slot);

		assert_int_equal(sim_disk_file(rig->sim, path.text).iov_len, size);
	}
}

static void test_one_slow_partition_leaves_it_small(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = start(fixture);

	while (!has_lapped(rig))
		append_slowly(&fixture->owner);
	assert_file_sizes(rig, MIB);
}

static void test_quick_laps_grow_it_to_its_limit(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = start(fixture);

	while (!has_lapped(rig))
		fill(&fixture->owner, 1, RECORD_BYTES);
	assert_file_sizes(rig, 2 * MIB);
}

static void test_several_slow_partitions_grow_it(void **state)
{
	struct rig *rig = start(*state);
	struct owner owners[] = {owner_of(rig, "b", 2), owner_of(rig, "c", 3),
				 owner_of(rig, "d", 4)};

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		open_and_wait(&owners[i], 0);
	for (size_t i = 0; !has_lapped(rig); i++)
		append_slowly(&owners[i % ARRAY_SIZE(owners)]);
	assert_file_sizes(rig, 2 * MIB);
	assert_true(rig_stop(rig));
}

static void test_partitions_that_come_and_go_leave_it_small(void **state)
{
	struct rig *rig = start(*state);

	for (uint32_t id = 2; !has_lapped(rig); id++) {
		struct owner brief = owner_of(rig, "brief", id);

		open_and_wait(&brief, 0);
		append_slowly(&brief);
		owner_delete(&brief);
		rig_settle(rig);
	}
	assert_file_sizes(rig, MIB);
}

static void test_a_partition_that_rolls_often_leaves_it_small(void **state)
{
	struct fixture *fixture = *state;

	fixture->owner.config.segment_bytes = 64 * KIB;
	test_one_slow_partition_leaves_it_small(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_one_slow_partition_leaves_it_small),
		STORAGE_TEST(test_quick_laps_grow_it_to_its_limit),
		STORAGE_TEST(test_several_slow_partitions_grow_it),
		STORAGE_TEST(test_partitions_that_come_and_go_leave_it_small),
		STORAGE_TEST(test_a_partition_that_rolls_often_leaves_it_small),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
