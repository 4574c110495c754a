/* What a stream accepts and when it leaves: windows, probes, the pool and the path's MTU. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

static void test_a_stream_takes_only_what_it_can_use(void **state UNUSED)
{
	script_accept(0);
	assert_int_equal(app_write(60000), 10 * MSS + 4096);
	EXPECT_RUN(1, 10);
	EXPECT_NOTHING();
	assert_int_equal(script.application->writable, 0);
	peer_acks(2001);
	peer_acks(4001);
	discard_output();
	assert_int_equal(script.application->writable, 1);
}

static void test_small_writes_do_not_wait_for_an_ack(void **state UNUSED)
{
	script_accept(0);
	for (uint32_t i = 0; i < 20; i++) {
		app_write(10);
		EXPECT(ACK, 1 + 10 * i, 1, 10);
		wait_us(10);
	}
}

static void test_a_sliver_of_window_is_not_used_while_an_ack_is_due(void **state UNUSED)
{
	script_accept(0);
	SEND(ACK, 1, 1, .window = 2100);
	app_write(5000);
	EXPECT_RUN(1, 2);
	EXPECT_NOTHING();
	SEND(ACK, 1, 2001, .window = 100);
	EXPECT(ACK, 2001, 1, 100);
}

static void test_an_overtaken_window_update_is_ignored(void **state UNUSED)
{
	script_accept(0);
	SEND(ACK, 1, 1, 10);
	SEND(ACK, 21, 1, .shut = true);
	SEND(ACK, 11, 1, 10);
	app_write(100);
	EXPECT(ACK, 1, 21);
	EXPECT_NOTHING();
}

static void test_a_shut_window_is_probed_for_as_long_as_the_peer_answers(void **state UNUSED)
{
	script.setup.options.keepalive_idle_ms = 0;
	script_accept(0);
	SEND(ACK, 1, 1, .shut = true);
	assert_int_equal(app_write(60000), 4096);
	for (uint64_t i = 0; i < 15; i++) {
		assert_int_equal(ms_until_output(), MIN(RTO_MS << i, 60000));
		EXPECT(ACK, 0, 1);
		SEND(ACK, 1, 1, .shut = true);
	}
	assert_int_equal(host_chunks_used(&script.host), 1);
	peer_acks(1);
	EXPECT_RUN(1, 4);
	assert_int_equal(script.application->writable, 1);
	EXPECT(ACK, 4001, 1, 96);
}

static void test_unanswered_window_probes_end_the_connection(void **state UNUSED)
{
	script_accept(0);
	SEND(ACK, 1, 1, .shut = true);
	app_write(10);
	wait_ms(119000);
	assert_int_equal(script.application->error, 0);
	wait_ms(61000);
	assert_int_equal(script.application->error, -ETIMEDOUT);
}

static void test_a_window_that_shrinks_under_sent_data_is_probed_too(void **state UNUSED)
{
	script_accept(0);
	app_write(2 * MSS);
	EXPECT_RUN(1, 2);
	for (int i = 0; i < 12; i++) {
		SEND(ACK, 1, 1, .shut = true);
		ms_until_output();
		EXPECT(ACK, 0, 1);
	}
	peer_acks(1);
	EXPECT_RUN(1, 1);
	assert_int_equal(script.application->error, 0);
}

/* Leaves only the quarter that is kept in reserve, of which sending has taken its half. */
static void exhaust_pool(struct byte_queue *hog)
{
	static const uint8_t chunk[CHUNK_SIZE];

	while (host_chunks_used(&script.host) < script.setup.chunk_count * 3 / 4)
		byte_queue_append(hog, &script.host.pool, chunk, sizeof(chunk));
	while (app_write(CHUNK_SIZE) == CHUNK_SIZE)
		discard_output();
	assert_int_equal(host_chunks_used(&script.host), script.setup.chunk_count * 7 / 8);
}

static void test_starved_writers_are_served_in_order(void **state UNUSED)
{
	struct byte_queue hog = {0};
	struct application *all = script.applications;

	script.setup.chunk_count = 16;
	for (int i = 0; i < 3; i++)
		script_accept(0);
	exhaust_pool(&hog);
	script.application = &all[0];
	assert_int_equal(app_write(10), 0);
	wait_ms(5);
	assert_int_equal(all[0].writable + all[2].writable, 0);

	byte_queue_clear(&hog, &script.host.pool);
	script.application = &all[1];
	assert_int_equal(app_write(10), 0); /* it may not jump the line */
	discard_output();
	for (int i = 0; i < 3; i++)
		assert_int_equal(all[i].writable, 1);
	assert_int_equal(app_write(10), 10);
}

static void keep_window_shut(unsigned seconds)
{
	for (; seconds > 0 && !script.application->error; seconds--) {
		SEND(ACK, 1, 1, .shut = true);
		wait_ms(1000);
	}
}

static void
test_a_peer_that_takes_back_its_window_cannot_starve_others_for_long(void **state UNUSED)
{
	struct application *all = script.applications;

	script.setup.chunk_count = 4;
	script.setup.options.keepalive_idle_ms = 0;
	script_accept(0);
	script_accept(0);
	assert_int_equal(app_write(10 * MSS), 10 * MSS);
	keep_window_shut(300);
	assert_int_equal(all[1].error, 0);

	assert_int_equal(host_write_copy(all[0].stream, 0, 2 * CHUNK_SIZE), CHUNK_SIZE);
	keep_window_shut(61);
	assert_int_equal(all[1].error, -ETIMEDOUT);
	assert_int_equal(all[0].writable, 1);
}

static void test_senders_leave_room_for_receiving(void **state UNUSED)
{
	struct byte_queue hog = {0};

	script.setup.chunk_count = 16;
	script_accept(0);
	exhaust_pool(&hog);
	discard_output();
	script.application->appetite = 0;
	SEND(ACK, 1, 1, 4000);
	assert_int_equal(next_segment().ack, 4001);
	byte_queue_clear(&hog, &script.host.pool);
}

static void test_a_full_device_delays_and_loses_nothing(void **state UNUSED)
{
	script_accept(0);
	script.host.nic.ring_size = 3;
	app_write(7 * MSS);
	EXPECT_RUN(1, 3);
	assert_true(net_pending(script.host.stack));
	EXPECT_RUN(3001, 4);
	assert_false(net_pending(script.host.stack));
	assert_int_equal(COUNTER(retransmits), 0);
}

static void report_mtu(uint16_t mtu, uint32_t sequence)
{
	peer_input(icmp_error_frame(&script.conversation, 3, 4, mtu, sequence));
}

static void test_path_mtu_discovery_lowers_the_segment_size_for_ten_minutes(void **state UNUSED)
{
	script.setup.options.keepalive_idle_ms = 0;
	script_accept(0);
	app_write(2 * MSS);
	EXPECT_RUN(1, 2);
	report_mtu(840, 1);
	EXPECT(ACK, 1, 1, 800);
	EXPECT(ACK, 801, 1, 800);
	EXPECT(ACK, 1601, 1, 400);
	report_mtu(840, 1001);
	report_mtu(9000, 1001);
	EXPECT_NOTHING();
	peer_acks(2001);
	wait_ms(600001);
	app_write(MSS);
	EXPECT_RUN(2001, 1);
}

static void test_forged_icmp_errors_do_little(void **state UNUSED)
{
	script_accept(0);
	app_write(MSS);
	EXPECT_RUN(1, 1);
	EXPECT_DROP(drop_icmp_unmatched, report_mtu(840, 0));
	EXPECT_DROP(drop_icmp_unmatched, report_mtu(840, 1001));
	peer_input(icmp_error_frame(&script.conversation, 3, 3, 0, 1));
	EXPECT_NOTHING();
	assert_int_equal(script.application->error, 0);
	report_mtu(68, 1);
	EXPECT(ACK, 1, 1, 536);
}

static void test_an_icmp_error_ends_an_attempt_to_connect(void **state UNUSED)
{
	script_start();
	script_connect(PEER_ADDRESS);
	EXPECT(SYN);
	EXPECT_DROP(drop_icmp_unmatched,
		    peer_input(icmp_error_frame(&script.conversation, 3, 1, 0, 7)));
	peer_input(icmp_error_frame(&script.conversation, 3, 1, 0, 0));
	assert_int_equal(script.application->error, -EHOSTUNREACH);
}

static void test_a_link_that_comes_back_resumes_at_once(void **state UNUSED)
{
	script_accept(0);
	app_write(100);
	EXPECT(ACK, 1, 1, 100);
	net_set_link(script.host.stack, false);
	wait_ms(20000);
	EXPECT_NOTHING();
	assert_false(net_pending(script.host.stack));
	net_set_link(script.host.stack, true);
	EXPECT(ACK, 1, 1, 100);
	assert_int_equal(ms_until_output(), 2 * RTO_MS);
}

/* A writer starves, while another connection's peer takes `step` bytes a second for 12 s. */
static void starve_behind_a_peer_that_takes(uint32_t step)
{
	struct byte_queue hog = {0};

	script.setup.chunk_count = 16;
	script_accept(0);
	script_accept(0);
	assert_int_equal(app_write(10 * MSS), 10 * MSS);
	while (byte_queue_append(&hog, &script.host.pool, "12345678", 8) > 0)
		continue;
	assert_int_equal(host_write_copy(script.applications[0].stream, 0, 1), 0);
	for (uint32_t second = 1; second <= 12; second++) {
		assert_true(second > 10 || script.application->error == 0);
		wait_ms(1000);
		SEND(ACK, 1, 1 + second * step);
	}
	byte_queue_clear(&hog, &script.host.pool);
}

static void test_a_peer_that_trickles_acks_is_reset_once_others_starve(void **state UNUSED)
{
	starve_behind_a_peer_that_takes(1);
	assert_int_equal(script.applications[1].error, -ETIMEDOUT);
	assert_int_equal(script.applications[0].error, 0);
	assert_int_equal(script.applications[0].writable, 1);
}

static void test_a_slow_peer_that_drains_its_queue_is_kept(void **state UNUSED)
{
	starve_behind_a_peer_that_takes(300);
	assert_int_equal(script.applications[1].error, 0);
	assert_int_equal(script.applications[0].writable, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_a_stream_takes_only_what_it_can_use),
		SCRIPT(test_small_writes_do_not_wait_for_an_ack),
		SCRIPT(test_a_sliver_of_window_is_not_used_while_an_ack_is_due),
		SCRIPT(test_an_overtaken_window_update_is_ignored),
		SCRIPT(test_a_shut_window_is_probed_for_as_long_as_the_peer_answers),
		SCRIPT(test_unanswered_window_probes_end_the_connection),
		SCRIPT(test_a_window_that_shrinks_under_sent_data_is_probed_too),
		SCRIPT(test_starved_writers_are_served_in_order),
		SCRIPT(test_a_peer_that_takes_back_its_window_cannot_starve_others_for_long),
		SCRIPT(test_senders_leave_room_for_receiving),
		SCRIPT(test_a_full_device_delays_and_loses_nothing),
		SCRIPT(test_path_mtu_discovery_lowers_the_segment_size_for_ten_minutes),
		SCRIPT(test_forged_icmp_errors_do_little),
		SCRIPT(test_an_icmp_error_ends_an_attempt_to_connect),
		SCRIPT(test_a_link_that_comes_back_resumes_at_once),
		SCRIPT(test_a_peer_that_trickles_acks_is_reset_once_others_starve),
		SCRIPT(test_a_slow_peer_that_drains_its_queue_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
