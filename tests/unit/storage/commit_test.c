/* What a commit costs, when it is acknowledged, and what happens when memory or space runs out. */
#include <errno.h>

#include "base/check.h"
#include "protocol/errors.h"
#include "storage/folders/folders.h"
#include "tests/unit/storage/fixture.h"

static struct owner *open_many(struct rig *rig, unsigned count)
{
	struct owner *owners = must_allocate(count, sizeof(*owners));

	for (unsigned i = 0; i < count; i++) {
		owners[i] = owner_of(rig, "many", 2);
		owners[i].name.partition = (int32_t)i;
		owner_open(&owners[i], 0);
	}
	rig_settle(rig);
	return owners;
}

static void close_many(struct rig *rig, struct owner *owners)
{
	assert_true(rig_stop(rig));
	free(owners);
}

static int append_now(struct owner *owner, size_t value_bytes)
{
	struct slice batch = make_batch((struct batch_plan){.value_bytes = value_bytes});
	struct log_appended appended;
	int result = log_append(owner->log, batch, 0, &appended);

	free_batch(batch);
	return result;
}

static void test_nothing_is_acknowledged_before_the_disk_has_it(void **state)
{
	struct fixture *fixture = *state;

	boot(fixture);
	rig_settle(fixture->rig);
	fixture->rig->sim->frozen = true;
	assert_int_equal(append_now(&fixture->owner, 100), 0);
	rig_pass_time(fixture->rig, 5000);
	assert_int_equal(fixture->owner.offsets->safe, 0);
	fixture->rig->sim->frozen = false;
	rig_settle(fixture->rig);
	assert_int_equal(fixture->owner.acknowledged, 1);
}

static void test_one_sync_commits_every_dirty_partition(void **state)
{
	struct rig *rig = ((struct fixture *)*state)->rig;

	rig->tuning.small_page_count = 200;
	assert_int_equal(rig_start(rig), 0);

	struct owner *owners = open_many(rig, 100);
	assert_int_equal(offer_plan(&owners[0], (struct batch_plan){0}, NULL), 0);
	rig_settle(rig);

	uint64_t syncs = rig->sim->syncs;
	for (unsigned i = 0; i < 100; i++)
		assert_int_equal(append_now(&owners[i], 100), 0);
	rig_settle(rig);
	for (unsigned i = 0; i < 100; i++)
		assert_int_equal(owners[i].acknowledged, owners[i].offsets->end);
	assert_int_equal(rig->sim->syncs - syncs, 1);
	close_many(rig, owners);
}

static void test_bulk_is_written_once(void **state)
{
	struct fixture *fixture = *state;

	fixture->rig->tuning = store_tuning_for(32 * MIB, 1);
	boot(fixture);
	rig_settle(fixture->rig);

	uint64_t before = fixture->rig->sim->bytes_written;
	fill(&fixture->owner, 20, 250000);
	assert_in_range(fixture->rig->sim->bytes_written - before, 5000000, 6300000);
	assert_true(rig_counters(fixture->rig)->journal_bytes < 200000);
}

static void test_an_idle_store_touches_no_log(void **state)
{
	struct fixture *fixture = *state;

	boot(fixture);
	fill(&fixture->owner, 3, 100);
	rig_pass_time(fixture->rig, 5000);
	assert_int_equal(sim_disk_file(fixture->rig->sim, FIRST_SEGMENT).iov_len,
			 log_usage(fixture->owner.log).bytes);

	uint64_t written = fixture->rig->sim->bytes_written;
	rig_pass_time(fixture->rig, 600000);
	assert_int_equal(fixture->rig->sim->bytes_written, written);
}

static void test_write_caching_acknowledges_at_once_and_flushes_in_time(void **state)
{
	struct fixture *fixture = *state;

	fixture->owner.config.write_caching = true;
	fixture->owner.config.flush_ms = 200;
	boot(fixture);
	fill(&fixture->owner, 5, 100);
	rig_pass_time(fixture->rig, 100);
	assert_int_equal(fixture->owner.acknowledged, 5);
	assert_int_equal(rig_counters(fixture->rig)->rounds, 0);
	rig_pass_time(fixture->rig, 100);
	restart_after_power_cut(fixture);
	assert_filled(&fixture->owner, 0, 5, 100);
}

static void test_flush_messages_of_one_overrides_write_caching(void **state)
{
	struct fixture *fixture = *state;

	fixture->owner.config.write_caching = true;
	fixture->owner.config.flush_messages = 1;
	boot(fixture);
	assert_int_equal(offer_plan(&fixture->owner, (struct batch_plan){0}, NULL), 0);
	assert_int_equal(fixture->owner.offsets->safe, 0);
}

static void test_far_more_partitions_than_pages_or_files(void **state)
{
	struct rig *rig = ((struct fixture *)*state)->rig;

	rig->tuning.small_page_count = 6;
	rig->max_open_files = 32;
	assert_int_equal(rig_start(rig), 0);

	struct owner *owners = open_many(rig, 120);
	for (unsigned i = 0; i < 3 * 120; i++)
		fill(&owners[i % 120], 1, 3000);
	for (unsigned i = 0; i < 120; i++)
		assert_filled(&owners[i], 0, 3, 3000);
	assert_true(rig_counters(rig)->memory_waits > 0 || rig_counters(rig)->write_back_bytes > 0);
	close_many(rig, owners);
	assert_true(rig->sim->most_open <= 32);
}

static void test_many_busy_partitions_leave_more_unsaved_within_a_bound(void **state)
{
	struct rig *rig = ((struct fixture *)*state)->rig;
	const unsigned count = 1200;

	rig->tuning.unsaved_bytes = 400 * KIB;
	assert_int_equal(rig_start(rig), 0);

	struct owner *owners = open_many(rig, count);
	uint64_t saves = rig_counters(rig)->ledger_saves;

	for (unsigned i = 0; i < count; i++)
		fill(&owners[i], 1, 1000);
	rig_settle(rig);
	assert_true(rig_counters(rig)->appended_bytes > 3 * rig->tuning.unsaved_bytes);
	assert_int_equal(rig_counters(rig)->ledger_saves, saves);

	for (unsigned i = 0; i < count; i++)
		fill(&owners[i], 1, 400);
	rig_settle(rig);
	assert_true(rig_counters(rig)->appended_bytes < 5 * rig->tuning.unsaved_bytes);
	assert_true(rig_counters(rig)->ledger_saves > saves);
	close_many(rig, owners);
}

static void test_a_batch_that_could_never_fit_is_refused(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;

	boot(fixture);
	assert_int_equal(offer_plan(owner, (struct batch_plan){.value_bytes = MIB}, NULL),
			 KAFKA_MESSAGE_TOO_LARGE);
	assert_int_equal(owner->offsets->end, 0);
	fill(owner, 4, 120 * KIB);
	owner->config.segment_bytes = 1000;
	log_configure(owner->log, &owner->config);
	assert_int_equal(offer_plan(owner, (struct batch_plan){.value_bytes = 1000}, NULL),
			 KAFKA_RECORD_LIST_TOO_LARGE);
}

static void test_a_reader_that_catches_up_leaves_the_tail_alone(void **state)
{
	struct fixture *fixture = *state;

	boot(fixture);
	fill(&fixture->owner, 2000, 500);
	assert_filled(&fixture->owner, 0, 2000, 500);

	uint64_t tail_reads = rig_counters(fixture->rig)->tail_reads;
	assert_true(rig_counters(fixture->rig)->cold_reads > 0);
	assert_filled(&fixture->owner, 1950, 2000, 500);
	assert_int_equal(rig_counters(fixture->rig)->tail_reads, tail_reads + 1);
}

static int64_t read_and_rest(struct owner *owner, int64_t offset)
{
	struct gathering gathering = read_from(owner, offset);

	assert_int_equal(gathering.result, 0);
	free(gathering.bytes);
	rig_pass_time(owner->rig, 100);
	return gathering.read.next_offset;
}

static void test_a_reader_in_sequence_is_read_ahead_between_its_reads(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;

	fixture->rig->tuning.cache_block_count = 3 * MIB / fixture->rig->tuning.cache_block_bytes;
	boot(fixture);
	fill(owner, 800, 10 * KIB);
	restart_cleanly(fixture);

	int64_t offset = read_and_rest(owner, 0);
	assert_in_range(rig_counters(fixture->rig)->disk_read_bytes, MIB - 16 * KIB,
			MIB + 16 * KIB);
	/* Half of the cache. */
	offset = read_and_rest(owner, offset);
	assert_in_range(rig_counters(fixture->rig)->disk_read_bytes, 7 * MIB / 2 - 64 * KIB,
			7 * MIB / 2 + 16 * KIB);
	while (offset < owner->offsets->end)
		offset = read_and_rest(owner, offset);
	/* Nothing was dropped before its use, and read again. */
	assert_in_range(rig_counters(fixture->rig)->disk_read_bytes, 7900 * KIB, 8100 * KIB);
	assert_filled(owner, 0, 800, 10 * KIB);
}

static void test_a_read_ahead_that_fails_is_not_tried_again(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = fixture->rig;

	rig->tuning.cache_block_count = 6;
	boot(fixture);
	fill(&fixture->owner, 400, 500);

	/* The second read finds its batch in the cache, so only the hint meets the broken file. */
	struct log *log = restart_cleanly(fixture);
	for (int64_t offset = 0; offset < 2; offset++) {
		struct gathering one = {
			.read = {.offset = offset, .end_offset = offset + 1, .max_bytes = KIB}};

		gather(log, &one);
		for (unsigned turns = 0; turns < 1000; turns++)
			rig_turn(rig);
		assert_int_equal(one.result, 0);
		free(one.bytes);
		rig->sim->broken_prefix = FIRST_SEGMENT;
	}

	bool still_reading = sim_disk_step(rig->sim);
	rig->sim->broken_prefix = NULL;
	assert_false(still_reading);
	assert_filled(&fixture->owner, 0, 400, 500);
}

static int64_t fill_the_disk(struct owner *owner)
{
	int result;

	do
		result = offer_plan(owner, (struct batch_plan){.value_bytes = 30000}, NULL);
	while (result == 0);
	assert_int_equal(result, -ENOSPC);
	commit_all(owner);
	return owner->offsets->end;
}

static void test_a_full_disk_keeps_a_reserve_and_resumes(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;
	struct log_op op;

	fixture->rig->sim->capacity = 6 * MIB;
	owner->config.segment_bytes = 512 * KIB;
	boot(fixture);

	int64_t end = fill_the_disk(owner);
	rig_pass_time(fixture->rig, 3000);
	assert_in_range(sim_disk_used(fixture->rig->sim, "/a"), 3 * MIB, 4 * MIB + 256 * KIB);
	assert_true(logged_text("refusing records until there is more"));
	restart_after_power_cut(fixture);
	assert_int_equal(owner->offsets->end, end);
	assert_int_equal(read_result(owner, 0), 0);
	end = fill_the_disk(owner);
	assert_int_equal(await(fixture->rig, log_advance_start(owner->log, end, awaiting(&op))), 0);
	rig_pass_time(fixture->rig, 3000);
	fill(owner, 10, 30000);
}

static void test_a_disk_that_another_fills_is_waited_out(void **state)
{
	struct fixture *fixture = *state;
	struct sim_disk *sim = fixture->rig->sim;

	boot(fixture);
	fill(&fixture->owner, 10, 1000);
	rig_settle(fixture->rig);
	assert_true(sim_disk_used(sim, "/a/" BALLAST_NAME) > 0);
	sim->capacity = sim_disk_used(sim, "/a");
	rig_pass_time(fixture->rig, 5000);
	assert_int_equal(sim_disk_used(sim, "/a/" BALLAST_NAME), 0);
	assert_int_equal(sim_disk_file(sim, FIRST_SEGMENT).iov_len,
			 log_usage(fixture->owner.log).bytes);
	assert_int_equal(append_now(&fixture->owner, 100), -ENOSPC);
	sim->capacity = 64 * MIB;
	rig_pass_time(fixture->rig, 2000);
	fill(&fixture->owner, 10, 1000);
	assert_filled(&fixture->owner, 0, 20, 1000);
}

static void test_recovery_reads_the_tail_and_not_the_data(void **state)
{
	struct fixture *fixture = *state;
	struct sim_disk *sim = fixture->rig->sim;

	boot(fixture);
	fill(&fixture->owner, 200, 40000);
	rig_crash(fixture->rig, true);
	sim->bytes_read = 0;
	boot(fixture);
	assert_true(sim->bytes_read < MIB);
	assert_int_equal(fixture->owner.offsets->end, 200);
	assert_true(rig_stop(fixture->rig));
	sim->bytes_read = 0;
	boot(fixture);
	assert_true(sim->bytes_read < 16 * KIB);
}

static uint64_t rounds_out_at_once(struct fixture *fixture)
{
	struct rig *rig = fixture->rig;

	rig->tuning = store_tuning_for(32 * MIB, 1);
	boot(fixture);
	fill(&fixture->owner, 1, 100);
	rig_settle(rig);

	uint64_t before = rig_counters(rig)->rounds;
	rig->sim->frozen = true;
	for (unsigned i = 0; i < 2; i++) {
		assert_int_equal(append_now(&fixture->owner, 16 * KIB), 0);
		rig_pass_time(rig, 10);
	}

	uint64_t out = rig_counters(rig)->rounds - before;
	rig->sim->frozen = false;
	assert_true(rig_stop(rig));
	return out;
}

static void test_rounds_overlap_only_with_direct_io(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(rounds_out_at_once(fixture), 2);
	fixture->rig->sim->buffered = true;
	assert_int_equal(rounds_out_at_once(fixture), 1);
}

static uint64_t syncs_for_bulk_after_write_back(struct fixture *fixture)
{
	struct rig *rig = fixture->rig;

	rig->tuning = store_tuning_for(32 * MIB, 1);
	rig->tuning.write_back_bytes = 8 * KIB;
	boot(fixture);
	fill(&fixture->owner, 1, 16 * KIB);
	rig_settle(rig);
	assert_true(rig_counters(rig)->write_back_bytes > 0);

	uint64_t before = rig_counters(rig)->segment_syncs;
	fill(&fixture->owner, 1, 250000);

	uint64_t syncs = rig_counters(rig)->segment_syncs - before;
	assert_true(rig_stop(rig));
	return syncs;
}

static void test_a_buffered_segment_is_synced_before_a_bulk_write(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(syncs_for_bulk_after_write_back(fixture), 0);
	fixture->rig->sim->buffered = true;
	assert_int_equal(syncs_for_bulk_after_write_back(fixture), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_nothing_is_acknowledged_before_the_disk_has_it),
		STORAGE_TEST(test_one_sync_commits_every_dirty_partition),
		STORAGE_TEST(test_bulk_is_written_once),
		STORAGE_TEST(test_an_idle_store_touches_no_log),
		STORAGE_TEST(test_write_caching_acknowledges_at_once_and_flushes_in_time),
		STORAGE_TEST(test_flush_messages_of_one_overrides_write_caching),
		STORAGE_TEST(test_far_more_partitions_than_pages_or_files),
		STORAGE_TEST(test_many_busy_partitions_leave_more_unsaved_within_a_bound),
		STORAGE_TEST(test_a_batch_that_could_never_fit_is_refused),
		STORAGE_TEST(test_a_reader_that_catches_up_leaves_the_tail_alone),
		STORAGE_TEST(test_a_reader_in_sequence_is_read_ahead_between_its_reads),
		STORAGE_TEST(test_a_read_ahead_that_fails_is_not_tried_again),
		STORAGE_TEST(test_a_full_disk_keeps_a_reserve_and_resumes),
		STORAGE_TEST(test_a_disk_that_another_fills_is_waited_out),
		STORAGE_TEST(test_recovery_reads_the_tail_and_not_the_data),
		STORAGE_TEST(test_rounds_overlap_only_with_direct_io),
		STORAGE_TEST(test_a_buffered_segment_is_synced_before_a_bulk_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
