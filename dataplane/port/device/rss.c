#include "dataplane/port/device/rss.h"

#include "base/logger.h"
#include "dataplane/port/device/kind.h"

#define HASHED_TRAFFIC (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_TCP)
#define USUAL_KEY_BYTES 40

static unsigned key_bytes(const struct rte_eth_dev_info *info)
{
	return info->hash_key_size ?: USUAL_KEY_BYTES;
}

static bool has_rss(const struct port *port, struct rte_eth_dev_info *info)
{
	return port->queue_count > 1 && port->devices[0].kind->physical &&
	       rte_eth_dev_info_get(port->id, info) == 0 && key_bytes(info) <= STEERING_KEY_MAX &&
	       (info->flow_type_rss_offloads & RTE_ETH_RSS_NONFRAG_IPV4_TCP);
}

int rss_configure(struct port *port, struct rte_eth_conf *conf)
{
	struct rte_eth_dev_info info;

	if (has_rss(port, &info)) {
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		/* ena opens its table only with this offload on. */
		conf->rxmode.offloads |= info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_RSS_HASH;
		/* i40e silently replaces a key that is not exactly its size. */
		conf->rx_adv_conf.rss_conf = (struct rte_eth_rss_conf){
			.rss_key = port->steering.key,
			.rss_key_len = key_bytes(&info),
			.rss_hf = info.flow_type_rss_offloads & HASHED_TRAFFIC,
		};
	}
	return rte_eth_dev_configure(port->id, port->queue_count, port->queue_count, conf);
}

static void adopt_key(struct port *port, unsigned size)
{
	uint8_t key[STEERING_KEY_MAX];
	struct rte_eth_rss_conf found = {.rss_key = key, .rss_key_len = size};

	/* Some drivers succeed without writing a key. */
	memcpy(key, port->steering.key, size);
	if (size >= STEERING_TUPLE_BYTES + 4 &&
	    rte_eth_dev_rss_hash_conf_get(port->id, &found) == 0)
		steering_set_key(&port->steering, key, size);
}

static int write_table(struct port *port)
{
	struct rte_eth_rss_reta_entry64 groups[STEERING_TABLE_MAX / RTE_ETH_RETA_GROUP_SIZE] = {0};

	for (unsigned entry = 0; entry < port->steering.table_size; entry++) {
		struct rte_eth_rss_reta_entry64 *group = &groups[entry / RTE_ETH_RETA_GROUP_SIZE];

		group->mask |= UINT64_C(1) << (entry % RTE_ETH_RETA_GROUP_SIZE);
		group->reta[entry % RTE_ETH_RETA_GROUP_SIZE] =
			steering_table_queue(&port->steering, entry);
	}
	return rte_eth_dev_rss_reta_update(port->id, groups, port->steering.table_size);
}

void rss_program(struct port *port)
{
	/* Read afresh, as mlx5 resizes its table when it is configured. */
	struct rte_eth_dev_info info;

	if (!has_rss(port, &info))
		return;
	if (port->ports->stage == PORTS_OPENING) {
		adopt_key(port, key_bytes(&info));
		steering_set_table_size(&port->steering, info.reta_size);
	}
	if (port->steering.table_size != info.reta_size || write_table(port) != 0)
		logger_warn(
			"port %s: the NIC's RSS table cannot be set, so packets may cross cores",
			port->config->name);
}
