/* Files that have been changed behind the broker's back. */
#include <errno.h>

#include "storage/journal/format.h"
#include "tests/unit/storage/fixture.h"

#define VALUE_BYTES 500
#define BATCH_BYTES 570
#define COUNT 400
#define FIRST_INDEX LOG_FOLDER "/00000000000000000000" INDEX_SUFFIX
#define LEDGER_PATH LOG_FOLDER "/" LEDGER_NAME

static void flip(struct fixture *fixture, const char *path, size_t position)
{
	struct iovec file = sim_disk_file(fixture->rig->sim, path);

	assert_true(position < file.iov_len);
	((uint8_t *)file.iov_base)[position] ^= 0x10;
}

static void shorten(struct fixture *fixture, const char *path, size_t size)
{
	put_file(fixture->rig, path,
		 (struct slice){sim_disk_file(fixture->rig->sim, path).iov_base, size});
}

static void write_and_stop(struct fixture *fixture, unsigned batches_per_segment)
{
	fixture->owner.config.segment_bytes = (int64_t)batches_per_segment * BATCH_BYTES;
	boot(fixture);
	fill(&fixture->owner, COUNT, VALUE_BYTES);
	assert_int_equal(log_usage(fixture->owner.log).bytes, COUNT * BATCH_BYTES);
	assert_true(rig_stop(fixture->rig));
}

static void assert_only_one_is_lost(struct owner *owner, int64_t offset)
{
	struct gathering before = read_from(owner, 0);

	assert_int_equal(before.read.next_offset, offset);
	free(before.bytes);
	assert_int_equal(owner->offsets->end, COUNT);
	assert_filled(owner, 0, offset, VALUE_BYTES);
	assert_int_equal(read_result(owner, offset), -EBADMSG);
	assert_filled(owner, offset + 1, COUNT, VALUE_BYTES);
}

/* In a value, and in each header field that the CRC does not cover but a reader relies on. */
static const size_t fragile[] = {200,		6, 7, BATCH_AT_LENGTH + 1, BATCH_AT_LENGTH + 3,
				 BATCH_AT_MAGIC};

static void test_damage_is_reported_and_never_served(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, 150);
	for (size_t i = 0; i < ARRAY_SIZE(fragile); i++) {
		flip(fixture, FIRST_SEGMENT, 100 * BATCH_BYTES + fragile[i]);
		boot(fixture);
		assert_only_one_is_lost(&fixture->owner, 100);
		assert_true(rig_stop(fixture->rig));
		flip(fixture, FIRST_SEGMENT, 100 * BATCH_BYTES + fragile[i]);
	}
	assert_true(logged_text(FIRST_SEGMENT " is damaged at byte 57000: offsets 100 to 100"));
}

static void test_recovery_keeps_what_follows_damage(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, COUNT);
	for (size_t i = 0; i < ARRAY_SIZE(fragile); i++) {
		flip(fixture, FIRST_SEGMENT, 100 * BATCH_BYTES + fragile[i]);
		remove_path(fixture->rig, LEDGER_PATH);
		boot(fixture);
		assert_only_one_is_lost(&fixture->owner, 100);
		assert_true(rig_stop(fixture->rig));
		flip(fixture, FIRST_SEGMENT, 100 * BATCH_BYTES + fragile[i]);
	}
	assert_true(logged_text(FIRST_SEGMENT " is damaged from byte 57000 to 57570"));
}

static void test_a_torn_tail_is_cut(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, 2 * COUNT);
	shorten(fixture, FIRST_SEGMENT, COUNT * BATCH_BYTES - 10);
	boot(fixture);
	assert_int_equal(fixture->owner.offsets->end, COUNT - 1);
	assert_true(logged_text("the records that it lost are gone"));
	fill(&fixture->owner, 2, VALUE_BYTES);
	restart_after_power_cut(fixture);
	assert_filled(&fixture->owner, 0, COUNT + 1, VALUE_BYTES);
}

static void test_a_closed_segment_that_lost_its_end_is_not_skipped(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, 150);
	shorten(fixture, FIRST_SEGMENT, 149 * BATCH_BYTES);
	boot(fixture);
	assert_only_one_is_lost(&fixture->owner, 149);
}

static void assert_seeks_work(struct owner *owner)
{
	for (int64_t offset = 5; offset < COUNT; offset += 37) {
		struct log_search search = {.timestamp = time_of(offset)};

		assert_filled(owner, offset, offset + 1, VALUE_BYTES);
		awaiting(&search.op);
		assert_int_equal(await(owner->rig, log_search(owner->log, &search)), 0);
		assert_int_equal(search.found_offset, offset);
	}
}

static void test_a_missing_index_is_rebuilt(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, 300);
	remove_path(fixture->rig, FIRST_INDEX);
	boot(fixture);
	rig_settle(fixture->rig);
	assert_true(sim_disk_file(fixture->rig->sim, FIRST_INDEX).iov_len > 0);
	assert_seeks_work(&fixture->owner);
}

static void test_a_damaged_index_is_rebuilt(void **state)
{
	struct fixture *fixture = *state;
	const size_t positions[] = {30, BLOCK_BYTES + 100, 2 * BLOCK_BYTES + 100};

	write_and_stop(fixture, 300);
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++) {
		const uint8_t *index = sim_disk_file(fixture->rig->sim, FIRST_INDEX).iov_base;
		uint8_t sound = index[positions[i]];

		flip(fixture, FIRST_INDEX, positions[i]);
		boot(fixture);
		assert_seeks_work(&fixture->owner);
		assert_true(rig_stop(fixture->rig));
		index = sim_disk_file(fixture->rig->sim, FIRST_INDEX).iov_base;
		assert_int_equal(index[positions[i]], sound);
	}
}

static void test_the_active_segment_rolls_to_mend_its_index(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, 2 * COUNT);
	flip(fixture, FIRST_INDEX, BLOCK_BYTES + 100);
	boot(fixture);
	assert_seeks_work(&fixture->owner);
	assert_seeks_work(&fixture->owner);
	assert_int_equal(log_usage(fixture->owner.log).segments, 2);
	assert_true(logged_text(FIRST_INDEX " is missing or damaged; rebuilding it"));
}

static void test_a_damaged_ledger_is_rebuilt_with_its_producers(void **state)
{
	struct fixture *fixture = *state;
	const struct batch_plan plan = {.producer_id = 7, .value_bytes = 10};
	struct log_appended appended;

	fixture->owner.config.segment_bytes = 50 * BATCH_BYTES;
	boot(fixture);
	assert_int_equal(offer_plan(&fixture->owner, plan, NULL), 0);
	fill(&fixture->owner, COUNT, VALUE_BYTES);
	rig_crash(fixture->rig, false);
	flip(fixture, LEDGER_PATH, 40);
	boot(fixture);
	assert_filled(&fixture->owner, 1, COUNT + 1, VALUE_BYTES);
	assert_int_equal(offer_plan(&fixture->owner, plan, &appended), 0);
	assert_true(appended.duplicate);
}

static void test_a_ledger_of_a_later_version_is_left_alone(void **state)
{
	struct fixture *fixture = *state;

	write_and_stop(fixture, COUNT);

	struct iovec file = sim_disk_file(fixture->rig->sim, LEDGER_PATH);
	uint8_t *bytes = file.iov_base;
	store_be32(bytes + 8, ENVELOPE_VERSION + 1);
	store_be32(bytes + 4, crc32c(0, bytes + 8, file.iov_len - 8));
	assert_int_equal(rig_start(fixture->rig), 0);
	open_and_wait(&fixture->owner, 0);
	assert_int_equal(fixture->owner.error, -EPROTONOSUPPORT);
	assert_false(folders_info(fixture->rig->folders, 0).failed);
}

static void test_damage_in_a_journal_loses_only_its_own_round(void **state)
{
	struct fixture *fixture = *state;

	boot(fixture);
	for (unsigned i = 0; i < 5; i++)
		fill(&fixture->owner, 1, VALUE_BYTES);
	rig_crash(fixture->rig, true);
	flip(fixture, "/a/journal/shard-0.0", FIRST_ROUND_POSITION + 100);
	boot(fixture);
	assert_true(logged_text("/a/journal/shard-0.0 is damaged before byte 12288"));
	assert_int_equal(read_result(&fixture->owner, 0), -EBADMSG);
	assert_filled(&fixture->owner, 1, 5, VALUE_BYTES);
}

static void test_rounds_that_overlapped_a_damaged_one_are_dropped_aloud(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = fixture->rig;

	rig->tuning = store_tuning_for(32 * MIB, 1);
	boot(fixture);
	fill(&fixture->owner, 1, VALUE_BYTES);
	rig_settle(rig);
	rig->sim->frozen = true;
	for (unsigned i = 0; i < 3; i++) {
		assert_int_equal(offer_plan(&fixture->owner,
					    (struct batch_plan){.value_bytes = 14 * KIB}, NULL),
				 0);
		rig_pass_time(rig, 10);
	}
	rig->sim->frozen = false;
	commit_all(&fixture->owner);
	rig_crash(rig, true);
	flip(fixture, "/a/journal/shard-0.0", FIRST_ROUND_POSITION + BLOCK_BYTES + 100);
	boot(fixture);
	assert_true(logged_text("/a/journal/shard-0.0 lacks a round before byte 28672"));
	assert_true(logged_text("2 in all, are dropped"));
	assert_int_equal(fixture->owner.offsets->end, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_damage_is_reported_and_never_served),
		STORAGE_TEST(test_recovery_keeps_what_follows_damage),
		STORAGE_TEST(test_a_torn_tail_is_cut),
		STORAGE_TEST(test_a_closed_segment_that_lost_its_end_is_not_skipped),
		STORAGE_TEST(test_a_missing_index_is_rebuilt),
		STORAGE_TEST(test_a_damaged_index_is_rebuilt),
		STORAGE_TEST(test_the_active_segment_rolls_to_mend_its_index),
		STORAGE_TEST(test_a_damaged_ledger_is_rebuilt_with_its_producers),
		STORAGE_TEST(test_a_ledger_of_a_later_version_is_left_alone),
		STORAGE_TEST(test_damage_in_a_journal_loses_only_its_own_round),
		STORAGE_TEST(test_rounds_that_overlapped_a_damaged_one_are_dropped_aloud),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
