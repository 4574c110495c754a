/* Packets between the fake NIC and the threads. Each test also ends with no mbuf lost. */
#include <poll.h>
#include <unistd.h>

#include "tests/unit/dataplane/port/rig.h"
#include "tests/unit/unit.h"

static struct fake_nic *const wide = &fake_nics[WIDE_PORT];

static void call_in_many(unsigned port, unsigned count, size_t size)
{
	while (count-- > 0)
		call_send(rig_call_in(port), size);
}

static void call_out_from_each_thread(unsigned port, unsigned count, size_t size)
{
	for (unsigned i = 0; i < count * RIG_THREADS; i++)
		call_send(rig_call_out(i % RIG_THREADS, port), size);
}

/* This runs first, while no stack knows the peer. The reply comes to queue 0. */
static void test_one_arp_reply_serves_every_thread(void **state UNUSED)
{
	rig_call_out(3, WIDE_PORT);
	rig_run(10);
	call_out_from_each_thread(WIDE_PORT, 1, 1);
	rig_settle();
	assert_int_equal(wide->arp_requests, 1);
}

static void test_source_ports_bring_replies_to_the_calling_thread(void **state UNUSED)
{
	call_out_from_each_thread(WIDE_PORT, 50, 3000);
	rig_settle();
	assert_int_equal(RIG_COUNT(WIDE_PORT, steered_packets), 0);
}

static void test_inbound_connections_stay_where_the_nic_put_them(void **state UNUSED)
{
	call_in_many(WIDE_PORT, 100, 3000);
	rig_settle();
	assert_int_equal(RIG_COUNT(WIDE_PORT, steered_packets), 0);
	for (unsigned i = 0; i < RIG_THREADS; i++)
		assert_true(rig.accepted[i] > 0);
}

static void test_connections_outlive_a_nic_that_changes_its_mind(void **state UNUSED)
{
	struct call *calls[] = {rig_call_in(WIDE_PORT), rig_call_out(2, WIDE_PORT)};

	for (unsigned round = 0; round < 8; round++) {
		wide->queue_error = round;
		call_send(calls[0], 20000);
		call_send(calls[1], 20000);
		rig_settle();
	}
	assert_true(RIG_COUNT(WIDE_PORT, steered_packets) > 0);
}

static void test_one_queue_serves_every_thread(void **state UNUSED)
{
	call_in_many(NARROW_PORT, 40, 10000);
	call_out_from_each_thread(NARROW_PORT, 5, 50000);
	rig_settle();
	for (unsigned i = 0; i < RIG_THREADS; i++)
		assert_true(rig.accepted[i] > 0);
	assert_true(RIG_COUNT(NARROW_PORT, relayed_packets) > 0);
	assert_int_equal(RIG_COUNT(NARROW_PORT, sent_packets),
			 rig.ports->ports[NARROW_PORT].queues[0]->counters.sent_packets);
}

static void test_a_stuck_thread_cannot_take_the_others_buffers(void **state UNUSED)
{
	unsigned limit = rig.ports->ports[NARROW_PORT].queues[0]->lanes[1].limit;

	/* The peer answers every SYN at once, after thread 1 has stopped. */
	rig_call_out(1, NARROW_PORT);
	rig_settle();
	fake_nics[NARROW_PORT].takes = 0;
	for (unsigned i = 0; i < limit + 10; i++)
		rig_call_out(1, NARROW_PORT);
	rig_run(10);
	rig.frozen[1] = true;
	fake_nic_behave(&fake_nics[NARROW_PORT]);
	rig_run(20);
	assert_int_equal(RIG_COUNT(NARROW_PORT, drop_steering_full), 10);

	struct call *call = rig_call_out(2, NARROW_PORT);
	call_send(call, 5000);
	rig_run(50);
	assert_int_equal(call->echoed, 5000);
}

static void test_a_slow_ring_makes_the_stacks_wait_and_loses_nothing(void **state UNUSED)
{
	fake_nics[NARROW_PORT].takes = 3;
	call_out_from_each_thread(NARROW_PORT, 20, 30000);
	rig_settle();
	assert_true(RIG_COUNT(NARROW_PORT, device_full) > 0);
	assert_int_equal(RIG_COUNT(NARROW_PORT, drop_stalled), 0);
}

static void test_a_ring_that_takes_nothing_does_not_hold_packets_for_ever(void **state UNUSED)
{
	struct call *call = rig_call_out(0, WIDE_PORT);

	rig_settle();
	wide->takes = 0;
	call_send(call, 100);
	rig_run(400);
	assert_int_equal(RIG_COUNT(WIDE_PORT, drop_stalled), 0);
	rig_run(200);
	assert_true(RIG_COUNT(WIDE_PORT, drop_stalled) > 0);
}

static struct buffer *lend_to(struct call *call, struct buffer_pool *pool)
{
	struct buffer *buffer = buffer_get(pool);
	struct loan loan = {buffer, buffer->data, pool->buffer_size};

	for (size_t i = 0; i < loan.size; i++)
		buffer->data[i] = call_byte(call->sent++);
	call->wanted = call->sent;
	assert_true(buffer_lend(buffer));
	assert_int_equal(stream_write_loan(call->stream, &loan), loan.size);
	buffer_return(buffer);
	buffer_put(buffer);
	return buffer;
}

static void check_loan_outlives_its_ack(unsigned port)
{
	struct call *call = rig_call_out(1, port);
	struct buffer_pool pool;
	struct error error;

	assert_int_equal(buffer_pool_init(&pool, &rig.memory, 8192, 2, &error), 0);
	rig_settle();
	fake_nics[port].holds_sent = true;

	struct buffer *buffer = lend_to(call, &pool);
	rig_settle();
	rig_run(100);
	assert_true(RIG_COUNT(port, sent_loans) > 0);
	assert_true(buffer_on_loan(buffer));
	assert_int_equal(buffer_pool_available(&pool), 1);

	fake_nic_free_sent(&fake_nics[port]);
	assert_int_equal(buffer_pool_available(&pool), 2);
	buffer_pool_destroy(&pool);
}

static void test_a_loan_lasts_until_the_nic_frees_it(void **state UNUSED)
{
	check_loan_outlives_its_ack(WIDE_PORT);
}

static void test_so_does_a_loan_that_another_thread_sends(void **state UNUSED)
{
	check_loan_outlives_its_ack(NARROW_PORT);
}

static void test_a_scattered_packet_arrives_whole(void **state UNUSED)
{
	wide->part_bytes = 101;
	wide->queue_error = 1;
	call_in_many(WIDE_PORT, 1, 5000);
	rig_settle();
	assert_true(RIG_COUNT(WIDE_PORT, received_chains) > 0);
}

static bool is_echoed_with(uint64_t flags)
{
	struct call *call = rig_call_in(WIDE_PORT);

	wide->receive_flags = 0;
	rig_settle();
	wide->receive_flags = flags;
	call_send(call, 10);
	rig_run(10);
	return call->echoed == 10;
}

static void test_the_devices_verdict_on_a_checksum_is_followed(void **state UNUSED)
{
	assert_true(is_echoed_with(RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD));
	assert_true(is_echoed_with(RTE_MBUF_F_RX_IP_CKSUM_NONE | RTE_MBUF_F_RX_L4_CKSUM_NONE));
	assert_false(is_echoed_with(RTE_MBUF_F_RX_IP_CKSUM_BAD));
	assert_true(RIG_COUNT(WIDE_PORT, drop_bad_ip_checksum) > 0);
	assert_false(is_echoed_with(RTE_MBUF_F_RX_L4_CKSUM_BAD));
	assert_true(RIG_COUNT(WIDE_PORT, drop_bad_tcp_checksum) > 0);
}

static bool is_woken(struct port_thread *thread, int timeout_ms)
{
	return poll(&(struct pollfd){port_thread_fd(thread), POLLIN, 0}, 1, timeout_ms) == 1;
}

/* Puts a thread that has no queue to sleep, with no wake-up left over from before. */
static void doze(unsigned index)
{
	assert_true(port_thread_begin_sleep(rig.threads[index]) > 0);
	port_thread_end_sleep(rig.threads[index]);
	assert_true(port_thread_begin_sleep(rig.threads[index]) > 0);
	assert_false(is_woken(rig.threads[index], 0));
	rig.frozen[index] = true;
}

static void wake(unsigned index)
{
	port_thread_end_sleep(rig.threads[index]);
	assert_false(is_woken(rig.threads[index], 0));
	rig.frozen[index] = false;
}

static void test_a_steered_packet_wakes_its_thread(void **state UNUSED)
{
	doze(2);
	call_in_many(NARROW_PORT, 50, 1);
	rig_run(5);
	assert_true(is_woken(rig.threads[2], 0));
	wake(2);
	assert_int_equal(port_thread_begin_sleep(rig.threads[2]), 0);
}

static void set_link(bool up)
{
	doze(1);
	wide->link_down = !up;
	assert_true(is_woken(rig.threads[1], 60000));
	assert_int_equal(ports_link_up(rig.ports, WIDE_PORT), up);
	wake(1);
}

static void test_a_connection_waits_out_a_link_that_is_down(void **state UNUSED)
{
	struct call *call = rig_call_out(1, WIDE_PORT);

	rig_settle();
	rig_run(100);
	set_link(false);
	call_send(call, 100);
	rig_run(1000);
	assert_int_equal(call->echoed, 0);
	set_link(true);
	rig_settle();
}

static int route(uint32_t address)
{
	struct endpoint peer = endpoint_from_ipv4(address, 9092);

	return ports_route(rig.ports, &peer);
}

static void test_a_peer_is_reached_by_its_subnet_or_else_a_gateway(void **state UNUSED)
{
	assert_int_equal(route(0xc0000263), WIDE_PORT);
	assert_int_equal(route(0xcb007101), NARROW_PORT);
	assert_int_equal(route(INADDR_LOOPBACK), -1);
}

#define TEST(name) cmocka_unit_test_teardown(name, rig_reset)

static void test_a_ring_with_six_loans_in_each_slot_leaves_some_for_sending(void **state UNUSED)
{
	struct queue *queue = wide->port->queues[0];
	unsigned count = 6 * wide->port->tx_descriptors;
	struct rte_mbuf **held = calloc(count, sizeof(*held));

	assert_int_equal(rte_pktmbuf_alloc_bulk(queue->loan_pool, held, count), 0);
	assert_non_null(queue->device.ops->begin(&queue->device, OFFLOADS_MAX_LOANS));
	rte_pktmbuf_free_bulk(held, count);
	free(held);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_one_arp_reply_serves_every_thread),
		TEST(test_source_ports_bring_replies_to_the_calling_thread),
		TEST(test_inbound_connections_stay_where_the_nic_put_them),
		TEST(test_connections_outlive_a_nic_that_changes_its_mind),
		TEST(test_one_queue_serves_every_thread),
		TEST(test_a_stuck_thread_cannot_take_the_others_buffers),
		TEST(test_a_slow_ring_makes_the_stacks_wait_and_loses_nothing),
		TEST(test_a_ring_that_takes_nothing_does_not_hold_packets_for_ever),
		TEST(test_a_loan_lasts_until_the_nic_frees_it),
		TEST(test_so_does_a_loan_that_another_thread_sends),
		TEST(test_a_scattered_packet_arrives_whole),
		TEST(test_the_devices_verdict_on_a_checksum_is_followed),
		TEST(test_a_steered_packet_wakes_its_thread),
		TEST(test_a_connection_waits_out_a_link_that_is_down),
		TEST(test_a_peer_is_reached_by_its_subnet_or_else_a_gateway),
		TEST(test_a_ring_with_six_loans_in_each_slot_leaves_some_for_sending),
	};

	return cmocka_run_group_tests(tests, rig_open, rig_close);
}
