/* ARP: answering, resolving, ageing, announcing, the gateway and sharing between stacks. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

#define REQUEST 1
#define REPLY 2
#define STRANGER (SUBNET | 9)

static struct net_neighbor shared;

static void start(void)
{
	script.sees_arp = true;
	script_start();
}

static void hear(uint16_t operation, uint32_t sender, struct mac_address mac, uint32_t target)
{
	struct conversation from = {.flow = {sender, LOCAL_ADDRESS, 0, 0}, .peer_mac = mac};

	peer_input(arp_frame(&from, operation, target));
}

static void expect_arp(uint16_t operation, uint32_t target)
{
	struct frame *frame = next_frame();
	const uint8_t *message = frame_network(frame);
	struct mac_address local = mac_of(LOCAL_ADDRESS), asker = script.conversation.peer_mac;

	assert_int_equal(frame_type(frame), 0x0806);
	assert_memory_equal(
		frame->bytes,
		operation == REPLY ? asker.bytes : (const uint8_t *)"\xff\xff\xff\xff\xff\xff", 6);
	assert_memory_equal(message, "\x00\x01\x08\x00\x06\x04", 6);
	assert_int_equal(load_be16(message + 6), operation);
	assert_memory_equal(message + 8, &local, 6);
	assert_int_equal(load_be32(message + 14), LOCAL_ADDRESS);
	assert_int_equal(load_be32(message + 24), target);
	free(frame);
}

static void test_requests_for_our_address_are_answered(void **state UNUSED)
{
	start();
	hear(REQUEST, PEER_ADDRESS, mac_of(PEER_ADDRESS), LOCAL_ADDRESS);
	expect_arp(REPLY, PEER_ADDRESS);
	hear(REQUEST, 0, mac_of(PEER_ADDRESS), LOCAL_ADDRESS); /* a probe, RFC 5227 */
	expect_arp(REPLY, 0);
	hear(REQUEST, STRANGER, mac_of(STRANGER), PEER_ADDRESS);
	EXPECT_NOTHING();
	assert_int_equal(GAUGE(neighbors), 1);
}

static void test_a_reply_waits_for_a_full_device_and_goes_before_data(void **state UNUSED)
{
	script.sees_arp = true;
	script_accept(0);
	script.host.nic.ring_size = 0;
	app_write(10);
	for (int i = 0; i < 33; i++)
		hear(REQUEST, PEER_ADDRESS, mac_of(PEER_ADDRESS), LOCAL_ADDRESS);
	EXPECT_NOTHING();
	assert_int_equal(COUNTER(replies_lost), 1);
	script.host.nic.ring_size = 1;
	for (int i = 0; i < 32; i++)
		expect_arp(REPLY, PEER_ADDRESS);
	EXPECT(ACK, 1, 1, 10);
}

static void test_a_syn_waits_for_arp_and_then_leaves_at_once(void **state UNUSED)
{
	start();
	script_connect(STRANGER);
	expect_arp(REQUEST, STRANGER);
	EXPECT_NOTHING();
	assert_false(net_pending(script.host.stack));
	script.conversation.peer_mac = mac_of(STRANGER);
	hear(REPLY, STRANGER, mac_of(STRANGER), LOCAL_ADDRESS);
	EXPECT(SYN);
}

static void test_a_silent_neighbor_fails_the_attempt_in_three_seconds(void **state UNUSED)
{
	start();
	script_connect(STRANGER);
	for (int i = 0; i < 4; i++) {
		assert_int_equal(ms_until_output(), i == 0 ? 0 : 100 << i);
		expect_arp(REQUEST, STRANGER);
	}
	wait_ms(1601);
	assert_int_equal(script.application->error, -EHOSTUNREACH);
	EXPECT_NOTHING();
}

static void test_a_stale_entry_is_used_while_it_is_checked(void **state UNUSED)
{
	script.sees_arp = true;
	script_accept(0);
	wait_ms(60000);
	EXPECT_NOTHING();
	app_write(10);
	expect_arp(REQUEST, PEER_ADDRESS);
	EXPECT(ACK, 1, 1, 10);
	script.conversation.peer_mac = mac_of(STRANGER);
	hear(REPLY, PEER_ADDRESS, mac_of(STRANGER), LOCAL_ADDRESS);
	app_write(10);
	EXPECT(ACK, 11, 1, 10);
}

static void test_data_for_a_neighbor_that_has_gone_does_not_wait_for_ever(void **state UNUSED)
{
	script.sees_arp = true;
	script.setup.options.keepalive_idle_ms = 0;
	script_accept(0);
	wait_ms(60000);
	app_write(10);
	discard_output();
	peer_acks(11);
	wait_ms(4000);
	app_write(10);
	wait_ms(110000);
	assert_int_equal(script.application->error, 0);
	wait_ms(15000);
	assert_int_equal(script.application->error, -EHOSTUNREACH);
}

static void test_a_gratuitous_arp_moves_a_known_neighbor(void **state UNUSED)
{
	script_accept(0);
	script.conversation.peer_mac = mac_of(STRANGER);
	hear(REQUEST, PEER_ADDRESS, mac_of(STRANGER), PEER_ADDRESS);
	app_write(10);
	EXPECT(ACK, 1, 1, 10);
}

static void test_the_address_is_announced_whenever_the_link_comes_up(void **state UNUSED)
{
	script.setup.options.announces = true;
	start();
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 3; i++) {
			assert_int_equal(ms_until_output(), i == 0 ? 0 : 2000);
			expect_arp(REQUEST, LOCAL_ADDRESS);
		}
		wait_ms(10000);
		EXPECT_NOTHING();
		net_set_link(script.host.stack, false);
		net_set_link(script.host.stack, true);
	}
}

static void test_other_subnets_are_reached_by_the_gateway(void **state UNUSED)
{
	const uint32_t far = 0xc6336407; /* 198.51.100.7 */

	script.setup.options.gateway = STRANGER;
	start();
	assert_true(net_reaches(script.host.stack, far));
	assert_false(net_on_link(script.host.stack, far));
	script_connect(far);
	expect_arp(REQUEST, STRANGER);
	script.conversation.peer_mac = mac_of(STRANGER);
	hear(REPLY, STRANGER, mac_of(STRANGER), LOCAL_ADDRESS);
	EXPECT(SYN);
}

static void test_without_a_gateway_only_hosts_of_the_subnet_are_reached(void **state UNUSED)
{
	const uint32_t unreachable[] = {0xc6336407, LOCAL_ADDRESS, SUBNET, SUBNET | 255,
					0x7f000001, 0xe0000001,	   0};

	start();
	assert_true(net_on_link(script.host.stack, PEER_ADDRESS));
	for (size_t i = 0; i < ARRAY_SIZE(unreachable); i++)
		assert_int_equal(script_connect(unreachable[i]), -ENETUNREACH);
}

static void share(void *context UNUSED, const struct net_neighbor *neighbor)
{
	shared = *neighbor;
}

static void test_a_reply_that_reaches_another_stack_serves_this_one(void **state UNUSED)
{
	struct host_setup setup = host_defaults(1);
	struct conversation from = {.flow = {STRANGER, LOCAL_ADDRESS, 0, 0},
				    .peer_mac = mac_of(STRANGER)};
	struct frame *reply = arp_frame(&from, REPLY, LOCAL_ADDRESS);
	static struct host other;

	setup.hooks.learned = share;
	host_start(&other, &setup, &script.clock);
	start();
	script_connect(STRANGER);
	expect_arp(REQUEST, STRANGER);
	host_input(&other, reply);
	net_learn(script.host.stack, &shared);
	script.conversation.peer_mac = mac_of(STRANGER);
	EXPECT(SYN);
	host_stop(&other);
	free(reply);
}

static void test_the_table_is_bounded_and_keeps_what_is_in_use(void **state UNUSED)
{
	script.setup.options.prefix_length = 8;
	script_accept(0);
	for (uint32_t i = 1; i <= 5000; i++)
		hear(REPLY, SUBNET + 256 + i, mac_of(i), LOCAL_ADDRESS);
	assert_int_equal(GAUGE(neighbors), 1024 + 1);
	script.sees_arp = true;
	app_write(10);
	EXPECT(ACK, 1, 1, 10);
}

static void test_bad_arp_is_counted(void **state UNUSED)
{
	struct frame *frame = arp_frame(&script.conversation, REQUEST, LOCAL_ADDRESS);

	start();
	frame->size--;
	EXPECT_DROP(drop_arp_malformed, peer_input(frame));
	EXPECT_DROP(drop_arp_malformed, hear(3, STRANGER, mac_of(STRANGER), LOCAL_ADDRESS));
	EXPECT_DROP(drop_arp_conflict,
		    hear(REQUEST, LOCAL_ADDRESS, mac_of(STRANGER), LOCAL_ADDRESS));
	EXPECT_NOTHING();
}

static void test_the_gateway_of_a_lone_address_is_on_the_link(void **state UNUSED)
{
	script.setup.options.prefix_length = 32;
	script.setup.options.gateway = STRANGER;
	start();
	assert_false(net_on_link(script.host.stack, PEER_ADDRESS));
	script_connect(PEER_ADDRESS);
	expect_arp(REQUEST, STRANGER);
	script.conversation.peer_mac = mac_of(STRANGER);
	hear(REPLY, STRANGER, mac_of(STRANGER), LOCAL_ADDRESS);
	EXPECT(SYN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_requests_for_our_address_are_answered),
		SCRIPT(test_a_reply_waits_for_a_full_device_and_goes_before_data),
		SCRIPT(test_a_syn_waits_for_arp_and_then_leaves_at_once),
		SCRIPT(test_a_silent_neighbor_fails_the_attempt_in_three_seconds),
		SCRIPT(test_a_stale_entry_is_used_while_it_is_checked),
		SCRIPT(test_data_for_a_neighbor_that_has_gone_does_not_wait_for_ever),
		SCRIPT(test_a_gratuitous_arp_moves_a_known_neighbor),
		SCRIPT(test_the_address_is_announced_whenever_the_link_comes_up),
		SCRIPT(test_other_subnets_are_reached_by_the_gateway),
		SCRIPT(test_without_a_gateway_only_hosts_of_the_subnet_are_reached),
		SCRIPT(test_a_reply_that_reaches_another_stack_serves_this_one),
		SCRIPT(test_the_table_is_bounded_and_keeps_what_is_in_use),
		SCRIPT(test_bad_arp_is_counted),
		SCRIPT(test_the_gateway_of_a_lone_address_is_on_the_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
