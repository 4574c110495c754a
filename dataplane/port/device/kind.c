#include "dataplane/port/device/kind.h"

#include <rte_bus_vdev.h>
#include <rte_kvargs.h>

#include "dataplane/port/runtime/dpdk_log.h"

#define DEFAULT_RING_SLOTS 1024
#define DEFAULT_RING_BYTES (16 * MIB)

const struct device_kind *device_kinds[] = {
	[NIC_DEVICE_PCI] = &pci_kind,
	[NIC_DEVICE_TAP] = &tap_kind,
	[NIC_DEVICE_AF_PACKET] = &af_packet_kind,
	[NIC_DEVICE_AF_XDP] = &af_xdp_kind,
	[NIC_DEVICE_MEMIF] = &memif_kind,
};

int device_check_devargs(struct device *device, struct error *error)
{
	const char *given = device->port->config->devargs;
	const char *const *allowed = device->kind->devargs;
	char names[160] = "", *end = names;

	if (!*given || !allowed)
		return 0;

	struct rte_kvargs *parsed = rte_kvargs_parse(given, allowed);
	if (parsed) {
		rte_kvargs_free(parsed);
		return 0;
	}
	for (const char *const *name = allowed; *name; name++)
		end = stpcpy(stpcpy(end, name == allowed ? "" : ", "), *name);
	return port_fail(device->port, NIC_KEY_DEVARGS, error, -EINVAL,
			 "'%s' does not suit %s%s, which takes only: %s", given,
			 device->kind->prefix, device->config->name, names);
}

int device_probe_virtual(struct device *device, const char *driver, const char *arguments,
			 struct error *error)
{
	struct port *port = device->port;
	const char *extra = port->config->devargs;
	char all[512];

	snprintf(device->name, sizeof(device->name), "%s%u_%u", driver, port->index,
		 (unsigned)(device - port->devices));
	snprintf(all, sizeof(all), "%s%s%s", arguments, *extra ? "," : "", extra);
	dpdk_log_forget();
	if (rte_vdev_init(device->name, all) == 0 &&
	    rte_eth_dev_get_port_by_name(device->name, &device->id) == 0)
		return 0;
	return port_fail(port, NIC_KEY_DEVICE, error, -ENODEV,
			 "DPDK cannot open %s%s (%s); check %sthat its %s driver is installed",
			 device->kind->prefix, device->config->name, dpdk_log_cause(),
			 *extra ? "devargs, and " : "", driver);
}

int device_limit_queues(struct device *device, unsigned most, struct error *error)
{
	struct port *port = device->port;

	if (port->config->queues && port->queue_count > most)
		return port_fail(port, NIC_KEY_QUEUES, error, -EINVAL,
				 "%s%s has at most %u; lower it, or remove it",
				 device->kind->prefix, device->config->name, most);
	port->queue_count = MIN(port->queue_count, most);
	return 0;
}

unsigned device_ring_slots(unsigned asked, uint32_t slot_bytes)
{
	if (asked)
		return rte_align32pow2(asked);
	return rte_align32prevpow2(MIN(DEFAULT_RING_SLOTS, DEFAULT_RING_BYTES / slot_bytes));
}

struct mac_address device_stable_mac(const struct port *port)
{
	struct mac_address mac = {{RTE_ETHER_LOCAL_ADMIN_ADDR, 'M'}};

	store_be32(&mac.bytes[2], port->config->address.ip);
	return mac;
}
