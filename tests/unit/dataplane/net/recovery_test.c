/* Finding and repairing losses: the timeout, RACK, tail loss probes, NewReno and undoing. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

static void send_segments(unsigned offers, unsigned count)
{
	script_accept(offers);
	app_write(count * MSS);
	EXPECT_RUN(1, count);
}

/* How many segments the window lets out, once everything so far is acknowledged. */
static unsigned window_segments(void)
{
	app_write(60000);
	return discard_output();
}

static void test_the_timeout_doubles_and_then_gives_up(void **state UNUSED)
{
	send_segments(0, 3);
	for (uint64_t i = 0; i < 9; i++) {
		assert_int_equal(ms_until_output(), RTO_MS << i);
		EXPECT_RUN(1, 1);
		EXPECT_NOTHING();
	}
	assert_in_range(ms_until_output() + RTO_MS * 511, 119998, 120000);
	EXPECT(RST | ACK, 3001, 1);
	assert_int_equal(script.application->error, -ETIMEDOUT);
}

/* Samples of 10 and 50 ms give a mean of 15 and a variation of 13.75. */
static void test_the_timeout_follows_rfc_6298_above_its_floor(void **state UNUSED)
{
	script.setup.options.rto_floor_ms = 1;
	script_accept(0);
	app_write(1);
	EXPECT(ACK, 1, 1, 1);
	script.clock.now_ns += 50 * NS_PER_MS;
	peer_acks(2);
	app_write(1);
	EXPECT(ACK, 2, 1, 1);
	assert_int_equal(ms_until_output(), 15 + 55);
}

static void test_a_retransmission_is_not_timed(void **state UNUSED)
{
	send_segments(0, 1);
	ms_until_output();
	EXPECT_RUN(1, 1);
	wait_ms(RTT_MS);
	peer_acks(1001);
	app_write(MSS);
	EXPECT_RUN(1001, 1);
	assert_int_equal(ms_until_output(), 2 * RTO_MS);
}

static void test_a_timeout_restarts_from_one_segment(void **state UNUSED)
{
	send_segments(0, 8);
	ms_until_output();
	EXPECT_RUN(1, 1);
	wait_ms(RTT_MS);
	peer_acks(1001);
	EXPECT_RUN(1001, 2);
	EXPECT_NOTHING();
}

static void test_three_sacked_segments_repair_only_the_holes(void **state UNUSED)
{
	send_segments(WITH_SACK, 10);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1001, .sacks = {{5001, 10001}, {2001, 4001}});
	EXPECT_RUN(1001, 1);
	EXPECT_RUN(4001, 1);
	EXPECT_NOTHING();
	wait_ms(RTT_MS);
	peer_acks(10001);
	assert_int_equal(COUNTER(timeouts), 0);
	assert_int_equal(window_segments(), 7);
}

static void test_one_sacked_segment_waits_a_quarter_of_a_round_trip(void **state UNUSED)
{
	send_segments(WITH_SACK, 2);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 2001}});
	assert_int_equal(ms_until_output(), RTT_MS / 4);
	EXPECT_RUN(1, 1);
}

static void test_reordering_is_not_loss_and_is_remembered(void **state UNUSED)
{
	send_segments(WITH_SACK, 2);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 2001}});
	wait_ms(1);
	peer_acks(2001);
	app_write(6 * MSS);
	EXPECT_RUN(2001, 6);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 2001, .sacks = {{3001, 8001}});
	wait_ms(2);
	peer_acks(8001);
	wait_ms(1000);
	EXPECT_NOTHING();
}

static void test_a_lost_retransmission_is_found_without_a_timeout(void **state UNUSED)
{
	send_segments(WITH_SACK, 5);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 5001}});
	app_write(MSS);
	EXPECT_RUN(1, 1);
	EXPECT_RUN(5001, 1);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 6001}});
	EXPECT_RUN(1, 1);
	assert_int_equal(COUNTER(timeouts), 0);
}

static void test_a_recovery_that_goes_quiet_gets_one_probe_before_the_timeout(void **state UNUSED)
{
	send_segments(WITH_SACK, 5);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 5001}});
	EXPECT_RUN(1, 1);
	assert_int_equal(ms_until_output(), 2 * RTT_MS + 1);
	EXPECT_RUN(1, 1);
	assert_int_equal(COUNTER(timeouts), 0);
	assert_int_equal(ms_until_output(), RTO_MS);
	assert_int_equal(COUNTER(timeouts), 1);
}

static void test_a_probe_uncovers_a_lost_tail(void **state UNUSED)
{
	send_segments(WITH_SACK, 4);
	assert_int_equal(ms_until_output(), 2 * RTT_MS + 1);
	EXPECT_RUN(3001, 1);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1001, .sacks = {{3001, 4001}});
	EXPECT_RUN(1001, 2);
	assert_int_equal(COUNTER(timeouts), 0);
}

static void test_a_probe_prefers_new_data(void **state UNUSED)
{
	script_accept(WITH_SACK);
	app_write(12 * MSS);
	EXPECT_RUN(1, 10);
	assert_int_equal(ms_until_output(), 2 * RTT_MS + 1);
	EXPECT_RUN(10001, 1);
	assert_int_equal(ms_until_output(), RTO_MS);
	EXPECT_RUN(1, 1);
}

static void test_a_lone_segment_is_probed_after_the_peers_ack_delay(void **state UNUSED)
{
	send_segments(WITH_SACK, 1);
	assert_int_equal(ms_until_output(), 2 * RTT_MS + 50);
	EXPECT_RUN(1, 1);
}

static unsigned window_after_probe(struct block dsack)
{
	send_segments(WITH_SACK, 2);
	ms_until_output();
	EXPECT_RUN(1001, 1);
	SEND(ACK, 1, 2001, .sacks = {dsack});
	app_write(MSS);
	EXPECT_RUN(2001, 1);
	peer_acks(3001);
	return window_segments();
}

static void test_a_probe_that_repairs_a_loss_lowers_the_window(void **state UNUSED)
{
	assert_int_equal(window_after_probe((struct block){0}), 7);
}

static void test_a_needless_probe_does_not(void **state UNUSED)
{
	assert_int_equal(window_after_probe((struct block){1001, 2001}), 10);
}

static void test_a_dsack_undoes_a_needless_recovery(void **state UNUSED)
{
	send_segments(WITH_SACK, 5);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 5001}});
	EXPECT_RUN(1, 1);
	peer_acks(5001);
	SEND(ACK, 1, 5001, .sacks = {{1, 1001}});
	assert_int_equal(COUNTER(spurious_recoveries), 1);
	assert_int_equal(window_segments(), 10);
}

static void test_a_timestamp_undoes_a_needless_timeout(void **state UNUSED)
{
	send_segments(WITH_TIMESTAMPS, 5);

	uint32_t original = script.echo;
	ms_until_output();
	EXPECT_RUN(1, 1);
	SEND(ACK, 1, 1001, .echo = original);
	EXPECT_NOTHING();
	peer_acks(5001);
	assert_in_range(window_segments(), 10, 15);
}

static void test_sacked_data_that_the_peer_drops_is_sent_again(void **state UNUSED)
{
	send_segments(WITH_SACK, 5);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{1001, 5001}});
	EXPECT_RUN(1, 1);
	wait_ms(RTT_MS);
	peer_acks(1001);
	assert_int_equal(ms_until_output(), RTO_MS);
	EXPECT_RUN(1001, 1);
	peer_acks(2001);
	EXPECT_RUN(2001, 2);
}

static void test_without_sack_duplicates_and_partial_acks_find_the_holes(void **state UNUSED)
{
	script_accept(0);
	app_write(12 * MSS);
	EXPECT_RUN(1, 10);
	wait_ms(RTT_MS);
	for (uint32_t i = 0; i < 2; i++) {
		peer_acks(1);
		EXPECT_RUN(10001 + i * MSS, 1); /* limited transmit, RFC 3042 */
	}
	peer_acks(1);
	EXPECT_RUN(1, 1);
	for (int i = 0; i < 7; i++)
		peer_acks(1);
	EXPECT_NOTHING();
	peer_acks(4001);
	EXPECT_RUN(4001, 1);
	EXPECT_NOTHING();
	peer_acks(12001);
	assert_int_equal(COUNTER(timeouts), 0);
	assert_int_equal(window_segments(), 7);
}

static void
test_slow_start_doubles_a_window_that_is_used_and_idleness_takes_it_back(void **state UNUSED)
{
	script_accept(0);
	app_write(11 * MSS);
	EXPECT_RUN(1, 10);
	peer_acks(10001);
	EXPECT_RUN(10001, 1);
	peer_acks(11001);
	assert_int_equal(app_write(20 * MSS), 20 * MSS);
	EXPECT_RUN(11001, 20);
	peer_acks(31001);
	wait_ms(5000);
	assert_int_equal(window_segments(), 10);
}

static void test_a_window_that_is_not_used_does_not_grow(void **state UNUSED)
{
	script_accept(0);
	for (uint32_t i = 0; i < 50; i++) {
		app_write(MSS);
		EXPECT_RUN(1 + i * MSS, 1);
		peer_acks(1 + (i + 1) * MSS);
	}
	assert_int_equal(window_segments(), 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_the_timeout_doubles_and_then_gives_up),
		SCRIPT(test_the_timeout_follows_rfc_6298_above_its_floor),
		SCRIPT(test_a_retransmission_is_not_timed),
		SCRIPT(test_a_timeout_restarts_from_one_segment),
		SCRIPT(test_three_sacked_segments_repair_only_the_holes),
		SCRIPT(test_one_sacked_segment_waits_a_quarter_of_a_round_trip),
		SCRIPT(test_reordering_is_not_loss_and_is_remembered),
		SCRIPT(test_a_lost_retransmission_is_found_without_a_timeout),
		SCRIPT(test_a_recovery_that_goes_quiet_gets_one_probe_before_the_timeout),
		SCRIPT(test_a_probe_uncovers_a_lost_tail),
		SCRIPT(test_a_probe_prefers_new_data),
		SCRIPT(test_a_lone_segment_is_probed_after_the_peers_ack_delay),
		SCRIPT(test_a_probe_that_repairs_a_loss_lowers_the_window),
		SCRIPT(test_a_needless_probe_does_not),
		SCRIPT(test_a_dsack_undoes_a_needless_recovery),
		SCRIPT(test_a_timestamp_undoes_a_needless_timeout),
		SCRIPT(test_sacked_data_that_the_peer_drops_is_sent_again),
		SCRIPT(test_without_sack_duplicates_and_partial_acks_find_the_holes),
		SCRIPT(test_slow_start_doubles_a_window_that_is_used_and_idleness_takes_it_back),
		SCRIPT(test_a_window_that_is_not_used_does_not_grow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
