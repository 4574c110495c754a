#include "dataplane/port/device/offloads.h"

#include "nic-config/nic_file.h"

#define RX_CHECKSUMS (RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_TCP_CKSUM)
#define TX_CHECKSUMS (RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

/* With any link header, this stays within the 16 bits in which drivers hold a length. */
#define TSO_BYTES 65000

struct driver_limits {
	const char *prefix; /* of the driver's name */
	uint16_t packet_segments;
	uint16_t frame_segments;
	uint16_t segment_bytes; /* beyond this a segment takes two descriptors, or is cut */
	uint16_t min_mss, max_mss;
	bool in_software; /* its offloads are slower than the stack's own code, or broken */
};

static const struct driver_limits known_drivers[] = {
	{"mlx5", 40, 40, 32768, 88, 9216, false},
	{"net_ice", 64, 8, 8192, 88, 9728, false},
	{"net_i40e", 64, 8, 8192, 256, 9674, false},
	{"net_iavf", 64, 8, 8192, 256, 9668, false},
	{"net_ixgbe", 32, 32, 8192, 88, 9216, false},
	{"net_bnxt", 31, 31, 8192, 88, 9216, false},
	{"net_ena", 16, 16, 8192, 88, 9216, false},
	{"net_virtio", 32, 32, 32768, 88, 9728, false},
	{"net_e1000_igb", 64, 64, 8192, 88, 9216, false},
	{"net_e1000_em", 16, 16, 4096, 88, 9216, false},
	{"net_vmxnet3", 16, 16, 8192, 88, 9000, false},
	/* tap's TSO refuses full-sized segments. */
	{"net_tap", 64, 64, UINT16_MAX, 0, 0, true},
	{"net_af_packet", 64, 64, UINT16_MAX, 0, 0, true},
	{"net_memif", 64, 64, UINT16_MAX, 0, 0, true},
};

/* The tightest of the limits above. */
static const struct driver_limits unknown_driver = {"", 8, 8, 4096, 256, 9000, false};

static const struct driver_limits *find_driver(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_drivers); i++)
		if (!strncmp(name, known_drivers[i].prefix, strlen(known_drivers[i].prefix)))
			return &known_drivers[i];
	return &unknown_driver;
}

static uint64_t choose_receive(uint64_t offered, unsigned wanted, unsigned mtu)
{
	uint64_t chosen = wanted & NIC_OFFLOAD_CHECKSUM ? offered & RX_CHECKSUMS : 0;
	uint64_t scatter = wanted & NIC_OFFLOAD_SCATTER ? offered & RTE_ETH_RX_OFFLOAD_SCATTER : 0;

	/* A merged packet is a chain, and its checksum cannot be verified again. */
	if ((wanted & NIC_OFFLOAD_LRO) && scatter && (chosen & RTE_ETH_RX_OFFLOAD_TCP_CKSUM))
		chosen |= offered & RTE_ETH_RX_OFFLOAD_TCP_LRO;
	/* Scatter slows a receive path, so it is off when every frame fits any driver's buffer. */
	if ((chosen & RTE_ETH_RX_OFFLOAD_TCP_LRO) || mtu > RTE_ETHER_MTU)
		chosen |= scatter;
	return chosen;
}

static uint64_t choose_transmit(uint64_t offered, unsigned wanted)
{
	uint64_t chosen = wanted & NIC_OFFLOAD_CHECKSUM ? offered & TX_CHECKSUMS : 0;

	if ((wanted & NIC_OFFLOAD_TSO) && (chosen & RTE_ETH_TX_OFFLOAD_TCP_CKSUM))
		chosen |= offered & RTE_ETH_TX_OFFLOAD_TCP_TSO;
	if (wanted & NIC_OFFLOAD_ZERO_COPY)
		chosen |= offered & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	return chosen;
}

/* A limit that a driver does not report reads as 65535, or as 0. */
static unsigned segment_limit(unsigned reported, unsigned known)
{
	return reported ? MIN(reported, known) : known;
}

static struct net_device_limits stack_limits(uint64_t tx, const struct rte_eth_desc_lim *reported,
					     const struct driver_limits *driver)
{
	unsigned per_packet = segment_limit(reported->nb_seg_max, driver->packet_segments);
	unsigned per_frame = segment_limit(reported->nb_mtu_seg_max, driver->frame_segments);
	struct net_device_limits limits = {
		.ip_checksum = tx & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM,
		.tcp_checksum = tx & RTE_ETH_TX_OFFLOAD_TCP_CKSUM,
	};

	/* The first segment counts twice when TSO finds both headers and payload in it. */
	if ((tx & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) && MIN(per_packet, per_frame) > 2) {
		limits.loans_per_packet = per_packet - 2;
		limits.loans_per_frame = MIN(per_packet, per_frame) - 2;
		limits.loan_bytes = driver->segment_bytes;
	}
	if (tx & RTE_ETH_TX_OFFLOAD_TCP_TSO) {
		limits.tso_bytes = TSO_BYTES;
		limits.tso_min_mss = driver->min_mss;
		limits.tso_max_mss = driver->max_mss;
	}
	return limits;
}

struct offloads offloads_choose(const struct rte_eth_dev_info *info, unsigned wanted, unsigned mtu)
{
	const struct driver_limits *driver = find_driver(info->driver_name);

	if (driver->in_software)
		wanted &= NIC_OFFLOAD_ZERO_COPY;

	uint64_t tx = choose_transmit(info->tx_offload_capa, wanted);
	return (struct offloads){
		.rx = choose_receive(info->rx_offload_capa, wanted, mtu),
		.tx = tx,
		.limits = stack_limits(tx, &info->tx_desc_lim, driver),
	};
}

struct offloads offloads_common(const struct offloads *a, const struct offloads *b)
{
	const struct net_device_limits *x = &a->limits, *y = &b->limits;

	return (struct offloads){
		.rx = a->rx & b->rx,
		.tx = a->tx & b->tx,
		.limits.ip_checksum = x->ip_checksum && y->ip_checksum,
		.limits.tcp_checksum = x->tcp_checksum && y->tcp_checksum,
		.limits.loans_per_packet = MIN(x->loans_per_packet, y->loans_per_packet),
		.limits.loans_per_frame = MIN(x->loans_per_frame, y->loans_per_frame),
		.limits.loan_bytes = MIN(x->loan_bytes, y->loan_bytes),
		.limits.tso_bytes = MIN(x->tso_bytes, y->tso_bytes),
		.limits.tso_min_mss = MAX(x->tso_min_mss, y->tso_min_mss),
		.limits.tso_max_mss = MIN(x->tso_max_mss, y->tso_max_mss),
	};
}

void offloads_describe(const struct offloads *offloads, char text[OFFLOADS_TEXT_SIZE])
{
	int size = snprintf(
		text, OFFLOADS_TEXT_SIZE, "%s%s%s%s%s",
		offloads->limits.tcp_checksum || (offloads->rx & RX_CHECKSUMS) ? "checksum," : "",
		offloads->limits.tso_bytes ? "tso," : "",
		offloads->rx & RTE_ETH_RX_OFFLOAD_TCP_LRO ? "lro," : "",
		offloads->rx & RTE_ETH_RX_OFFLOAD_SCATTER ? "scatter," : "",
		offloads->limits.loans_per_packet ? "zero_copy," : "");

	if (size > 0)
		text[size - 1] = '\0';
	else
		snprintf(text, OFFLOADS_TEXT_SIZE, "none");
}
