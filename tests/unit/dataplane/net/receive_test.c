/* Delivery, ACK timing, reassembly and the receive window. */
#include "tests/unit/dataplane/net/support/script.h"

static uint32_t use_up_quick_acks(void)
{
	for (uint32_t sequence = 1; sequence <= 16; sequence++) {
		SEND(ACK, sequence, 1, 1);
		EXPECT(ACK, 1, sequence + 1);
	}
	return 17;
}

static void test_in_order_bytes_are_not_copied(void **state UNUSED)
{
	script_accept(0);

	struct frame *frame =
		segment_frame(&script.conversation, &(struct segment){.flags = ACK, 1, 1, 100, 9});
	host_input(&script.host, frame);
	assert_ptr_equal(script.application->last_bytes, frame->bytes + frame->size - 100);
	assert_int_equal(COUNTER(bytes_buffered), 0);
	free(frame);
}

static void test_frame_padding_is_not_data(void **state UNUSED)
{
	script_accept(0);

	struct frame *frame =
		segment_frame(&script.conversation, &(struct segment){.flags = ACK, 1, 1, 1, 9});
	struct frame *padded = frame_create(60);
	memcpy(padded->bytes, frame->bytes, frame->size);
	free(frame);
	peer_input(padded);
	EXPECT(ACK, 1, 2);
}

static void test_a_burst_gets_one_ack(void **state UNUSED)
{
	script_accept(0);
	for (uint32_t i = 0; i < 20; i++)
		SEND(ACK, 1 + i * MSS, 1, MSS);
	EXPECT(ACK, 1, 20 * MSS + 1);
	EXPECT_NOTHING();
}

static void test_a_prompt_reply_carries_the_ack(void **state UNUSED)
{
	script_accept(0);

	uint32_t next = use_up_quick_acks();
	SEND(ACK, next, 1, 100);
	wait_us(900);
	EXPECT_NOTHING();
	app_write(20);
	app_write(30);
	EXPECT(ACK, 1, next + 100, 50);
	wait_ms(5);
	EXPECT_NOTHING();
}

static void test_a_lone_segment_is_acknowledged_after_the_delay_and_two_at_once(void **state UNUSED)
{
	script_accept(0);

	uint32_t next = use_up_quick_acks();
	SEND(ACK, next, 1, MSS);
	assert_int_equal(ms_until_output(), 1);
	EXPECT(ACK, 1, next + MSS);
	wait_ms(100);
	SEND(ACK, next + MSS, 1, MSS);
	EXPECT_NOTHING();
	SEND(ACK, next + 2 * MSS, 1, MSS);
	EXPECT(ACK, 1, next + 3 * MSS);
}

/* It writes a request's size, and holds the body until that is acknowledged. */
static void test_a_nagle_client_waits_once_in_hundreds_of_requests(void **state UNUSED)
{
	script_accept(0);

	uint32_t next = use_up_quick_acks(), reply = 1;
	uint64_t waited_ms = 0;
	for (int request = 0; request < 250; request++, next += 104, reply += 10) {
		SEND(ACK, next, reply, 4);
		waited_ms += ms_until_output();
		EXPECT(ACK, reply, next + 4);
		wait_ms(RTT_MS);
		SEND(ACK, next + 4, reply, 100);
		app_write(10);
		EXPECT(ACK, reply, next + 104, 10);
	}
	assert_int_equal(waited_ms, 1);
}

static void test_sack_blocks_put_the_latest_first(void **state UNUSED)
{
	script_accept(WITH_SACK | WITH_TIMESTAMPS);
	SEND(ACK, 101, 1, 100);
	EXPECT(ACK, 1, 1, .sacks = {{101, 201}});
	SEND(ACK, 501, 1, 100);
	SEND(ACK, 301, 1, 100);
	SEND(ACK, 1401, 1, 200);
	EXPECT(ACK, 1, 1, .sacks = {{1401, 1601}, {301, 401}, {501, 601}});
	SEND(ACK, 151, 1, 200);
	EXPECT(ACK, 1, 1, .sacks = {{101, 401}, {1401, 1601}, {501, 601}});
	assert_int_equal(script.application->received, 0);
	SEND(ACK, 1, 1, 100);
	EXPECT(ACK, 1, 401, .sacks = {{1401, 1601}, {501, 601}});
	SEND(ACK, 401, 1, 1100);
	EXPECT(ACK, 1, 1601);
	assert_int_equal(script.application->received, 1600);
	assert_int_equal(host_chunks_used(&script.host), 0);
}

static void test_duplicates_are_reported_once(void **state UNUSED)
{
	script_accept(WITH_SACK);
	SEND(ACK, 1, 1, 100);
	EXPECT(ACK, 1, 101);
	EXPECT_DROP(drop_tcp_duplicate, SEND(ACK, 1, 1, 100));
	EXPECT(ACK, 1, 101, .sacks = {{1, 101}});
	SEND(ACK, 51, 1, 100);
	EXPECT(ACK, 1, 151, .sacks = {{51, 101}});
	SEND(ACK, 301, 1, 200);
	EXPECT(ACK, 1, 151, .sacks = {{301, 501}});
	SEND(ACK, 401, 1, 100);
	EXPECT(ACK, 1, 151, .sacks = {{401, 501}, {301, 501}});
}

static void test_a_peer_without_sack_gets_a_duplicate_ack_for_each_segment(void **state UNUSED)
{
	script_accept(0);
	for (uint32_t i = 1; i <= 3; i++)
		SEND(ACK, 1 + i * MSS, 1, MSS);
	for (int i = 0; i < 3; i++)
		EXPECT(ACK, 1, 1);
	EXPECT_NOTHING();
}

static void test_a_fin_beyond_a_gap_waits_for_it(void **state UNUSED)
{
	script_accept(0);
	SEND(FIN | ACK, 101, 1, 100);
	EXPECT(ACK, 1, 1);
	assert_int_equal(script.application->ended, 0);
	SEND(ACK, 1, 1, 100);
	EXPECT(ACK, 1, 202);
	assert_int_equal(script.application->ended, 1);
}

static void test_reassembly_is_bounded_however_it_is_cut(void **state UNUSED)
{
	script_accept(WITH_SACK);
	for (uint32_t sequence = 60000; sequence > 50000; sequence--)
		SEND(ACK, sequence, 1, 1);
	assert_in_range(host_chunks_used(&script.host), 3, 4);
	for (uint32_t i = 1; i < 64; i++)
		SEND(ACK, 2 * i, 1, 1);
	EXPECT_DROP(drop_tcp_reassembly_full, SEND(ACK, 1000, 1, 1));
	EXPECT_DROP(drop_tcp_beyond_window, SEND(ACK, 70000, 1, 1));
	discard_output();
	SEND(ACK, 1, 1, 50000);
	EXPECT(ACK, 1, 60001);
}

static void test_a_pause_closes_the_window_and_a_resume_opens_it(void **state UNUSED)
{
	script.setup.options.receive_bytes = 8000;
	script_accept(0);
	script.application->appetite = 500;
	for (uint32_t i = 1; i <= 8; i++) {
		SEND(ACK, 1 + (i - 1) * MSS, 1, MSS);
		assert_int_equal(EXPECT(ACK, 1, 1 + i * MSS).window, 8000 - i * MSS);
	}
	EXPECT_DROP(drop_tcp_beyond_window, SEND(ACK, 8001, 1, 1));
	assert_int_equal(EXPECT(ACK, 1, 8001).window, 0);

	app_resume(10);
	assert_int_equal(script.application->received, 500); /* not from inside the call */
	EXPECT_NOTHING();
	assert_int_equal(script.application->received, 510);
	app_resume(UINT64_MAX);
	assert_int_equal(EXPECT(ACK, 1, 8001).window, 8000);
	assert_int_equal(script.application->received, 8000);
}

static void test_a_slow_reader_reopens_the_window_as_it_reads(void **state UNUSED)
{
	script.setup.options.receive_bytes = 8000;
	script_accept(0);
	script.application->appetite = 0;
	SEND(ACK, 1, 1, 8000);
	assert_int_equal(EXPECT(ACK, 1, 8001).window, 0);
	app_resume(5000);
	assert_int_equal(EXPECT(ACK, 1, 8001).window, 5000);
}

static void
test_a_shut_window_still_takes_acks_and_the_end_waits_for_the_reader(void **state UNUSED)
{
	script.setup.options.receive_bytes = 8000;
	script_accept(0);
	script.application->appetite = 0;
	SEND(ACK, 1, 1, 8000);
	app_write(100);
	EXPECT(ACK, 1, 8001, 100);
	SEND(FIN | ACK, 8001, 101);
	EXPECT(ACK, 101, 8002);
	wait_ms(1000);
	assert_int_equal(script.application->ended, 0);
	app_resume(UINT64_MAX);
	EXPECT_NOTHING();
	assert_int_equal(script.application->ended, 1);
}

static void test_a_dry_pool_shuts_the_window_and_loses_nothing_acknowledged(void **state UNUSED)
{
	script.setup.chunk_count = 8;
	script_accept(0);
	script.application->appetite = 0;
	EXPECT_DROP(drop_tcp_no_buffer, SEND(ACK, 1, 1, 40000));

	struct segment ack = next_segment();
	assert_int_equal(ack.window, 0);
	assert_int_equal(host_chunks_used(&script.host), 6);
	assert_int_equal(app_write(100), 100); /* sending has its share still */
	EXPECT(ACK, 1, ack.ack, 100);

	app_resume(UINT64_MAX);
	assert_true(EXPECT(ACK, 101, ack.ack).window > 0);
	assert_int_equal(script.application->received, ack.ack - 1);
	SEND(ACK, 1, 101, 40000);
	assert_int_equal(script.application->received, 40000);
}

static void test_out_of_order_bytes_leave_room_for_those_in_order(void **state UNUSED)
{
	script.setup.chunk_count = 16;
	script_accept(0);
	EXPECT_DROP(drop_tcp_reassembly_full, SEND(ACK, 2, 1, 60000));
	discard_output();
	script_accept(0);
	script.application->appetite = 0;
	SEND(ACK, 1, 1, 4000);
	EXPECT(ACK, 1, 4001);
}

static void test_bytes_beyond_a_gap_that_stays_open_are_dropped(void **state UNUSED)
{
	script_accept(WITH_SACK);
	SEND(ACK, 3, 1, MSS);
	wait_ms(9000);
	SEND(ACK, 1, 1, 1);
	wait_ms(9000);
	SEND(ACK, 3, 1, MSS);
	assert_int_not_equal(host_chunks_used(&script.host), 0);
	wait_ms(1100);
	assert_int_equal(host_chunks_used(&script.host), 0);
	discard_output();
	SEND(ACK, 2, 1, 1);
	EXPECT(ACK, 1, 3);
}

static void test_acknowledged_bytes_outlast_those_beyond_a_gap(void **state UNUSED)
{
	script_accept(WITH_SACK);
	script.application->appetite = 0;
	SEND(ACK, 1, 1, 2000);

	uint32_t chunks = host_chunks_used(&script.host);
	SEND(ACK, 2002, 1, 100);
	SEND(ACK, 20000, 1, 100);
	wait_ms(10100);
	assert_int_equal(host_chunks_used(&script.host), chunks);
	app_resume(UINT64_MAX);
	wait_ms(1);
	assert_int_equal(script.application->received, 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_in_order_bytes_are_not_copied),
		SCRIPT(test_frame_padding_is_not_data),
		SCRIPT(test_a_burst_gets_one_ack),
		SCRIPT(test_a_prompt_reply_carries_the_ack),
		SCRIPT(test_a_lone_segment_is_acknowledged_after_the_delay_and_two_at_once),
		SCRIPT(test_a_nagle_client_waits_once_in_hundreds_of_requests),
		SCRIPT(test_sack_blocks_put_the_latest_first),
		SCRIPT(test_duplicates_are_reported_once),
		SCRIPT(test_a_peer_without_sack_gets_a_duplicate_ack_for_each_segment),
		SCRIPT(test_a_fin_beyond_a_gap_waits_for_it),
		SCRIPT(test_reassembly_is_bounded_however_it_is_cut),
		SCRIPT(test_a_pause_closes_the_window_and_a_resume_opens_it),
		SCRIPT(test_a_slow_reader_reopens_the_window_as_it_reads),
		SCRIPT(test_a_shut_window_still_takes_acks_and_the_end_waits_for_the_reader),
		SCRIPT(test_a_dry_pool_shuts_the_window_and_loses_nothing_acknowledged),
		SCRIPT(test_out_of_order_bytes_leave_room_for_those_in_order),
		SCRIPT(test_bytes_beyond_a_gap_that_stays_open_are_dropped),
		SCRIPT(test_acknowledged_bytes_outlast_those_beyond_a_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
