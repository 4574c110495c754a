/* Brokers that refuse, stall, move and garble, one story at a time. */
#include <netinet/in.h>
#include <stdio.h>

#include "protocol/batch.h"
#include "tests/unit/client/support/rig.h"

#define ONE_A_BATCH "batch.size=0 sender.thread=false "

/* With one record acknowledged, so that the next five are sent together. */
static struct rig *established(const char *pairs)
{
	struct rig *rig = rig_open(rig_new(), pairs);

	rig_send(rig, 0, 1);
	rig_flush(rig);
	return rig;
}

static int16_t last_epoch(const struct rig *rig)
{
	return batch_producer_epoch(rig->mock.model.last_batch.data);
}

static void test_order_is_kept_through_any_one_passing_fault(void **state UNUSED)
{
	static const struct fault faults[] = {
		{FAULT_REFUSE, KAFKA_NOT_ENOUGH_REPLICAS},
		{FAULT_REFUSE, KAFKA_NOT_LEADER_OR_FOLLOWER},
		{FAULT_FAIL_LATE, KAFKA_REQUEST_TIMED_OUT},
		{FAULT_FAIL_LATE, KAFKA_NOT_LEADER_OR_FOLLOWER},
		{FAULT_CUT_BEFORE, 0},
		{FAULT_CUT_AFTER, 0},
		{FAULT_MOVE, 0},
		{FAULT_THROTTLE, 10},
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(faults); i++) {
		/* A broker that does not know the producer yet would take a second batch first. */
		struct rig *rig =
			i % 2 ? established(ONE_A_BATCH) : rig_open(rig_new(), ONE_A_BATCH);

		RIG_SCRIPT(rig, faults[i / 2]);
		rig_send(rig, 0, 12);
		rig_flush(rig);
		rig_check(rig);
		assert_int_equal(rig->failed, 0);
		assert_int_equal(last_epoch(rig), 0);
		rig_free(rig);
	}
}

static void test_a_garbled_reply_is_retried_or_reported(void **state UNUSED)
{
	for (enum fault_kind kind = FAULT_WRONG_ID; kind < FAULT_KINDS; kind++) {
		struct rig *rig = established(ONE_A_BATCH);

		RIG_SCRIPT(rig, {kind, 0});
		rig_send(rig, 0, 6);
		rig_flush(rig);
		assert_int_equal(rig->delivered, 7);
		assert_true(rig->logged > 0 && MOCK_GET(&rig->mock, model.duplicates) > 0);
		rig_finish(rig);

		rig = established("retries=0");
		RIG_SCRIPT(rig, {kind, 0});
		rig_send(rig, 0, 1);
		rig_flush(rig);
		assert_int_equal(rig_delivery(rig, 1)->status, MILLRACE_BAD_REPLY);
		assert_mentions(rig->last_error, kind == FAULT_HUGE_FRAME ? "64 MiB" : "malformed");
		rig_finish(rig);
	}
}

static void test_replies_may_come_in_pieces_and_from_an_old_broker(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), ONE_A_BATCH);

	MOCK_DO(&rig->mock, rig->mock.dribbles = true; rig->mock.model.newest_version = 3);
	rig_send(rig, 0, 8);
	rig_flush(rig);
	assert_int_equal(rig->delivered, 8);
	rig_finish(rig);

	rig = rig_open(rig_new(), "");
	MOCK_DO(&rig->mock, rig->mock.model.newest_version = 2);
	assert_fails(rig_try(rig, 0), MILLRACE_UNSUPPORTED_BROKER, "no version of Produce");
	rig_finish(rig);
}

static void test_batches_behind_a_refused_one_go_on_under_a_new_epoch(void **state UNUSED)
{
	struct rig *rig = established(ONE_A_BATCH);

	RIG_SCRIPT(rig, {FAULT_NONE, 0}, {FAULT_REFUSE, KAFKA_INVALID_RECORD},
		   {FAULT_CUT_AFTER, 0});
	rig_send(rig, 0, 8);
	rig_flush(rig);
	rig_check(rig);
	/* The cut may overtake the refusal, and then that record is simply sent again. */
	assert_true(rig->failed <= 1);
	assert_int_equal(last_epoch(rig), rig->failed);
	rig_free(rig);

	rig = established(ONE_A_BATCH);
	RIG_SCRIPT(rig, {FAULT_NONE, 0}, {FAULT_REFUSE, KAFKA_INVALID_RECORD});
	rig_send(rig, 0, 8);
	rig_flush(rig);
	rig_check(rig);
	assert_int_equal(rig->failed, 1);
	assert_int_equal(rig_delivery(rig, 2)->status, MILLRACE_REFUSED);
	assert_int_equal(rig_delivery(rig, 2)->broker_error, KAFKA_INVALID_RECORD);
	assert_false(rig_delivery(rig, 2)->possibly_written);
	assert_int_equal(last_epoch(rig), 1);
	rig_free(rig);
}

static void test_batches_behind_a_doubtful_one_are_not_written_twice(void **state UNUSED)
{
	struct rig *rig = established(ONE_A_BATCH);

	RIG_SCRIPT(rig, {FAULT_FAIL_LATE, KAFKA_UNKNOWN_SERVER_ERROR},
		   {FAULT_FAIL_LATE, KAFKA_REQUEST_TIMED_OUT});
	rig_send(rig, 0, 8);
	rig_flush(rig);
	rig_check(rig);
	assert_int_equal(rig->failed, 1);
	assert_true(rig_delivery(rig, 1)->possibly_written);
	assert_int_equal(rig->mock.model.duplicates, 1);
	assert_int_equal(last_epoch(rig), 1);
	rig_free(rig);
}

static void test_a_batch_is_split_after_an_attempt_of_unknown_fate(void **state UNUSED)
{
	static const char *const settings[] = {"linger.ms=1000000", "linger.ms=1000000 acks=1"};
	struct millrace_record large = MILLRACE_RECORD_INIT;

	large.topic = "t";
	large.partition = 0;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		struct rig *rig = established(settings[i]);

		MOCK_DO(&rig->mock, rig->mock.model.largest_batch = 1000);
		RIG_SCRIPT(rig, {FAULT_MOVE, 0});
		rig_send(rig, 0, 20);
		assert_int_equal(rig_send_record(rig, large, 2000, 0), MILLRACE_OK);
		rig_send(rig, 0, 20);
		rig_flush(rig);
		assert_int_equal(rig->failed, 1);
		assert_int_equal(rig_delivery(rig, 21)->status, MILLRACE_RECORD_TOO_LARGE);
		rig_finish(rig);
	}
}

/* As when max.message.bytes is lowered between two attempts. */
static void test_the_pieces_of_a_batch_that_was_written_are_not_written_again(void **state UNUSED)
{
	struct rig *rig = established("linger.ms=1000000");

	RIG_SCRIPT(rig, {FAULT_FAIL_LATE, KAFKA_NOT_LEADER_OR_FOLLOWER},
		   {FAULT_REFUSE, KAFKA_MESSAGE_TOO_LARGE});
	rig_send(rig, 0, 20);
	rig_flush(rig);
	assert_int_equal(rig->failed, 20);
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig_delivery(rig, 21)->offset, 21);
	rig_finish(rig);
}

static void test_a_request_that_turns_up_after_its_batch_expired_is_fenced(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "linger.ms=0 request.timeout.ms=200 "
					      "delivery.timeout.ms=200 sender.thread=false");

	RIG_AWAIT((rig_send(rig, 0, 1), rig_flush(rig), rig->delivered == 1));
	RIG_SCRIPT(rig, {FAULT_STALL, 1});
	MOCK_DO(&rig->mock, rig->mock.model.usual = (struct fault){FAULT_CUT_BEFORE, 0});
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig_delivery(rig, rig->count - 1)->status, MILLRACE_TIMED_OUT);
	assert_mentions(rig->last_error, "delivery.timeout.ms");

	MOCK_DO(&rig->mock, rig->mock.model.usual = (struct fault){0});
	RIG_AWAIT((rig_send(rig, 0, 1), rig_flush(rig), rig->delivered == 2));
	rig_finish(rig);
}

static void test_a_silent_broker_is_left_for_a_new_connection(void **state UNUSED)
{
	struct rig *rig = established(ONE_A_BATCH "request.timeout.ms=100");

	RIG_SCRIPT(rig, {FAULT_STALL, 2});
	rig_send(rig, 0, 8);
	rig_flush(rig);
	assert_int_equal(rig->delivered, 9);
	assert_mentions(rig->last_log, "no reply within request.timeout.ms");
	rig_finish(rig);
}

static void test_retries_are_counted(void **state UNUSED)
{
	struct rig *rig = established("retries=2");

	MOCK_DO(&rig->mock,
		rig->mock.model.usual = (struct fault){FAULT_REFUSE, KAFKA_NOT_ENOUGH_REPLICAS});
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_mentions(rig->last_error, "NOT_ENOUGH_REPLICAS");
	assert_int_equal(MOCK_GET(&rig->mock, model.requests[API_PRODUCE]), 1 + 3);
	rig_finish(rig);
}

static void test_the_last_epoch_is_followed_by_a_new_id(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), ONE_A_BATCH);

	MOCK_DO(&rig->mock, rig->mock.model.first_epoch = INT16_MAX - 1);
	RIG_SCRIPT(rig, {FAULT_NONE, 0}, {FAULT_REFUSE, KAFKA_UNKNOWN_PRODUCER_ID});
	rig_send(rig, 0, 8);
	rig_flush(rig);
	assert_int_equal(rig->delivered, 8);
	assert_int_equal(MOCK_GET(&rig->mock, model.producer_ids), 2);
	rig_finish(rig);
}

static void test_records_fail_while_an_id_is_refused(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "");

	MOCK_DO(&rig->mock, rig->mock.model.identity_error = KAFKA_CLUSTER_AUTHORIZATION_FAILED);
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig_delivery(rig, 0)->status, MILLRACE_NOT_AUTHORIZED);
	MOCK_DO(&rig->mock, rig->mock.model.identity_error = KAFKA_NONE);
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig->delivered, 1);
	rig_finish(rig);
}

static void test_a_forgotten_topic_does_not_reuse_its_sequence(void **state UNUSED)
{
	struct rig *rig = established("metadata.max.age.ms=1 metadata.max.idle.ms=0");
	uint64_t asked;

	/* With the topic gone there is nothing to refresh, and the requests stop. */
	do {
		asked = MOCK_GET(&rig->mock, model.requests[API_METADATA]);
		usleep(50000);
	} while (asked != MOCK_GET(&rig->mock, model.requests[API_METADATA]));
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig_delivery(rig, 1)->offset, 1);
	rig_finish(rig);
}

static void test_metadata_is_refreshed_with_age(void **state UNUSED)
{
	struct rig *rig = established("metadata.max.age.ms=5");

	RIG_AWAIT(MOCK_GET(&rig->mock, model.requests[API_METADATA]) >= 4);
	rig_finish(rig);
}

static void test_idle_connections_close_and_open_again(void **state UNUSED)
{
	struct rig *rig = established("connections.max.idle.ms=10");

	RIG_AWAIT(MOCK_GET(&rig->mock, open) == 0);
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_int_equal(rig->delivered, 2);
	assert_int_equal(rig->logged, 0);
	rig_finish(rig);
}

static void test_a_name_is_resolved_and_a_dead_address_passed_over(void **state UNUSED)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	int deaf = socket(AF_INET, SOCK_STREAM, 0); /* bound and not listening, so it refuses */
	struct rig *rig = rig_new();
	char pair[100];

	assert_int_equal(bind(deaf, (struct sockaddr *)&address, size), 0);
	assert_int_equal(getsockname(deaf, (struct sockaddr *)&address, &size), 0);
	snprintf(pair, sizeof(pair), "bootstrap.servers=127.0.0.1:%u,PLAINTEXT://localhost:%u",
		 ntohs(address.sin_port), rig->mock.model.ports[1]);
	rig_send(rig_open(rig, pair), 0, 1);
	rig_finish(rig);

	*strchr(pair, ',') = '\0';
	rig = rig_new();
	set_pairs(rig->settings, pair);
	rig_open(rig, "max.block.ms=5");
	RIG_AWAIT(rig_try(rig, 0) == MILLRACE_TIMED_OUT &&
		  strstr(millrace_last_error(), "Connection refused"));
	rig_finish(rig);
	close(deaf);
}

static struct rig *logging_in(const char *jaas)
{
	struct rig *rig = rig_new();

	assert_int_equal(millrace_settings_set(rig->settings, "sasl.jaas.config", jaas), 0);
	return rig_open(rig, "security.protocol=SASL_PLAINTEXT sasl.mechanism=PLAIN");
}

static void test_a_session_is_renewed_on_its_own_connection(void **state UNUSED)
{
	struct rig *rig = logging_in("Plain required username=ada password=right;");

	MOCK_DO(&rig->mock, rig->mock.model.session_ms = 1);
	RIG_AWAIT((rig_send(rig, 0, 1),
		   MOCK_GET(&rig->mock, model.requests[API_SASL_AUTHENTICATE]) >= 8));
	rig_flush(rig);
	assert_int_equal(rig->failed + rig->logged, 0);
	assert_true(MOCK_GET(&rig->mock, accepted) <= 1 + MODEL_BROKERS);
	rig_finish(rig);

	rig = logging_in("Plain required username=ada password=hunter2;");
	assert_fails(rig_try(rig, 0), MILLRACE_AUTHENTICATION_FAILED, "wrong\\x0apassword");
	rig_finish(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_order_is_kept_through_any_one_passing_fault),
		cmocka_unit_test(test_a_garbled_reply_is_retried_or_reported),
		cmocka_unit_test(test_replies_may_come_in_pieces_and_from_an_old_broker),
		cmocka_unit_test(test_batches_behind_a_refused_one_go_on_under_a_new_epoch),
		cmocka_unit_test(test_batches_behind_a_doubtful_one_are_not_written_twice),
		cmocka_unit_test(test_a_batch_is_split_after_an_attempt_of_unknown_fate),
		cmocka_unit_test(test_the_pieces_of_a_batch_that_was_written_are_not_written_again),
		cmocka_unit_test(test_a_request_that_turns_up_after_its_batch_expired_is_fenced),
		cmocka_unit_test(test_a_silent_broker_is_left_for_a_new_connection),
		cmocka_unit_test(test_retries_are_counted),
		cmocka_unit_test(test_the_last_epoch_is_followed_by_a_new_id),
		cmocka_unit_test(test_records_fail_while_an_id_is_refused),
		cmocka_unit_test(test_a_forgotten_topic_does_not_reuse_its_sequence),
		cmocka_unit_test(test_metadata_is_refreshed_with_age),
		cmocka_unit_test(test_idle_connections_close_and_open_again),
		cmocka_unit_test(test_a_name_is_resolved_and_a_dead_address_passed_over),
		cmocka_unit_test(test_a_session_is_renewed_on_its_own_connection),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
