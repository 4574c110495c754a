#include "dataplane/port/device/bond.h"

#include <rte_eth_bond.h>
#include <rte_eth_bond_8023ad.h>
#include <rte_version.h>

#include "dataplane/port/device/kind.h"
#include "dataplane/port/runtime/dpdk_log.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 11, 0, 0)
#define rte_eth_bond_member_add rte_eth_bond_slave_add
#define rte_eth_bond_8023ad_member_info rte_eth_bond_8023ad_slave_info
#endif

static int add_members(struct port *port, struct error *error)
{
	port_for_each_device(device, port)
		if (rte_eth_bond_member_add(port->id, device->id) != 0)
			return port_fail(
				port, NIC_KEY_DEVICE, error, -EINVAL,
				"%s%s cannot join the bond (%s); bond devices of one model",
				device->kind->prefix, device->config->name, dpdk_log_cause());
	return 0;
}

int bond_create(struct port *port, struct error *error)
{
	int node = MAX(rte_eth_dev_socket_id(port->devices[0].id), 0);
	char name[RTE_ETH_NAME_MAX_LEN];

	snprintf(name, sizeof(name), "net_bonding%u", port->index);
	dpdk_log_forget();

	int id = rte_eth_bond_create(name, BONDING_MODE_8023AD, node);
	if (id >= 0) {
		port->id = id;
		port->bonded = true;
	}
	if (id < 0 || rte_eth_bond_xmit_policy_set(id, BALANCE_XMIT_POLICY_LAYER34) != 0)
		return port_fail(port, NIC_KEY_DEVICE, error, -ENODEV,
				 "DPDK cannot make a bond (%s); raise [runtime] memory",
				 dpdk_log_cause());
	return add_members(port, error);
}

bool bond_can_close(struct port *port)
{
	port_for_each_device(device, port)
		if (device->kind->stays_in_bond)
			return false;
	return true;
}

bool bond_link_up(struct port *port)
{
	bool up = false;

	port_for_each_device(device, port) {
		struct rte_eth_bond_8023ad_member_info member;

		if (device->kind->link_up && !device->kind->link_up(device))
			continue;
		up |= rte_eth_bond_8023ad_member_info(port->id, device->id, &member) == 0 &&
		      (member.actor_state & STATE_DISTRIBUTING);
	}
	return up;
}

/* Otherwise the driver drops every frame for a group address, and with them all ARP requests. */
int bond_accept_broadcasts(struct port *port)
{
	return rte_eth_allmulticast_enable(port->id) == 0 ? 0
							  : rte_eth_promiscuous_enable(port->id);
}

int bond_set_mac(struct port *port, struct rte_ether_addr *mac)
{
	return rte_eth_bond_mac_address_set(port->id, mac);
}
