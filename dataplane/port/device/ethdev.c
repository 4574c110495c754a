#include "dataplane/port/device/ethdev.h"

#include "dataplane/port/device/bond.h"
#include "dataplane/port/device/kind.h"
#include "dataplane/port/device/rss.h"
#include "dataplane/port/queue/queue.h"
#include "dataplane/port/runtime/dpdk_log.h"
#include "nic-config/takeover.h"

#define DEFAULT_DESCRIPTORS 1024
/* Drivers round a receive buffer down to this, and want room for two tags and the CRC. */
#define BUFFER_UNIT 1024
#define FRAME_SLACK 8

static void describe_devices(struct port *port)
{
	char *at = stpcpy(port->device_text, port->config->bond ? "bond:" : "");

	port_for_each_device(device, port) {
		at = stpcpy(at, device == port->devices ? "" : ",");
		at = stpcpy(stpcpy(at, device->kind->prefix), device->config->name);
	}
}

static int check_takeover(struct device *device, struct error *error)
{
	struct host host = host_local();
	struct error cause;
	int result = nic_check_takeover(&host, device->port->config, device->config, &cause);

	return result < 0 ? port_fail(device->port, NIC_KEY_DEVICE, error, result, "%s", cause.text)
			  : 0;
}

int port_plan(struct port *port, struct error *error)
{
	const struct nic_port *config = port->config;
	unsigned threads = port->ports->thread_count;

	port->queue_count = config->queues ? MIN(config->queues, threads) : threads;
	port->rx_descriptors = config->rx_descriptors ?: DEFAULT_DESCRIPTORS;
	port->tx_descriptors = config->tx_descriptors ?: DEFAULT_DESCRIPTORS;
	port->driver_mtu = config->mtu;
	port->buffer_bytes = MAX(ALIGN_UP(port_frame_bytes(port) + FRAME_SLACK, BUFFER_UNIT),
				 RTE_MBUF_DEFAULT_DATAROOM);
	port_for_each_device(device, port) {
		device->config = &config->devices[device - port->devices];
		device->kind = device_kinds[device->config->kind];
		device->port = port;

		int result = device_check_devargs(device, error);
		if (result == 0)
			result = check_takeover(device, error);
		if (result == 0 && device->kind->plan)
			result = device->kind->plan(device, error);
		if (result < 0)
			return result;
	}
	describe_devices(port);
	return 0;
}

static int step_failed(struct port *port, const char *step, int result, struct error *error)
{
	return port_fail(
		port, NIC_KEY_DEVICE, error, result < 0 ? result : -EIO,
		"DPDK cannot %s %s (%s); try the default offloads, descriptors and devargs, "
		"and run 'millrace nic check %s'",
		step, port->device_text, dpdk_log_cause_or(rte_strerror(abs(result))),
		port->ports->file->path);
}

static int settle_device(struct device *device, struct error *error)
{
	struct port *port = device->port;
	struct rte_eth_dev_info info;
	int result = rte_eth_dev_info_get(device->id, &info);

	if (result != 0)
		return step_failed(port, "describe", result, error);

	unsigned most =
		MIN(info.max_mtu, info.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
	if (port->driver_mtu > most)
		return port_fail(port, NIC_KEY_MTU, error, -EINVAL, "%s takes at most %u; lower it",
				 device->config->name, most);

	struct offloads offloads =
		offloads_choose(&info, port->config->offloads, port->config->mtu);
	port->offloads =
		device == port->devices ? offloads : offloads_common(&port->offloads, &offloads);
	snprintf(port->driver, sizeof(port->driver), "%s", info.driver_name);
	return device_limit_queues(device, MIN(info.max_rx_queues, info.max_tx_queues), error);
}

static int settle_rings(struct port *port, struct error *error)
{
	unsigned asked = port->rx_descriptors + port->tx_descriptors;
	int result = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &port->rx_descriptors,
						      &port->tx_descriptors);
	unsigned given = port->rx_descriptors + port->tx_descriptors;

	if (given > asked)
		port->held_buffers += (given - asked) * port->config->device_count;
	return result == 0 ? 0 : step_failed(port, "size the rings of", result, error);
}

int port_probe(struct port *port, struct error *error)
{
	int result = 0;

	port_for_each_device(device, port) {
		result = device->kind->probe(device, error);
		device->probed = result == 0;
		if (result == 0)
			result = settle_device(device, error);
		if (result < 0)
			return result;
	}
	port->id = port->devices[0].id;
	if (port->config->bond)
		result = bond_create(port, error);
	port->offloads.limits.inline_bytes =
		port->page_buffers ? port_frame_bytes(port) : port->buffer_bytes;
	offloads_describe(&port->offloads, port->offloads_text);
	if (port->ports->file->always_cross)
		steering_init(&port->steering, 1, 1);
	else
		steering_init(&port->steering, port->ports->thread_count, port->queue_count);
	return result < 0 ? result : settle_rings(port, error);
}

static int set_up_queues(struct port *port)
{
	int result = 0;

	for (unsigned i = 0; result == 0 && i < port->queue_count; i++) {
		struct rte_mempool *pool = port->queues[i]->pool;

		result = rte_eth_rx_queue_setup(port->id, i, port->rx_descriptors, pool->socket_id,
						NULL, pool);
		if (result == 0)
			result = rte_eth_tx_queue_setup(port->id, i, port->tx_descriptors,
							pool->socket_id, NULL);
	}
	return result;
}

static int configure_and_start(struct port *port, struct error *error)
{
	/* MBUF_FAST_FREE stays off: packets are chains from several pools, with loans in them. */
	struct rte_eth_conf conf = {
		.rxmode = {.mtu = port->driver_mtu, .offloads = port->offloads.rx},
		.txmode.offloads = port->offloads.tx,
		.intr_conf.rxq = port->interrupts,
	};

	dpdk_log_forget();

	int result = rss_configure(port, &conf);
	if (result != 0)
		return step_failed(port, "configure", result, error);
	result = set_up_queues(port);
	if (result != 0)
		return step_failed(port, "set up the queues of", result, error);
	result = rte_eth_dev_start(port->id);
	if (result == 0 && port->bonded)
		result = bond_accept_broadcasts(port);
	return result == 0 ? 0 : step_failed(port, "start", result, error);
}

static bool mac_is_set(const void *mac)
{
	return memcmp(mac, &(struct mac_address){0}, sizeof(struct mac_address)) != 0;
}

/* A port's address is the file's, or else the one that its kind chose, or else the device's. */
static int settle_mac(struct port *port, struct error *error)
{
	struct rte_ether_addr own, wanted;
	int result = rte_eth_macaddr_get(port->id, &own);

	if (mac_is_set(port->config->mac))
		memcpy(&port->mac, port->config->mac, sizeof(port->mac));
	else if (!mac_is_set(&port->mac))
		memcpy(&port->mac, &own, sizeof(port->mac));
	memcpy(&wanted, &port->mac, sizeof(wanted));
	if (result == 0 && !rte_is_same_ether_addr(&own, &wanted)) {
		/* A virtual device's driver would change the address of the kernel's interface. */
		if (port->bonded)
			result = bond_set_mac(port, &wanted);
		else if (port->devices[0].kind->physical)
			result = rte_eth_dev_default_mac_addr_set(port->id, &wanted);
		else if (!port->devices[0].kind->unfiltered)
			result = rte_eth_promiscuous_enable(port->id);
	}
	return result == 0 ? 0 : step_failed(port, "set the MAC address of", result, error);
}

int port_start(struct port *port, struct error *error)
{
	int result = configure_and_start(port, error);

	/* Many NICs have no interrupt for each queue, and only trying tells. */
	if (result < 0 && port->interrupts && port->devices[0].kind->physical) {
		port->interrupts = false;
		result = configure_and_start(port, error);
	}
	if (result == 0)
		result = settle_mac(port, error);
	port_for_each_device(device, port)
		if (result == 0 && device->kind->started)
			result = device->kind->started(device, error);
	if (result == 0)
		rss_program(port);
	return result;
}

int port_reset(struct port *port, struct device *device, struct error *error)
{
	dpdk_log_forget();

	int result = rte_eth_dev_stop(port->id);
	if (result == 0)
		result = rte_eth_dev_reset(device->id);
	return result == 0 ? port_start(port, error) : step_failed(port, "reset", result, error);
}

static void close_ethdev(uint16_t id)
{
	if (rte_eth_dev_stop(id) == 0)
		rte_eth_dev_close(id);
}

void port_stop(struct port *port)
{
	if (port->bonded && rte_eth_dev_stop(port->id) == 0 && bond_can_close(port))
		rte_eth_dev_close(port->id);
	port->bonded = false;
	port_for_each_device(device, port) {
		if (device->kind && device->kind->release)
			device->kind->release(device);
		if (device->probed)
			close_ethdev(device->id);
		*device = (struct device){0};
	}
}
