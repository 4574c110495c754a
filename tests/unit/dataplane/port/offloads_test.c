#include "dataplane/port/device/offloads.h"

#include "nic-config/nic_file.h"
#include "tests/unit/unit.h"

/* A device that offers everything, and reports no limit. */
static struct rte_eth_dev_info device(const char *driver)
{
	return (struct rte_eth_dev_info){
		.driver_name = driver,
		.rx_offload_capa = UINT64_MAX,
		.tx_offload_capa = UINT64_MAX,
		.tx_desc_lim = {.nb_seg_max = UINT16_MAX, .nb_mtu_seg_max = UINT16_MAX},
	};
}

static struct offloads choose(struct rte_eth_dev_info info, unsigned wanted)
{
	return offloads_choose(&info, wanted, 1500);
}

static void assert_described(struct offloads offloads, const char *expected)
{
	char text[OFFLOADS_TEXT_SIZE];

	offloads_describe(&offloads, text);
	assert_string_equal(text, expected);
}

static void test_limits_that_drivers_do_not_report_are_kept(void **state UNUSED)
{
	static const struct {
		const char *driver;
		unsigned packet_segments, frame_segments, min_mss, max_mss;
	} hardware[] = {
		{"mlx5_pci", 40, 40, 1, 65535},	      {"net_ice", 255, 8, 64, 9728},
		{"net_i40e", 255, 8, 256, 9674},      {"net_ixgbe_vf", 40, 40, 1, 65535},
		{"net_bnxt", 31, 31, 1, 65535},	      {"net_ena", 16, 16, 1, 65535},
		{"net_e1000_igb", 255, 255, 1, 9216}, {"net_never_seen", 8, 8, 256, 9216},
	};

	for (size_t i = 0; i < ARRAY_SIZE(hardware); i++) {
		struct net_device_limits limits =
			choose(device(hardware[i].driver), NIC_OFFLOAD_ALL).limits;

		assert_in_range(limits.loans_per_packet, 1,
				MIN(hardware[i].packet_segments - 1, OFFLOADS_MAX_LOANS));
		assert_in_range(limits.loans_per_frame, 1, hardware[i].frame_segments - 1);
		assert_in_range(limits.tso_min_mss, hardware[i].min_mss, 536);
		assert_in_range(limits.tso_max_mss, 8960, hardware[i].max_mss);
		assert_in_range(limits.loan_bytes, 4096, UINT16_MAX);
	}
}

static void test_a_tighter_reported_limit_wins(void **state UNUSED)
{
	struct rte_eth_dev_info info = device("net_ena");

	info.tx_desc_lim.nb_seg_max = 6;
	assert_int_equal(choose(info, NIC_OFFLOAD_ALL).limits.loans_per_packet, 4);
	assert_int_equal(choose(info, NIC_OFFLOAD_ALL).limits.loans_per_frame, 4);
	info.tx_desc_lim.nb_seg_max = 1;
	assert_int_equal(choose(info, NIC_OFFLOAD_ALL).limits.loans_per_packet, 0);
}

static void test_only_what_is_wanted_is_used(void **state UNUSED)
{
	struct rte_eth_dev_info info = device("mlx5_pci");

	assert_described(choose(info, NIC_OFFLOAD_ALL), "checksum,tso,lro,scatter,zero_copy");
	assert_described(choose(info, NIC_OFFLOAD_ALL & ~NIC_OFFLOAD_SCATTER),
			 "checksum,tso,zero_copy");
	assert_described(choose(info, NIC_OFFLOAD_ALL & ~NIC_OFFLOAD_CHECKSUM), "zero_copy");
	assert_described(choose(info, 0), "none");
	assert_false(choose(info, NIC_OFFLOAD_ALL).tx & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
}

static void test_scatter_is_on_only_when_a_packet_may_need_it(void **state UNUSED)
{
	struct rte_eth_dev_info info = device("net_ice");

	info.rx_offload_capa &= ~RTE_ETH_RX_OFFLOAD_TCP_LRO;
	assert_false(offloads_choose(&info, NIC_OFFLOAD_ALL, 1500).rx & RTE_ETH_RX_OFFLOAD_SCATTER);
	assert_true(offloads_choose(&info, NIC_OFFLOAD_ALL, 9000).rx & RTE_ETH_RX_OFFLOAD_SCATTER);
}

static void test_virtio_segments_without_an_ip_checksum(void **state UNUSED)
{
	struct rte_eth_dev_info info = device("net_virtio");

	info.tx_offload_capa &= ~RTE_ETH_TX_OFFLOAD_IPV4_CKSUM;

	struct net_device_limits limits = choose(info, NIC_OFFLOAD_ALL).limits;
	assert_false(limits.ip_checksum);
	assert_true(limits.tcp_checksum && limits.tso_bytes > 0);
}

static void test_taps_software_offloads_are_left_alone(void **state UNUSED)
{
	assert_described(choose(device("net_tap"), NIC_OFFLOAD_ALL), "zero_copy");
}

static void test_a_bond_keeps_to_every_member(void **state UNUSED)
{
	struct rte_eth_dev_info plain = device("net_i40e");
	struct offloads mlx5 = choose(device("mlx5_pci"), NIC_OFFLOAD_ALL);

	plain.rx_offload_capa &= ~RTE_ETH_RX_OFFLOAD_TCP_LRO;

	struct offloads i40e = choose(plain, NIC_OFFLOAD_ALL), both = offloads_common(&mlx5, &i40e);
	assert_described(both, "checksum,tso,zero_copy");
	assert_int_equal(both.limits.loans_per_packet, mlx5.limits.loans_per_packet);
	assert_int_equal(both.limits.loans_per_frame, i40e.limits.loans_per_frame);
	assert_int_equal(both.limits.tso_min_mss, 256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_limits_that_drivers_do_not_report_are_kept),
		cmocka_unit_test(test_a_tighter_reported_limit_wins),
		cmocka_unit_test(test_only_what_is_wanted_is_used),
		cmocka_unit_test(test_scatter_is_on_only_when_a_packet_may_need_it),
		cmocka_unit_test(test_virtio_segments_without_an_ip_checksum),
		cmocka_unit_test(test_taps_software_offloads_are_left_alone),
		cmocka_unit_test(test_a_bond_keeps_to_every_member),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
