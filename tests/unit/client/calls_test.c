/* Flush, close, poll and a full buffer: from several threads, and from inside callbacks. */
#include <poll.h>
#include <signal.h>

#include "client/producer.h"
#include "tests/unit/client/support/rig.h"

#define LANES 4
#define RECORDS_A_LANE 3000

static const char *const modes[] = {"sender.thread=true", "sender.thread=false"};

#define for_each_mode(rig, pairs) \
	for (size_t mode = 0; mode < ARRAY_SIZE(modes) && ((rig) = open_in(mode, pairs)); mode++)

static struct rig *open_in(size_t mode, const char *pairs)
{
	struct rig *rig = rig_new();

	set_pairs(rig->settings, modes[mode]);
	return rig_open(rig, pairs);
}

/* Connected, with an id, and then with a broker that reads nothing. */
static void pause_broker(struct rig *rig)
{
	RIG_AWAIT(rig_try(rig, 0) == MILLRACE_OK || (millrace_poll(rig->producer, 1), false));
	rig_flush(rig);
	MOCK_DO(&rig->mock, rig->mock.paused = true);
}

struct lane {
	struct rig *rig;
	pthread_t thread;
	uint8_t number;
	int status;
};

static void *run_lane(void *argument)
{
	struct lane *lane = argument;
	struct millrace_record record = MILLRACE_RECORD_INIT;

	for (unsigned i = 0; i < RECORDS_A_LANE && lane->status == MILLRACE_OK; i++) {
		record.topic = i % 2 ? "t" : "u";
		lane->status =
			rig_send_record(lane->rig, record, i % 500 ? 100 : 20000, lane->number);
		if (i % 1000 == 999 && lane->status == MILLRACE_OK)
			lane->status = millrace_flush(lane->rig->producer, MILLRACE_FOREVER);
	}
	return NULL;
}

static void start_lanes(struct rig *rig, struct lane lanes[LANES])
{
	for (uint8_t i = 0; i < LANES; i++) {
		lanes[i] = (struct lane){.rig = rig, .number = i + 1};
		assert_int_equal(pthread_create(&lanes[i].thread, NULL, run_lane, &lanes[i]), 0);
	}
}

static void join_lanes(struct lane lanes[LANES], int status)
{
	for (size_t i = 0; i < LANES; i++) {
		pthread_join(lanes[i].thread, NULL);
		assert_int_equal(lanes[i].status, status);
	}
}

static void test_threads_share_a_small_buffer(void **state UNUSED)
{
	struct lane lanes[LANES];
	struct rig *rig;

	for_each_mode(rig, "buffer.memory=40000 batch.size=4096 linger.ms=1000000") {
		start_lanes(rig, lanes);
		join_lanes(lanes, MILLRACE_OK);
		assert_int_equal(rig->delivered, LANES * RECORDS_A_LANE);
		rig_finish(rig);
	}
}

static void test_closing_releases_the_threads_that_wait_for_room(void **state UNUSED)
{
	struct lane lanes[LANES];
	struct rig *rig;

	for_each_mode(rig, "buffer.memory=40000 batch.size=4096") {
		assert_int_equal(millrace_partition_count(rig->producer, "u"), MODEL_PARTITIONS);
		pause_broker(rig);
		start_lanes(rig, lanes);
		RIG_AWAIT(rig->count >= 1 + LANES);
		assert_int_equal(millrace_close(rig->producer, 20), MILLRACE_TIMED_OUT);
		join_lanes(lanes, MILLRACE_CLOSED);
		rig_finish(rig);
	}
}

static void test_a_full_buffer_is_an_error_and_loses_nothing(void **state UNUSED)
{
	struct rig *rig;
	int status;

	for_each_mode(rig, "buffer.memory=100000 max.block.ms=10") {
		pause_broker(rig);
		unsigned before = rig->count;
		while ((status = rig_try(rig, 0)) == MILLRACE_OK)
			continue;
		assert_fails(status, MILLRACE_BUFFER_FULL, "buffer.memory (100000) is full");
		assert_in_range((rig->count - before) * 100, 5000, 100000);
		MOCK_DO(&rig->mock, rig->mock.paused = false);
		rig_flush(rig);
		assert_int_equal(rig->delivered, rig->count - before);
		rig_finish(rig);
	}
}

static void *send_one_that_needs_the_whole_buffer(void *argument)
{
	struct lane *lane = argument;
	struct millrace_record record = MILLRACE_RECORD_INIT;

	record.topic = "u";
	lane->status = rig_send_record(lane->rig, record, 39000, lane->number);
	return NULL;
}

static bool someone_waits_for_room(struct millrace_producer *producer)
{
	producer_lock(producer);

	bool waits = !list_empty(&producer->accumulator.starved);
	producer_unlock(producer);
	return waits;
}

static void test_a_send_whose_topic_is_deleted_gives_up_its_turn_for_room(void **state UNUSED)
{
	struct rig *rig = open_in(0, "buffer.memory=40000 metadata.max.age.ms=1 "
				     "max.block.ms=1000000");
	struct lane lane = {.rig = rig, .number = 1};
	struct model *model = &rig->mock.model;

	assert_int_equal(millrace_partition_count(rig->producer, "u"), MODEL_PARTITIONS);
	MOCK_DO(&rig->mock, model->usual = (struct fault){FAULT_REFUSE, KAFKA_NOT_ENOUGH_REPLICAS});
	rig_send(rig, 0, 1);
	assert_int_equal(
		pthread_create(&lane.thread, NULL, send_one_that_needs_the_whole_buffer, &lane), 0);
	RIG_AWAIT(someone_waits_for_room(rig->producer));
	MOCK_DO(&rig->mock, model->deleted[1] = true);
	RIG_AWAIT(!someone_waits_for_room(rig->producer));

	MOCK_DO(&rig->mock, model->usual = (struct fault){0});
	rig_send(rig, 1, 1);
	rig_flush(rig);
	assert_int_equal(rig->delivered, 2);
	MOCK_DO(&rig->mock, model->deleted[1] = false);
	pthread_join(lane.thread, NULL);
	assert_int_equal(lane.status, MILLRACE_OK);
	rig_finish(rig);
}

static void test_deadlines_end_a_flush_and_a_close(void **state UNUSED)
{
	struct rig *rig;

	for_each_mode(rig, "") {
		pause_broker(rig);
		rig_send(rig, 0, 2000);
		assert_fails(millrace_flush(rig->producer, 20), MILLRACE_TIMED_OUT, "on their way");
		assert_int_equal(rig->failed, 0);
		assert_fails(millrace_close(rig->producer, 20), MILLRACE_TIMED_OUT, "undelivered");
		assert_int_equal(rig->failed, 2000);
		assert_int_equal(rig_delivery(rig, 2000)->status, MILLRACE_CLOSED);
		assert_false(rig_delivery(rig, 2000)->possibly_written);
		assert_int_equal(millrace_close(rig->producer, 0), MILLRACE_TIMED_OUT);
		assert_int_equal(millrace_flush(rig->producer, MILLRACE_FOREVER), MILLRACE_OK);
		assert_fails(rig_try(rig, 0), MILLRACE_CLOSED, "closed");
		rig_finish(rig);
	}
}

static void test_records_linger_until_a_batch_fills_or_the_producer_closes(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "linger.ms=9223372036854775807 batch.size=1000");

	rig_send(rig, 0, 9);
	RIG_AWAIT(rig->delivered > 0);
	assert_int_equal(millrace_partition_count(rig->producer, "u"), MODEL_PARTITIONS);
	assert_int_equal(rig->delivered, 8);
	assert_int_equal(millrace_close(rig->producer, MILLRACE_FOREVER), MILLRACE_OK);
	assert_int_equal(rig->delivered, 9);
	rig_finish(rig);
}

static void test_freeing_reports_what_is_left(void **state UNUSED)
{
	struct rig *rig;

	for_each_mode(rig, "linger.ms=1000000") {
		rig_send(rig, 0, 3);
		rig_check(rig);
		assert_int_equal(rig->failed, 3);
		rig_free(rig);
	}
}

static void test_closing_without_acks_waits_until_the_broker_has_read(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "acks=0 send.buffer.bytes=4096");

	rig_send(rig, 0, 10000);
	assert_int_equal(millrace_close(rig->producer, RIG_PATIENCE_MS), MILLRACE_OK);
	assert_int_equal(MOCK_GET(&rig->mock, model.logs[0][0].count), 10000);
	assert_int_equal(rig_delivery(rig, 9999)->offset, -1);
	rig_finish(rig);
}

static void test_closing_without_acks_says_when_the_broker_may_not_have_read(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "acks=0");

	rig_send(rig, 0, 1);
	RIG_AWAIT(MOCK_GET(&rig->mock, model.logs[0][0].count) == 1);
	MOCK_DO(&rig->mock, rig->mock.paused = true);
	assert_int_equal(millrace_close(rig->producer, 20), MILLRACE_TIMED_OUT);
	MOCK_DO(&rig->mock, rig->mock.paused = false);
	rig_finish(rig);
}

static void test_without_acks_a_lost_connection_refreshes_the_leaders(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "acks=0");

	rig_send(rig, 0, 1);
	RIG_AWAIT(MOCK_GET(&rig->mock, model.logs[0][0].count) == 1);

	uint64_t before = MOCK_GET(&rig->mock, model.requests[API_METADATA]);

	RIG_SCRIPT(rig, {FAULT_CUT_AFTER, 0});
	rig_send(rig, 0, 1);
	RIG_AWAIT(MOCK_GET(&rig->mock, model.requests[API_METADATA]) > before);
	rig_finish(rig);
}

static void call_everything(struct rig *rig, const struct millrace_delivery *delivery)
{
	int *results = rig->context;
	sigset_t blocked;

	if (delivery->tag)
		return;
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	*results++ = rig_try(rig, 0);
	*results++ = millrace_partition_count(rig->producer, "u");
	*results++ = millrace_flush(rig->producer, MILLRACE_FOREVER);
	*results++ = millrace_poll(rig->producer, MILLRACE_FOREVER);
	*results++ = millrace_producer_free(rig->producer);
	*results++ = millrace_close(rig->producer, MILLRACE_FOREVER);
	*results++ = rig_try(rig, 0);
	*results = sigismember(&blocked, SIGTERM);
}

static void test_a_callback_may_call_anything_and_never_waits(void **state UNUSED)
{
	struct rig *rig;
	int results[8];

	for_each_mode(rig, "linger.ms=1000000") {
		const int expected[] = {MILLRACE_OK,	       MILLRACE_TIMED_OUT,
					MILLRACE_WRONG_THREAD, MILLRACE_WRONG_THREAD,
					MILLRACE_WRONG_THREAD, MILLRACE_WRONG_THREAD,
					MILLRACE_CLOSED,       mode == 0};

		rig->on_delivery = call_everything;
		rig->context = results;
		rig_send(rig, 0, 1);
		rig_flush(rig);
		assert_memory_equal(results, expected, sizeof(expected));
		assert_int_equal(millrace_close(rig->producer, RIG_PATIENCE_MS), MILLRACE_OK);
		assert_int_equal(rig->delivered, 2);
		rig_finish(rig);
	}
}

static void test_the_callers_own_loop_can_be_the_sender(void **state UNUSED)
{
	struct rig *rig = open_in(1, "linger.ms=1 buffer.memory=100000");
	struct pollfd watched = {.events = POLLIN};
	struct lane lanes[LANES];

	start_lanes(rig, lanes);
	while (rig->delivered < LANES * RECORDS_A_LANE) {
		int timeout_ms = millrace_prepare_wait(rig->producer, &watched.fd);

		assert_true(timeout_ms >= 0);
		if (rig->delivered < LANES * RECORDS_A_LANE)
			assert_true(poll(&watched, 1, MIN(timeout_ms, RIG_PATIENCE_MS)) == 1 ||
				    timeout_ms < RIG_PATIENCE_MS);
		assert_true(millrace_poll(rig->producer, 0) >= 0);
	}
	join_lanes(lanes, MILLRACE_OK);
	rig_finish(rig);
}

static void test_poll_counts_what_it_reports(void **state UNUSED)
{
	struct rig *rig = open_in(1, "");

	rig_send(rig, 0, 5);
	assert_int_equal(rig->delivered, 0);
	assert_int_equal(millrace_poll(rig->producer, MILLRACE_FOREVER), 5);
	assert_int_equal(millrace_close(rig->producer, 0), MILLRACE_OK);
	assert_int_equal(millrace_poll(rig->producer, MILLRACE_FOREVER), MILLRACE_CLOSED);
	rig_finish(rig);

	rig = open_in(0, "");
	assert_fails(millrace_poll(rig->producer, 0), MILLRACE_WRONG_THREAD, "sender.thread");
	rig_finish(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_threads_share_a_small_buffer),
		cmocka_unit_test(test_closing_releases_the_threads_that_wait_for_room),
		cmocka_unit_test(test_a_full_buffer_is_an_error_and_loses_nothing),
		cmocka_unit_test(test_a_send_whose_topic_is_deleted_gives_up_its_turn_for_room),
		cmocka_unit_test(test_deadlines_end_a_flush_and_a_close),
		cmocka_unit_test(test_records_linger_until_a_batch_fills_or_the_producer_closes),
		cmocka_unit_test(test_freeing_reports_what_is_left),
		cmocka_unit_test(test_closing_without_acks_waits_until_the_broker_has_read),
		cmocka_unit_test(test_closing_without_acks_says_when_the_broker_may_not_have_read),
		cmocka_unit_test(test_without_acks_a_lost_connection_refreshes_the_leaders),
		cmocka_unit_test(test_a_callback_may_call_anything_and_never_waits),
		cmocka_unit_test(test_the_callers_own_loop_can_be_the_sender),
		cmocka_unit_test(test_poll_counts_what_it_reports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
