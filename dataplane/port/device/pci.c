/* A NIC on the PCI bus. DPDK probes these as it starts, from its allow list. */
#include <unistd.h>

#include "dataplane/port/device/kind.h"
#include "dataplane/port/runtime/dpdk_log.h"

static int pci_plan(struct device *device, struct error *error)
{
	struct port *port = device->port;
	char path[160];

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s", device->config->name);
	if (access(path, F_OK) < 0)
		return port_fail(port, NIC_KEY_DEVICE, error, -ENODEV,
				 "there is no PCI device %s; 'millrace nic list' shows the NICs",
				 device->config->name);
	port->held_buffers += port->rx_descriptors + port->tx_descriptors;
	port->interrupts = port->ports->file->poll == NIC_POLL_ADAPTIVE && !port->config->bond;
	return 0;
}

/* Runs on DPDK's interrupt thread, which may not reset a device itself. */
static int on_reset_wanted(uint16_t id UNUSED, enum rte_eth_event_type event UNUSED, void *argument,
			   void *result UNUSED)
{
	struct device *device = argument;

	atomic_store(&device->wants_reset, true);
	return 0;
}

static int pci_probe(struct device *device, struct error *error)
{
	struct rte_dev_iterator iterator;
	uint16_t id;

	RTE_ETH_FOREACH_MATCHING_DEV(id, device->config->name, &iterator) {
		rte_eth_iterator_cleanup(&iterator);
		device->id = id;
		rte_eth_dev_callback_register(id, RTE_ETH_EVENT_INTR_RESET, on_reset_wanted,
					      device);
		return 0;
	}
	return port_fail(device->port, NIC_KEY_DEVICE, error, -ENODEV,
			 "DPDK cannot use %s (%s); stop any process that has it, and run 'millrace "
			 "nic check %s'",
			 device->config->name, dpdk_log_cause(), device->port->ports->file->path);
}

const struct device_kind pci_kind = {
	.prefix = "",
	.physical = true,
	.plan = pci_plan,
	.probe = pci_probe,
};
