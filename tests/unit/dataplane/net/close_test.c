/* Ending connections: each way through the closing states, TIME_WAIT, resets and keepalive. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

static void reach_time_wait(unsigned offers)
{
	script_accept(offers);
	app_close();
	EXPECT(FIN | ACK, 1, 1);
	peer_acks(2);
	SEND(FIN | ACK, 1, 2);
	EXPECT(ACK, 2, 2);
}

static void test_closing_first_ends_in_time_wait(void **state UNUSED)
{
	reach_time_wait(0);
	assert_int_equal(GAUGE(connections), 0);
	wait_ms(59000);
	SEND(FIN | ACK, 1, 2);
	EXPECT(ACK, 2, 2);
	wait_ms(59000); /* the repeated FIN started it again */
	assert_int_equal(GAUGE(time_wait), 1);
	wait_ms(1001);
	assert_int_equal(GAUGE(time_wait), 0);
}

static void test_a_half_closed_stream_still_writes(void **state UNUSED)
{
	script_accept(0);
	SEND(FIN | ACK, 1, 1, 50);
	EXPECT(ACK, 1, 52);
	assert_int_equal(script.application->ended, 1);
	app_write(70);
	EXPECT(ACK, 1, 52, 70);
	EXPECT_DROP(drop_tcp_after_fin, SEND(ACK, 52, 71, 10));
	app_write(30);
	app_close();
	EXPECT(FIN | ACK, 71, 52, 30);
	SEND(ACK, 52, 102);
	EXPECT_NOTHING();
	assert_int_equal(GAUGE(connections) + GAUGE(time_wait), 0);
	assert_int_equal(script.application->received, 50);
}

static void test_simultaneous_close(void **state UNUSED)
{
	script_accept(0);
	app_close();
	EXPECT(FIN | ACK, 1, 1);
	SEND(FIN | ACK, 1, 1);
	EXPECT(ACK, 2, 2);
	assert_int_equal(GAUGE(time_wait), 0);
	assert_int_equal(ms_until_output(), RTO_MS);
	EXPECT(FIN | ACK, 1, 2);
	SEND(ACK, 2, 2);
	assert_int_equal(GAUGE(time_wait), 1);
	EXPECT_NOTHING();
}

static void test_the_fin_waits_for_data_that_the_window_holds_back(void **state UNUSED)
{
	script.window = MSS;
	script_accept(0);
	app_write(1500);
	app_close();
	EXPECT(ACK, 1, 1, MSS);
	EXPECT_NOTHING();
	peer_acks(1001);
	EXPECT(FIN | ACK, 1001, 1, 500);
}

static void test_input_after_close_is_acknowledged_and_dropped(void **state UNUSED)
{
	script_accept(0);
	script.application->appetite = 0;
	SEND(ACK, 1, 1, 500);
	app_close();
	EXPECT(FIN | ACK, 1, 501);
	assert_int_equal(host_chunks_used(&script.host), 0);
	SEND(ACK, 501, 2, 500);
	EXPECT(ACK, 2, 1001);
	assert_int_equal(script.application->received, 0);
}

static void test_closing_while_connecting_still_sends_what_was_written(void **state UNUSED)
{
	script_start();
	script_connect(PEER_ADDRESS);
	app_write(10);
	app_close();
	EXPECT(SYN);
	SEND(SYN | ACK, 0, 1);
	EXPECT(FIN | ACK, 1, 1, 10);
}

static void test_a_peer_that_never_closes_is_reset_after_the_linger(void **state UNUSED)
{
	script_accept(0);
	app_close();
	EXPECT(FIN | ACK, 1, 1);
	peer_acks(2);
	assert_int_equal(ms_until_output(), 30000);
	EXPECT(RST | ACK, 2, 1);
	assert_int_equal(GAUGE(connections), 0);
}

static void test_abort_resets_even_when_the_device_is_full_at_first(void **state UNUSED)
{
	script_accept(0);
	app_write(100);
	app_abort();
	script.host.nic.ring_size = 0;
	EXPECT_NOTHING();
	assert_true(net_pending(script.host.stack));
	script.host.nic.ring_size = 1;
	EXPECT(RST | ACK, 1, 1);
	assert_false(net_pending(script.host.stack));
}

static void abort_now(struct application *application UNUSED)
{
	app_abort();
}

/* The handler reads its bytes after the abort, so they must still be there. */
static void test_a_handler_may_abort_while_it_reads_held_bytes(void **state UNUSED)
{
	script_accept(0);
	script.application->appetite = 0;
	SEND(FIN | ACK, 1, 1, 9000);
	EXPECT(ACK, 1, 9002);
	script.application->on_received = abort_now;
	app_resume(100);
	EXPECT(RST | ACK, 1, 9002);
	assert_int_equal(script.application->ended, 0);
	assert_int_equal(host_chunks_used(&script.host), 0);
}

static void test_time_wait_ignores_resets_and_old_syns(void **state UNUSED)
{
	reach_time_wait(0);
	EXPECT_DROP(drop_tcp_bad_reset, SEND(RST, 2));
	EXPECT_DROP(drop_tcp_bad_syn, SEND(SYN, 0));
	EXPECT(ACK, 2, 2);
	assert_int_equal(GAUGE(time_wait), 1);
}

static void test_a_later_sequence_number_reopens_time_wait(void **state UNUSED)
{
	reach_time_wait(0);

	uint32_t old_end = script.conversation.local_base + 2;
	SEND(SYN, 5000);
	EXPECT(SYN | ACK, 0, 5001);
	assert_true((int32_t)(script.conversation.local_base - old_end) >= 0);
	assert_int_equal(GAUGE(time_wait), 0);
}

static void test_a_later_timestamp_reopens_time_wait(void **state UNUSED)
{
	reach_time_wait(WITH_TIMESTAMPS);
	EXPECT_DROP(drop_tcp_bad_syn, SEND(SYN, 5000, .timestamp = 1));
	EXPECT(ACK, 2, 2);
	wait_ms(2);
	SEND(SYN, -5000U);
	EXPECT(SYN | ACK, 0, -4999U);
}

static void test_time_wait_is_bounded(void **state UNUSED)
{
	script.setup.options.max_time_wait = 3;
	for (int i = 0; i < 10; i++)
		reach_time_wait(0);
	assert_int_equal(GAUGE(time_wait), 3);
	assert_int_equal(COUNTER(time_wait_evicted), 7);
}

static void test_keepalive_keeps_a_live_peer_and_finds_a_dead_one(void **state UNUSED)
{
	script_accept(0);
	wait_ms(100000);
	peer_acks(1);
	assert_int_equal(ms_until_output(), 120000);
	EXPECT(ACK, 0, 1);
	peer_acks(1);
	for (int i = 0; i < 4; i++) {
		assert_int_equal(ms_until_output(), i == 0 ? 120000 : 15000);
		EXPECT(ACK, 0, 1);
	}
	assert_int_equal(script.application->error, 0);
	assert_int_equal(ms_until_output(), 15000);
	EXPECT(RST | ACK, 1, 1);
	assert_int_equal(script.application->error, -ETIMEDOUT);
}

static void test_without_keepalive_an_idle_connection_has_no_timer(void **state UNUSED)
{
	script.setup.options.keepalive_idle_ms = 0;
	script_accept(0);
	wait_ms(2000);
	assert_int_equal(timers_next_ns(&script.host.timers), TIMER_NEVER);
	SEND(ACK, 0, 1); /* the peer's own keepalive */
	EXPECT(ACK, 1, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_closing_first_ends_in_time_wait),
		SCRIPT(test_a_half_closed_stream_still_writes),
		SCRIPT(test_simultaneous_close),
		SCRIPT(test_the_fin_waits_for_data_that_the_window_holds_back),
		SCRIPT(test_input_after_close_is_acknowledged_and_dropped),
		SCRIPT(test_closing_while_connecting_still_sends_what_was_written),
		SCRIPT(test_a_peer_that_never_closes_is_reset_after_the_linger),
		SCRIPT(test_abort_resets_even_when_the_device_is_full_at_first),
		SCRIPT(test_a_handler_may_abort_while_it_reads_held_bytes),
		SCRIPT(test_time_wait_ignores_resets_and_old_syns),
		SCRIPT(test_a_later_sequence_number_reopens_time_wait),
		SCRIPT(test_a_later_timestamp_reopens_time_wait),
		SCRIPT(test_time_wait_is_bounded),
		SCRIPT(test_keepalive_keeps_a_live_peer_and_finds_a_dead_one),
		SCRIPT(test_without_keepalive_an_idle_connection_has_no_timer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
