/* Sending without a copy, segmentation and checksums, within each limit of a device. */
#include "dataplane/net/checksum.h"
#include "tests/unit/dataplane/net/support/script.h"

static const struct net_device_limits capable = {
	.ip_checksum = true,
	.tcp_checksum = true,
	.loans_per_packet = 30,
	.loans_per_frame = 7,
	.loan_bytes = 65535,
	.tso_bytes = 65535,
	.tso_min_mss = 256,
	.tso_max_mss = 9000,
};

static void lend(size_t size)
{
	struct application *application = script.application;

	assert_int_equal(
		host_write_loan(&script.host, application->stream, application->written, size),
		size);
	application->written += size;
}

static uint32_t buffers_on_loan(void)
{
	return LOAN_BUFFER_COUNT - buffer_pool_available(&script.host.lender);
}

/* Returns how many packets the device was given for ten segments, written as loans of `size`. */
static uint64_t packets_for_loans_of(size_t size)
{
	script_accept(0);

	uint64_t before = COUNTER(packets_sent);
	for (size_t left = 10 * MSS; left > 0; left -= MIN(left, size))
		lend(MIN(left, size));
	EXPECT_RUN(1, 10);
	return COUNTER(packets_sent) - before;
}

static void
test_a_header_and_a_loan_leave_as_one_packet_with_no_copy_of_the_loan(void **state UNUSED)
{
	script.setup.limits = capable;
	script_accept(0);
	app_write(60);
	lend(10 * MSS - 60);
	EXPECT_RUN(1, 10);
	assert_int_equal(COUNTER(tso_packets), 1);
	assert_int_equal(COUNTER(bytes_lent), 10 * MSS - 60);
}

static void test_a_buffer_outlives_the_ack_while_the_nic_holds_it(void **state UNUSED)
{
	script.setup.limits = capable;
	script_accept(0);
	script.host.nic.free_lag = 8;
	lend(2 * MSS);
	app_write(2 * MSS);
	EXPECT_RUN(1, 4);
	peer_acks(4001);
	assert_int_equal(buffers_on_loan(), 1);
	assert_int_equal(host_chunks_used(&script.host), 1);
	fake_nic_release(&script.host.nic);
	assert_int_equal(buffers_on_loan() + host_chunks_used(&script.host), 0);
}

static void test_a_buffer_outlives_the_nic_until_the_ack(void **state UNUSED)
{
	script.setup.limits = capable;
	script_accept(0);
	lend(2 * MSS);
	EXPECT_RUN(1, 2);
	assert_int_equal(buffers_on_loan(), 1);
	ms_until_output();
	EXPECT_RUN(1, 1);
	peer_acks(2001);
	assert_int_equal(buffers_on_loan(), 0);
}

static void test_a_small_loan_pins_nothing(void **state UNUSED)
{
	script.setup.limits = capable;
	script_accept(0);
	lend(100);
	assert_int_equal(buffers_on_loan(), 0);
	EXPECT(ACK, 1, 1, 100);
}

static void test_memory_that_the_nic_cannot_reach_is_copied(void **state UNUSED)
{
	script.setup.limits = capable;
	script_start();
	for (size_t i = 0; i < LOAN_BUFFER_COUNT; i++)
		script.host.lender.buffers[i].io_address = 0;
	assert_int_equal(packets_for_loans_of(5000), 10);
	assert_int_equal(COUNTER(bytes_lent), 0);
}

static void test_chunks_beyond_the_lending_limit_are_copied(void **state UNUSED)
{
	script.setup.limits = capable;
	script_accept(0);
	script.host.pool.chunks.lend_limit = 1;
	app_write(10 * MSS);
	EXPECT_RUN(1, 10);
	assert_true(COUNTER(bytes_lent) <= CHUNK_SIZE);
}

static void test_the_limit_on_loans_splits_packets(void **state UNUSED)
{
	script.setup.limits = capable;
	script.setup.limits.loans_per_packet = 2;
	assert_int_equal(packets_for_loans_of(2000), 3);
}

static void test_a_long_loan_is_cut(void **state UNUSED)
{
	script.setup.limits = capable;
	script.setup.limits.loan_bytes = 3000;
	assert_int_equal(packets_for_loans_of(10000), 1);
}

static void test_the_limit_for_each_frame_holds_under_tso(void **state UNUSED)
{
	script.setup.limits = capable;
	script.setup.limits.loans_per_frame = 1;
	assert_int_equal(packets_for_loans_of(2500), 5);
}

static void test_the_longest_tso_packet_includes_its_headers(void **state UNUSED)
{
	script.setup.limits = capable;
	script.setup.limits.tso_bytes = 5 * MSS + 53;
	assert_int_equal(packets_for_loans_of(10000), 3);
}

static void test_an_mss_outside_the_devices_range_is_segmented_here(void **state UNUSED)
{
	script.setup.limits = capable;
	script.setup.limits.tso_min_mss = MSS + 1;
	assert_int_equal(packets_for_loans_of(10000), 10);
}

static void test_the_largest_mtu_carries_one_segment(void **state UNUSED)
{
	script.setup.options.mtu = NET_MAX_MTU;
	script.setup.limits = (struct net_device_limits){.loans_per_packet = 30, .loan_bytes = 777};
	script.window = 65535;
	script_start();
	SEND(SYN, .mss = 65535);
	assert_int_equal(EXPECT(SYN | ACK, 0, 1).mss, 65495);
	SEND(ACK, 1, 1, 65495);
	app_write(65495);
	EXPECT(ACK, 1, 65496, 65495);
}

static void test_the_checksum_matches_the_textbook_at_every_length_and_cut(void **state UNUSED)
{
	static uint8_t bytes[70000];

	for (int fill = 0; fill < 2; fill++) {
		if (fill)
			memset(bytes, 0xff, sizeof(bytes));
		else
			pattern_fill(bytes, 1, sizeof(bytes));
		for (size_t size = 1; size < sizeof(bytes); size += 1 + size / 200 * 97) {
			size_t cut = size * 5 / 13;
			struct checksum checksum = checksum_of(bytes + 1, cut);
			uint8_t field[2];

			checksum_add(&checksum, bytes + 1 + cut, size - cut);
			checksum_store(&checksum, field);
			assert_int_equal(load_be16(field), reference_checksum(0, bytes + 1, size));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_a_header_and_a_loan_leave_as_one_packet_with_no_copy_of_the_loan),
		SCRIPT(test_a_buffer_outlives_the_ack_while_the_nic_holds_it),
		SCRIPT(test_a_buffer_outlives_the_nic_until_the_ack),
		SCRIPT(test_a_small_loan_pins_nothing),
		SCRIPT(test_memory_that_the_nic_cannot_reach_is_copied),
		SCRIPT(test_chunks_beyond_the_lending_limit_are_copied),
		SCRIPT(test_the_limit_on_loans_splits_packets),
		SCRIPT(test_a_long_loan_is_cut),
		SCRIPT(test_the_limit_for_each_frame_holds_under_tso),
		SCRIPT(test_the_longest_tso_packet_includes_its_headers),
		SCRIPT(test_an_mss_outside_the_devices_range_is_segmented_here),
		SCRIPT(test_the_largest_mtu_carries_one_segment),
		SCRIPT(test_the_checksum_matches_the_textbook_at_every_length_and_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
