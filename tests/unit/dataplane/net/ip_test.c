/* Ethernet, VLANs, IPv4, ICMP echo, the classifier and the options. */
#include <errno.h>

#include "tests/unit/dataplane/net/support/script.h"

static struct frame *syn_frame(void)
{
	return segment_frame(&script.conversation, &(struct segment){.flags = SYN});
}

static struct frame *icmp_frame(uint8_t type, size_t size)
{
	struct frame *frame = ip_frame(&script.conversation, IPPROTO_ICMP, size);

	pattern_fill(frame_transport(frame), 0, size);
	store_be16(frame_transport(frame), (uint16_t)(type << 8));
	frame_seal_transport(frame);
	return frame;
}

/* Sends a SYN with one byte changed, and its checksums set before or after. */
static void send_changed(size_t at, uint8_t value, bool sealed)
{
	struct frame *frame = syn_frame();

	frame->bytes[at] = value;
	if (sealed && at < 34)
		frame_seal_ip(frame);
	else if (sealed)
		frame_seal_transport(frame);
	peer_input(frame);
}

static void test_each_bad_header_has_its_counter(void **state UNUSED)
{
	script_start();
	EXPECT_DROP(drop_other_mac, send_changed(5, 0x77, false));
	EXPECT_DROP(drop_other_mac, send_changed(0, 0xff, false));
	EXPECT_DROP(drop_other_mac, send_changed(6, 0x01, false));
	EXPECT_DROP(drop_ethertype, send_changed(12, 0x86, false));
	EXPECT_DROP(drop_ip_malformed, send_changed(14, 0x65, false));
	EXPECT_DROP(drop_ip_malformed, send_changed(14, 0x44, false));
	EXPECT_DROP(drop_ip_malformed, send_changed(14, 0x4f, false));
	EXPECT_DROP(drop_ip_malformed, send_changed(17, 19, true));
	EXPECT_DROP(drop_ip_checksum, send_changed(22, 1, false));
	EXPECT_DROP(drop_ip_fragment, send_changed(20, 0x20, true));
	EXPECT_DROP(drop_ip_fragment, send_changed(21, 1, true));
	EXPECT_DROP(drop_ip_protocol, send_changed(23, IPPROTO_UDP, true));
	EXPECT_DROP(drop_ip_source, send_changed(26, 224, true));
	EXPECT_DROP(drop_ip_source, send_changed(29, 1, true));
	EXPECT_DROP(drop_ip_source, send_changed(29, 255, true));
	EXPECT_DROP(drop_ip_other_address, send_changed(33, 9, true));
	EXPECT_DROP(drop_tcp_checksum, send_changed(38, 9, false));
	EXPECT_DROP(drop_tcp_malformed, send_changed(46, 0x40, true));
	EXPECT_DROP(drop_tcp_malformed, send_changed(46, 0x60, true));
	EXPECT_NOTHING();
}

static void test_every_truncation_is_dropped(void **state UNUSED)
{
	struct frame *whole = syn_frame();

	script_start();
	for (size_t size = 0; size < 14; size++)
		EXPECT_DROP(drop_frame_short, peer_input(frame_copy(whole->bytes, size)));
	for (size_t size = 14; size < whole->size; size++)
		EXPECT_DROP(drop_ip_malformed, peer_input(frame_copy(whole->bytes, size)));
	free(whole);
}

static void test_the_devices_word_on_checksums_is_taken(void **state UNUSED)
{
	struct frame *frame = syn_frame();
	struct slice part = {frame->bytes, frame->size};

	script_start();
	frame->bytes[24] ^= 1;
	frame->bytes[50] ^= 1;
	net_input(script.host.stack, &(struct net_input){&part, 1, true, true});
	EXPECT(SYN | ACK, 0, 1);
	free(frame);
}

static void test_ip_options_are_skipped(void **state UNUSED)
{
	struct frame *plain = syn_frame(), *frame = frame_create(plain->size + 4);

	memcpy(frame->bytes, plain->bytes, 34);
	memcpy(frame->bytes + 38, plain->bytes + 34, 20);
	frame->bytes[14]++;
	frame->bytes[17] += 4;
	frame_seal_ip(frame);
	script_start();
	peer_input(frame);
	EXPECT(SYN | ACK, 0, 1);
	free(plain);
}

static void test_a_vlan_tags_what_it_sends_and_hears_no_other(void **state UNUSED)
{
	script.setup.options.vlan = 100;
	script_start();
	EXPECT_DROP(drop_other_vlan, SEND(SYN));
	script.conversation.vlan = 101;
	EXPECT_DROP(drop_other_vlan, SEND(SYN));
	script.conversation.vlan = 0xa000 | 100; /* with a priority */
	SEND(SYN);

	struct frame *frame = next_frame();
	assert_memory_equal(frame->bytes + 12, "\x81\x00\x00\x64\x08\x00", 6);
	free(frame);
}

static void test_without_a_vlan_only_a_priority_tag_is_heard(void **state UNUSED)
{
	script_start();
	script.conversation.vlan = 100;
	EXPECT_DROP(drop_other_vlan, SEND(SYN));
	script.conversation.vlan = 0xa000;
	SEND(SYN);
	EXPECT(SYN | ACK, 0, 1);
}

static void test_echo_returns_the_payload(void **state UNUSED)
{
	script_start();
	peer_input(icmp_frame(8, 1479));

	struct frame *reply = next_frame();
	assert_int_equal(reply->size, 34 + 1479);
	assert_int_equal(load_be32(frame_network(reply) + 16), PEER_ADDRESS);
	assert_int_equal(frame_transport(reply)[0], 0);
	assert_true(pattern_matches(frame_transport(reply) + 4, 4, 1475));
	free(reply);
}

static void test_bad_or_excessive_icmp_is_counted(void **state UNUSED)
{
	struct frame *damaged = icmp_frame(8, 20);

	script_start();
	damaged->bytes[50] ^= 1;
	EXPECT_DROP(drop_icmp_checksum, peer_input(damaged));
	EXPECT_DROP(drop_icmp_malformed, peer_input(icmp_frame(8, 7)));
	EXPECT_DROP(drop_icmp_malformed, peer_input(icmp_frame(8, 1481)));
	EXPECT_DROP(drop_icmp_type, peer_input(icmp_frame(5, 36)));
	EXPECT_DROP(drop_icmp_unmatched, peer_input(icmp_frame(3, 12)));
	for (int i = 0; i < 100; i++)
		peer_input(icmp_frame(8, 8));
	EXPECT_DROP(drop_icmp_limited, peer_input(icmp_frame(8, 8)));
	assert_int_equal(discard_output(), 100);
}

static void expect_class(struct frame *frame, enum net_class wanted)
{
	struct net_flow flow;

	assert_int_equal(net_classify(frame->bytes, frame->size, &flow), wanted);
	if (wanted == NET_CLASS_FLOW) {
		assert_memory_equal(&flow, &script.conversation.flow, sizeof(flow));
		for (size_t size = 0; size < frame->size; size++) {
			struct frame *cut = frame_copy(frame->bytes, size);

			assert_int_equal(net_classify(cut->bytes, size, &flow), NET_CLASS_OTHER);
			free(cut);
		}
	}
	free(frame);
}

static void test_the_classifier_gives_a_segment_and_its_error_one_flow(void **state UNUSED)
{
	for (uint16_t vlan = 0; vlan < 2; vlan++) {
		script.conversation.vlan = vlan;
		expect_class(syn_frame(), NET_CLASS_FLOW);
		expect_class(icmp_error_frame(&script.conversation, 3, 4, 1400, 1), NET_CLASS_FLOW);
		expect_class(arp_frame(&script.conversation, 1, LOCAL_ADDRESS), NET_CLASS_ARP);
		expect_class(icmp_frame(8, 64), NET_CLASS_OTHER);
	}
}

static void expect_refusal(const char *words)
{
	struct net_device device = {.limits.inline_bytes = 2048};
	struct net_environment environment = {.device = &device};
	struct net_stack *stack;
	struct error error;

	assert_int_equal(net_create(&script.setup.options, &environment, &stack, &error), -EINVAL);
	assert_string_equal(error.text, words);
	script.setup = host_defaults(1);
}

static void test_bad_options_are_named(void **state UNUSED)
{
	script.setup.options.mtu = 100;
	expect_refusal("the MTU is 100, and must be from 576 to 65535");
	script.setup.options.mtu = 9000;
	expect_refusal("the MTU is 9000, but the device's frames hold only 2048 bytes");
	script.setup.options.vlan = 4095;
	expect_refusal("the VLAN is 4095, and must be from 0 to 4094");
	script.setup.options.address = SUBNET | 255;
	expect_refusal("192.0.2.255/24 is not the address of a host");
	script.setup.options.gateway = 0xc6336401;
	expect_refusal("the gateway 198.51.100.1 is not another host of 192.0.2.1/24");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPT(test_each_bad_header_has_its_counter),
		SCRIPT(test_every_truncation_is_dropped),
		SCRIPT(test_the_devices_word_on_checksums_is_taken),
		SCRIPT(test_ip_options_are_skipped),
		SCRIPT(test_a_vlan_tags_what_it_sends_and_hears_no_other),
		SCRIPT(test_without_a_vlan_only_a_priority_tag_is_heard),
		SCRIPT(test_echo_returns_the_payload),
		SCRIPT(test_bad_or_excessive_icmp_is_counted),
		SCRIPT(test_the_classifier_gives_a_segment_and_its_error_one_flow),
		SCRIPT(test_bad_options_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
