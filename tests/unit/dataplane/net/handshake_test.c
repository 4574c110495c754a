/* Opening connections: both directions, options, limits and SYN cookies. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

static void test_passive_open_agrees_every_option(void **state UNUSED)
{
	script_start();
	SEND(SYN, .mss = 1460, .sack_permitted = true, .scales = true, .shift = 7, .stamped = true,
	     .timestamp = 77);

	struct segment reply = EXPECT(SYN | ACK, 0, 1);
	assert_int_equal(reply.mss, 1460);
	assert_true(reply.sack_permitted && reply.scales && reply.stamped);
	assert_int_equal(reply.echo, 77);
	assert_int_equal(reply.window, 65535);
	assert_int_equal(script.accepted, 0);

	SEND(ACK, 1, 1, .window = 20);
	assert_int_equal(script.application->stream->peer.port, 40000);
	assert_int_equal(endpoint_ipv4(&script.application->stream->peer), PEER_ADDRESS);
	app_write(4000);

	struct segment data = EXPECT(ACK, 1, 1, 1448);
	assert_int_equal((uint32_t)data.window << reply.shift, MIB);
	EXPECT_NOTHING(); /* a second would not fit 20 << 7 */
}

static void test_a_bare_syn_gets_no_options_and_small_segments(void **state UNUSED)
{
	script_start();
	SEND(SYN);

	struct segment reply = EXPECT(SYN | ACK, 0, 1);
	assert_false(reply.sack_permitted || reply.scales || reply.stamped);
	peer_acks(1);
	app_write(600);
	assert_int_equal(EXPECT(ACK, 1, 1, 536).window, 65535);
}

static void test_a_tiny_mss_is_raised(void **state UNUSED)
{
	script_start();
	SEND(SYN, .mss = 1);
	EXPECT(SYN | ACK, 0, 1);
	peer_acks(1);
	app_write(100);
	EXPECT(ACK, 1, 1, 88);
}

static void test_syn_ack_is_repeated_and_then_forgotten(void **state UNUSED)
{
	script_start();
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);

	uint32_t first = script.conversation.local_base;
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	for (uint64_t delay_ms = 1000; delay_ms <= 4000; delay_ms *= 2) {
		assert_int_equal(ms_until_output(), delay_ms);
		EXPECT(SYN | ACK, 0, 1);
	}
	assert_int_equal(script.conversation.local_base, first);
	wait_ms(8001);
	EXPECT_NOTHING();
	assert_int_equal(GAUGE(half_open), 0);
}

static void test_a_wrong_final_ack_is_reset_and_the_right_one_still_works(void **state UNUSED)
{
	script_start();
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	EXPECT_DROP(drop_tcp_bad_ack, peer_acks(5));
	EXPECT(RST, 5);
	SEND(ACK | FIN, 1, 1, 100);
	EXPECT(ACK, 1, 102);
	assert_int_equal(script.application->received, 100);
	assert_int_equal(script.application->ended, 1);
}

static void test_a_closed_port_resets(void **state UNUSED)
{
	script_start();
	script.conversation.flow.local_port = 1;
	EXPECT_DROP(drop_tcp_no_listener, SEND(SYN));
	EXPECT(RST | ACK, 0, 1);
	EXPECT_DROP(drop_tcp_no_connection, SEND(ACK, 1, 55, 10));
	EXPECT(RST, 55);
	EXPECT_DROP(drop_tcp_no_connection, SEND(RST));
	EXPECT_NOTHING();
}

static void test_resets_are_rate_limited(void **state UNUSED)
{
	script_start();
	for (int i = 0; i < 1500; i++)
		peer_acks(1);
	assert_int_equal(discard_output(), 1000);
	assert_int_equal(COUNTER(replies_limited), 500);
	wait_ms(1);
	peer_acks(1);
	EXPECT(RST, 1);
}

static void test_a_listener_may_refuse_or_leave(void **state UNUSED)
{
	script_start();
	script.refuses = true;
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	EXPECT_DROP(drop_tcp_refused, peer_acks(1));
	EXPECT(RST | ACK, 1, 1);

	struct transport *transport = net_transport(script.host.stack);
	script.refuses = false;
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	transport->ops->unlisten(transport, &script.acceptor);
	EXPECT_DROP(drop_tcp_refused, peer_acks(1));
	EXPECT(RST | ACK, 1, 1);
	assert_int_equal(script.accepted, 0);
}

static void test_listen_says_what_is_wrong(void **state UNUSED)
{
	struct acceptor other = script.acceptor;
	struct error error;

	script_start();

	struct transport *transport = net_transport(script.host.stack);
	assert_int_equal(transport->ops->listen(transport, &other, &error), -EADDRINUSE);
	assert_non_null(strstr(error.text, "192.0.2.1:9092"));
	other.address = endpoint_from_ipv4(PEER_ADDRESS, 1);
	assert_int_equal(transport->ops->listen(transport, &other, &error), -EADDRNOTAVAIL);
	other.address = endpoint_from_ipv4(0, 0);
	assert_int_equal(transport->ops->listen(transport, &other, &error), -EINVAL);
	other.address.port = 1;
	assert_int_equal(transport->ops->listen(transport, &other, &error), 0);
}

static void test_the_connection_limit_refuses_at_once(void **state UNUSED)
{
	script.setup.options.max_connections = 1;
	script_accept(0);
	script.conversation.flow.peer_port++;
	EXPECT_DROP(drop_tcp_connection_limit, SEND(SYN));
	assert_int_equal(next_segment().flags, RST | ACK);
	assert_int_equal(script_connect(PEER_ADDRESS), -EMFILE);
}

static void test_a_full_heap_refuses_and_breaks_nothing(void **state UNUSED)
{
	script.setup.heap_bytes = 512;
	script_start();
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	EXPECT_DROP(drop_tcp_no_memory, peer_acks(1));
	EXPECT(RST, 1);
	assert_int_equal(script_connect(PEER_ADDRESS), -ENOMEM);
}

static void test_active_open_sends_what_was_written_early(void **state UNUSED)
{
	script_start();
	assert_int_equal(script_connect(PEER_ADDRESS), 0);
	assert_int_equal(app_write(300), 300);

	struct segment syn = EXPECT(SYN);
	assert_true(syn.mss == 1460 && syn.sack_permitted && syn.scales && syn.stamped);
	EXPECT_DROP(drop_tcp_bad_ack, SEND(SYN | ACK, 0, 9));
	EXPECT(RST, 9);
	EXPECT_DROP(drop_tcp_flags, peer_acks(1));
	assert_int_equal(script.application->connected, 0);

	SEND(SYN | ACK, 0, 1, .mss = MSS);
	assert_int_equal(script.application->connected, 1);
	assert_false(EXPECT(ACK, 1, 1, 300).stamped);
	EXPECT_NOTHING();
}

static void test_active_open_is_refused(void **state UNUSED)
{
	script_start();
	script_connect(PEER_ADDRESS);
	EXPECT(SYN);
	EXPECT_DROP(drop_tcp_bad_reset, SEND(RST));
	assert_int_equal(script.application->error, 0);
	SEND(RST | ACK, 0, 1);
	assert_int_equal(script.application->error, -ECONNREFUSED);
	assert_int_equal(app_write(1), 0);
	app_close();
	EXPECT_NOTHING();
}

static void test_active_open_backs_off_and_times_out(void **state UNUSED)
{
	script.setup.options.give_up_ms = 10000;
	script_start();
	script_connect(PEER_ADDRESS);
	EXPECT(SYN);
	for (uint64_t delay_ms = 1000; delay_ms <= 4000; delay_ms *= 2) {
		assert_int_equal(ms_until_output(), delay_ms);
		EXPECT(SYN);
	}
	wait_ms(2990);
	assert_int_equal(script.application->error, 0);
	wait_ms(20);
	assert_int_equal(script.application->error, -ETIMEDOUT);
}

static void test_simultaneous_open(void **state UNUSED)
{
	script_start();
	script_connect(PEER_ADDRESS);
	EXPECT(SYN);
	SEND(SYN, .mss = MSS);
	EXPECT(SYN | ACK, 0, 1);
	SEND(SYN | ACK, 0, 1, .mss = MSS);
	assert_int_equal(script.application->connected, 1);
	EXPECT(ACK, 1, 1);
}

static bool owns_one_in_eight(void *context UNUSED, const struct net_flow *flow)
{
	return flow->peer_address == PEER_ADDRESS && flow->local_address == LOCAL_ADDRESS &&
	       (flow->local_port + flow->peer_port) % 8 == 3;
}

static void test_source_ports_bring_replies_to_this_stack(void **state UNUSED)
{
	script.setup.hooks.owns_flow = owns_one_in_eight;
	script_start();
	for (int i = 0; i < 20; i++) {
		assert_int_equal(script_connect(PEER_ADDRESS), 0);
		assert_true(owns_one_in_eight(NULL, &script.conversation.flow));
	}
	assert_int_equal(script_connect(SUBNET | 3), -EADDRNOTAVAIL);
}

/* Ports that differ by one give numbers that differ in about half their bits. */
static void test_initial_numbers_differ_by_flow_and_rise_with_time(void **state UNUSED)
{
	uint32_t last = 0, last_step = 0, changed_bits = 0;

	script_start();
	for (int i = 0; i < 64; i++) {
		script.conversation.flow.peer_port++;
		SEND(SYN);
		EXPECT(SYN | ACK, 0, 1);
		SEND(RST, 1);
		assert_int_not_equal(script.conversation.local_base - last, last_step);
		changed_bits += __builtin_popcount(script.conversation.local_base ^ last);
		last_step = script.conversation.local_base - last;
		last = script.conversation.local_base;
	}
	assert_in_range(changed_bits / 64, 14, 18);
	wait_ms(64);
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	assert_int_equal(script.conversation.local_base - last, 1000000);
}

static void get_cookie(void)
{
	script.setup.options.max_half_open = 0;
	script_start();
	script.stamps = true;
	SEND(SYN, .mss = 1460, .sack_permitted = true, .scales = true, .shift = 7);

	struct segment reply = EXPECT(SYN | ACK, 0, 1);
	assert_true(reply.sack_permitted && reply.scales && reply.stamped);
	assert_int_equal(GAUGE(half_open), 0);
}

static void test_a_cookie_keeps_the_options(void **state UNUSED)
{
	get_cookie();
	wait_ms(30000);
	SEND(ACK, 1, 1, .window = 23);
	assert_int_equal(script.accepted, 1);
	app_write(4000);
	assert_true(EXPECT(ACK, 1, 1, 1448).stamped);
	EXPECT(ACK, 1449, 1, 1448);
	EXPECT_NOTHING();
	SEND(ACK, 101, 1, 100, .window = 23);
	EXPECT(ACK, 2897, 1, .sacks = {{101, 201}});
}

static void test_a_cookie_holds_when_a_copy_of_its_syn_has_found_room(void **state UNUSED)
{
	script.setup.options.max_half_open = 1;
	script_start();
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	wait_ms(14000);
	discard_output();
	script.conversation.flow.peer_port++;
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
	wait_ms(1500); /* the first has expired */
	SEND(SYN);
	assert_int_equal(discard_output(), 1);
	SEND(ACK, 1, 1, 10);
	EXPECT(ACK, 1, 11);
	assert_int_equal(COUNTER(cookies_accepted), 1);
}

static void test_forged_and_old_cookies_fail(void **state UNUSED)
{
	get_cookie();
	for (int bit = 0; bit < 32; bit++) {
		uint32_t base = script.conversation.local_base;

		EXPECT_DROP(drop_tcp_bad_cookie, peer_acks((base ^ 1U << bit) - base + 1));
	}
	wait_ms(63000);
	EXPECT_DROP(drop_tcp_bad_cookie, peer_acks(1));
	assert_int_equal(script.accepted, 0);
}

static void test_a_segment_that_overtakes_a_cookie_is_not_taken_for_the_start(void **state UNUSED)
{
	get_cookie();
	EXPECT_DROP(drop_tcp_bad_cookie, SEND(ACK, 4, 1, 100));
	EXPECT_DROP(drop_tcp_bad_cookie, SEND(ACK, 104, 1));
	EXPECT_NOTHING();
	SEND(ACK, 1, 1, 3);
	assert_int_equal(script.application->received, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_passive_open_agrees_every_option),
		SCRIPT(test_a_bare_syn_gets_no_options_and_small_segments),
		SCRIPT(test_a_tiny_mss_is_raised),
		SCRIPT(test_syn_ack_is_repeated_and_then_forgotten),
		SCRIPT(test_a_wrong_final_ack_is_reset_and_the_right_one_still_works),
		SCRIPT(test_a_closed_port_resets),
		SCRIPT(test_resets_are_rate_limited),
		SCRIPT(test_a_listener_may_refuse_or_leave),
		SCRIPT(test_listen_says_what_is_wrong),
		SCRIPT(test_the_connection_limit_refuses_at_once),
		SCRIPT(test_a_full_heap_refuses_and_breaks_nothing),
		SCRIPT(test_active_open_sends_what_was_written_early),
		SCRIPT(test_active_open_is_refused),
		SCRIPT(test_active_open_backs_off_and_times_out),
		SCRIPT(test_simultaneous_open),
		SCRIPT(test_source_ports_bring_replies_to_this_stack),
		SCRIPT(test_initial_numbers_differ_by_flow_and_rise_with_time),
		SCRIPT(test_a_cookie_keeps_the_options),
		SCRIPT(test_a_cookie_holds_when_a_copy_of_its_syn_has_found_room),
		SCRIPT(test_forged_and_old_cookies_fail),
		SCRIPT(test_a_segment_that_overtakes_a_cookie_is_not_taken_for_the_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
