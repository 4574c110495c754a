/* Idempotence and transactions, by Kafka's rules. */
#include "protocol/errors.h"
#include "tests/unit/storage/fixture.h"

static int produce(struct owner *owner, int64_t id, int16_t epoch, int32_t sequence,
		   struct log_appended *appended)
{
	const struct batch_plan plan = {
		.extra_records = 1, .producer_id = id, .epoch = epoch, .sequence = sequence};

	return offer_plan(owner, plan, appended);
}

static int produce_in_transaction(struct owner *owner, int64_t id, int32_t sequence)
{
	const struct batch_plan plan = {
		.producer_id = id, .sequence = sequence, .transactional = true};

	return offer_plan(owner, plan, NULL);
}

static int end_transaction(struct owner *owner, int64_t id, struct marker marker)
{
	return offer(owner, make_marker(id, 0, marker, 0), NULL);
}

static void test_the_last_five_batches_are_recognised_after_a_crash(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;
	struct log_appended appended;

	boot(fixture);
	for (int32_t i = 0; i < 6; i++)
		assert_int_equal(produce(owner, 1, 0, 2 * i, NULL), 0);
	commit_all(owner);
	restart_after_power_cut(fixture);
	for (int32_t i = 1; i < 6; i++) {
		assert_int_equal(produce(owner, 1, 0, 2 * i, &appended), 0);
		assert_true(appended.duplicate);
		assert_int_equal(appended.base_offset, 2 * i);
		assert_int_equal(appended.end_offset, 2 * i + 2);
	}
	assert_int_equal(produce(owner, 1, 0, 0, NULL), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
	assert_int_equal(owner->offsets->end, 12);
}

static void test_sequences_and_epochs(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;

	boot(fixture);
	assert_int_equal(produce(owner, 1, 3, INT32_MAX - 2, NULL), 0);
	assert_int_equal(produce(owner, 1, 3, 0, NULL), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
	assert_int_equal(produce(owner, 1, 3, INT32_MAX, NULL), 0);
	assert_int_equal(produce(owner, 1, 3, 1, NULL), 0);
	assert_int_equal(produce(owner, 1, 2, 3, NULL), KAFKA_INVALID_PRODUCER_EPOCH);
	assert_int_equal(produce(owner, 1, 4, 3, NULL), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
	assert_int_equal(produce(owner, 1, 4, 0, NULL), 0);
	assert_int_equal(owner->offsets->end, 8);
}

static void test_a_quiet_producer_expires_unless_its_transaction_is_open(void **state)
{
	struct fixture *fixture = *state;
	struct log *log = boot(fixture);
	struct log_producer producer;

	assert_int_equal(produce(&fixture->owner, 1, 0, 0, NULL), 0);
	assert_int_equal(produce_in_transaction(&fixture->owner, 2, 0), 0);
	rig_pass_time(fixture->rig, 86000000);
	assert_true(log_find_producer(log, 1, &producer));
	assert_int_equal(producer.last_sequence, 1);
	rig_pass_time(fixture->rig, 1000000);
	assert_false(log_find_producer(log, 1, &producer));
	assert_true(log_find_producer(log, 2, &producer));
	assert_int_equal(producer.transaction_offset, 2);
}

static void count_producer(void *count, const struct log_producer *producer UNUSED)
{
	++*(unsigned *)count;
}

static void test_a_flood_of_producers_is_bounded_and_spares_a_busy_one(void **state)
{
	struct fixture *fixture = *state;
	struct log_appended appended;
	unsigned count = 0;

	fixture->rig->tuning.producer_limit = 100;
	boot(fixture);
	for (int32_t i = 0; i < 500; i++) {
		assert_int_equal(produce(&fixture->owner, 1000 + i, 0, 0, NULL), 0);
		assert_int_equal(produce(&fixture->owner, 1, 0, 2 * MAX(i - 1, 0), &appended), 0);
		assert_int_equal(appended.duplicate, i > 0);
		assert_int_equal(produce(&fixture->owner, 1, 0, 2 * i, NULL), 0);
	}
	log_each_producer(fixture->owner.log, count_producer, &count);
	assert_int_equal(count, 100);
}

static void test_open_transactions_are_never_evicted(void **state)
{
	struct fixture *fixture = *state;

	fixture->rig->tuning.producer_limit = 2;
	boot(fixture);
	assert_int_equal(produce_in_transaction(&fixture->owner, 1, 0), 0);
	assert_int_equal(produce_in_transaction(&fixture->owner, 2, 0), 0);
	assert_int_equal(produce(&fixture->owner, 3, 0, 0, NULL), KAFKA_THROTTLING_QUOTA_EXCEEDED);
}

static void test_a_transaction_holds_back_the_stable_offset(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;

	boot(fixture);
	fill(owner, 2, 10);
	assert_int_equal(produce_in_transaction(owner, 1, 0), 0);
	assert_int_equal(produce(owner, 1, 0, 1, NULL), KAFKA_INVALID_TXN_STATE);
	fill(owner, 2, 10);
	restart_cleanly(fixture);
	assert_int_equal(owner->offsets->committed, 5);
	assert_int_equal(owner->offsets->stable, 2);
	assert_int_equal(end_transaction(owner, 1, (struct marker){MARKER_COMMIT, 4}), 0);
	log_set_committed(owner->log, 5);
	assert_int_equal(owner->offsets->stable, 2);
	commit_all(owner);
	assert_int_equal(owner->offsets->stable, 6);
	assert_int_equal(end_transaction(owner, 1, (struct marker){MARKER_ABORT, 3}),
			 KAFKA_TRANSACTION_COORDINATOR_FENCED);
}

static int64_t first_aborted;

static void note_aborted(struct log_aborted *aborted UNUSED, int64_t producer_id, int64_t offset)
{
	assert_int_equal(producer_id, 1);
	first_aborted = offset;
}

static int64_t find_aborted(struct owner *owner, int64_t offset, int64_t end_offset)
{
	struct log_aborted aborted = {
		.offset = offset, .end_offset = end_offset, .take = note_aborted};

	first_aborted = -1;
	awaiting(&aborted.op);
	assert_int_equal(await(owner->rig, log_find_aborted(owner->log, &aborted)), 0);
	return first_aborted;
}

static void test_an_abort_is_found_across_segments_and_without_indexes(void **state)
{
	struct fixture *fixture = *state;
	struct owner *owner = &fixture->owner;

	owner->config.segment_bytes = 1000;
	boot(fixture);
	fill(owner, 1, 10);
	assert_int_equal(produce_in_transaction(owner, 1, 0), 0);
	fill(owner, 3, 800);
	assert_int_equal(end_transaction(owner, 1, (struct marker){MARKER_ABORT, 0}), 0);
	fill(owner, 2, 800);
	assert_true(rig_stop(fixture->rig));
	remove_path(fixture->rig, LOG_FOLDER "/00000000000000000004.seekindex");
	remove_path(fixture->rig, LOG_FOLDER "/00000000000000000004.ledger");
	boot(fixture);
	assert_int_equal(find_aborted(owner, 0, 1), -1);
	assert_int_equal(find_aborted(owner, 0, 2), 1);
	assert_int_equal(find_aborted(owner, 5, 6), 1);
	assert_int_equal(find_aborted(owner, 6, 8), -1);
	assert_true(logged_text("00000000000000000004.seekindex is missing"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_the_last_five_batches_are_recognised_after_a_crash),
		STORAGE_TEST(test_sequences_and_epochs),
		STORAGE_TEST(test_a_quiet_producer_expires_unless_its_transaction_is_open),
		STORAGE_TEST(test_a_flood_of_producers_is_bounded_and_spares_a_busy_one),
		STORAGE_TEST(test_open_transactions_are_never_evicted),
		STORAGE_TEST(test_a_transaction_holds_back_the_stable_offset),
		STORAGE_TEST(test_an_abort_is_found_across_segments_and_without_indexes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
