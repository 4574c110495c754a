/* Segments that must not be believed: RFC 5961, PAWS and malformed options. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

static void test_only_an_exact_reset_resets(void **state UNUSED)
{
	script_accept(0);
	EXPECT_DROP(drop_tcp_bad_reset, SEND(RST, 1 << 30));
	EXPECT_DROP(drop_tcp_bad_reset, SEND(RST, 0));
	EXPECT_NOTHING();
	EXPECT_DROP(drop_tcp_bad_reset, SEND(RST, 2));
	EXPECT(ACK, 1, 1);
	assert_int_equal(script.application->error, 0);
	SEND(RST, 1);
	assert_int_equal(script.application->error, -ECONNRESET);
	app_close();
	EXPECT_NOTHING();
}

static void test_a_syn_on_an_open_connection_is_challenged(void **state UNUSED)
{
	script_accept(0);
	EXPECT_DROP(drop_tcp_bad_syn, SEND(SYN, 1));
	EXPECT(ACK, 1, 1);
	EXPECT_DROP(drop_tcp_bad_syn, SEND(SYN, 1 << 30));
	EXPECT(ACK, 1, 1);
	assert_int_equal(script.application->error, 0);
}

static void test_data_needs_a_believable_ack(void **state UNUSED)
{
	script_accept(0);
	EXPECT_DROP(drop_tcp_flags, SEND(0, 1, 1, 10));
	EXPECT_DROP(drop_tcp_bad_ack, SEND(ACK, 1, 2, 10));
	EXPECT_DROP(drop_tcp_bad_ack, SEND(ACK, 1, -60000U, 10));
	EXPECT(ACK, 1, 1);
	assert_int_equal(script.application->received, 0);
	SEND(ACK, 1, -59999U, 10);
	assert_int_equal(script.application->received, 10);
}

static void test_challenges_are_limited_for_each_connection_apart(void **state UNUSED)
{
	for (int connection = 0; connection < 2; connection++) {
		unsigned answered = 0;

		script_accept(0);
		for (int i = 0; i < 100; i++) {
			SEND(RST, 2);
			answered += discard_output();
		}
		assert_int_equal(answered, 4);
	}
	wait_ms(100);
	SEND(RST, 2);
	EXPECT(ACK, 1, 1);
}

static void test_paws_drops_an_old_timestamp(void **state UNUSED)
{
	script_accept(WITH_TIMESTAMPS);
	SEND(ACK, 1, 1, 10, .timestamp = 0x70000000);
	EXPECT(ACK, 1, 11);
	EXPECT_DROP(drop_tcp_old_timestamp, SEND(ACK, 11, 1, 10, .timestamp = 0x6fffffff));
	assert_int_equal(EXPECT(ACK, 1, 11).echo, 0x70000000);
	SEND(ACK, 11, 1, 10, .timestamp = 0xe0000000);
	EXPECT(ACK, 1, 21);
	SEND(ACK, 21, 1, 10, .timestamp = 5); /* the peer's clock wraps */
	assert_int_equal(EXPECT(ACK, 1, 31).echo, 5);
	SEND(RST, 31, .timestamp = 1);
	assert_int_equal(script.application->error, -ECONNRESET);
}

static void test_paws_forgets_after_24_days(void **state UNUSED)
{
	script.setup.options.keepalive_idle_ms = 0;
	script_accept(WITH_TIMESTAMPS);
	wait_ms(UINT64_C(25) * 24 * 3600 * 1000);
	SEND(ACK, 1, 1, 10);
	EXPECT(ACK, 1, 11);
}

static void test_the_echo_is_of_the_earliest_unacknowledged_segment(void **state UNUSED)
{
	script_accept(WITH_TIMESTAMPS);
	SEND(ACK, 1, 1, 10, .timestamp = 2000001);
	SEND(ACK, 11, 1, 10, .timestamp = 2000002);
	assert_int_equal(EXPECT(ACK, 1, 21).echo, 2000001);
	SEND(ACK, 31, 1, 10, .timestamp = 2000004);
	assert_int_equal(EXPECT(ACK, 1, 21).echo, 2000001);
	SEND(ACK, 21, 1, 10, .timestamp = 2000003);
	assert_int_equal(EXPECT(ACK, 1, 41).echo, 2000003);
}

static void test_malformed_options_drop_the_segment_and_unknown_ones_do_not(void **state UNUSED)
{
	const struct slice malformed[] = {SLICE("\x63\x00\x01\x01"), SLICE("\x63\x01\x01\x01"),
					  SLICE("\x08\x0a\x01\x01"), SLICE("\x01\x01\x01\x05")};

	script_accept(WITH_SACK);
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		EXPECT_DROP(drop_tcp_malformed, SEND(ACK, 1, 1, 10, .raw_options = malformed[i]));
	SEND(ACK, 1, 1, 10, .raw_options = SLICE("\x63\x03\x07\x05\x03\x01\x00\xff"));
	assert_int_equal(script.application->received, 10);
}

static void test_impossible_sack_blocks_are_ignored(void **state UNUSED)
{
	script_accept(WITH_SACK);
	app_write(5 * MSS);
	EXPECT_RUN(1, 5);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1, .sacks = {{2001, 9001}, {4001, 1001}, {1U << 31, 4001}, {6001, 7001}});
	wait_ms(RTT_MS / 2);
	EXPECT_NOTHING();
}

/* Each block would split a run, so this is the most that a peer can make the scoreboard hold. */
static void test_sacks_of_single_bytes_cost_bounded_memory(void **state UNUSED)
{
	script_accept(WITH_SACK);
	app_write(10 * MSS);
	EXPECT_RUN(1, 10);

	size_t before = script.host.heap.used;
	for (uint32_t at = 2; at < 10 * MSS; at += 2)
		SEND(ACK, 1, 1, .sacks = {{at, at + 1}});
	assert_in_range(script.host.heap.used - before, 1, 16 * KIB);
	discard_output();
	peer_acks(10 * MSS + 1);
	assert_int_equal(script.host.heap.used, before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_only_an_exact_reset_resets),
		SCRIPT(test_a_syn_on_an_open_connection_is_challenged),
		SCRIPT(test_data_needs_a_believable_ack),
		SCRIPT(test_challenges_are_limited_for_each_connection_apart),
		SCRIPT(test_paws_drops_an_old_timestamp),
		SCRIPT(test_paws_forgets_after_24_days),
		SCRIPT(test_the_echo_is_of_the_earliest_unacknowledged_segment),
		SCRIPT(test_malformed_options_drop_the_segment_and_unknown_ones_do_not),
		SCRIPT(test_impossible_sack_blocks_are_ignored),
		SCRIPT(test_sacks_of_single_bytes_cost_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
