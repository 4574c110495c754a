/* Rings in memory that is shared with another process. The client makes them. */
#include <sys/stat.h>

#include "base/check.h"
#include "base/logger.h"
#include "dataplane/port/device/kind.h"
#include "dataplane/port/device/memif_relay.h"
#include "dataplane/port/runtime/links.h"

#define MAX_RING_SLOTS (1U << 14)
#define RETRY_NS (100 * NS_PER_MS)

struct memif {
	struct memif_relay relay;
	uint64_t retry_ns; /* a client that was turned away waits until then */
	char logged[sizeof(((struct memif_relay *)0)->complaint)];
};

static int memif_plan(struct device *device, struct error *error)
{
	struct port *port = device->port;
	struct memif *memif = device->state = must_allocate(1, sizeof(*memif));

	/* Both ends must have as many queues, and only the files can see to that. */
	if (!port->config->queues)
		port->queue_count = 1;
	port->mac = device_stable_mac(port);
	port->driver_mtu = RTE_ETHER_MTU;

	int result = memif_relay_open(&memif->relay, device->config->name, port->config->role,
				      port->queue_count, error);
	return result < 0 ? nic_file_blame(port->ports->file, port->config, NIC_KEY_DEVICE, result,
					   error)
			  : 0;
}

static int memif_probe(struct device *device, struct error *error)
{
	const struct nic_port *config = device->port->config;
	const struct memif_relay *relay = &((struct memif *)device->state)->relay;
	/*
	 * The driver corrupts its ring when a frame takes several slots, so one must hold any. An
	 * odd number of lines keeps the slots' first lines out of each other's cache sets.
	 */
	uint32_t slot_bytes = ALIGN_UP(port_frame_bytes(device->port), CACHE_LINE) | CACHE_LINE;
	unsigned slots =
		device_ring_slots(MAX(config->rx_descriptors, config->tx_descriptors), slot_bytes);
	char arguments[256];

	snprintf(arguments, sizeof(arguments),
		 "role=%s,socket=%s,socket-abstract=%s,bsize=%u,rsize=%u",
		 relay->server ? "server" : "client", relay->driver_path,
		 relay->server ? "no" : "yes", slot_bytes,
		 rte_log2_u32(MIN(slots, MAX_RING_SLOTS)));

	/* The driver takes no peer until the port starts, by when its socket is the owner's. */
	int result = device_probe_virtual(device, "net_memif", arguments, error);
	if (result == 0 && relay->server)
		chmod(relay->driver_path, 0600);
	return result;
}

static void memif_release(struct device *device)
{
	struct memif *memif = device->state;

	if (memif)
		memif_relay_close(&memif->relay);
	free(memif);
}

static bool memif_link_up(struct device *device)
{
	struct memif *memif = device->state;
	struct rte_eth_link link;

	return memif->relay.established && rte_eth_link_get_nowait(device->id, &link) == 0 &&
	       link.link_status;
}

static bool memif_watch(struct device *device, struct pollfd fds[DEVICE_WATCHED_FDS])
{
	struct memif *memif = device->state;

	if (clock_monotonic_ns() >= memif->retry_ns)
		memif_relay_watch(&memif->relay, fds);
	/* Nothing says when the driver has acted on the handshake's last message. */
	return memif->relay.established && !(port_flags(device->port) & PORT_LINK_UP) &&
	       !device->port->bonded;
}

static void report_complaint(struct device *device)
{
	struct memif *memif = device->state;
	char *complaint = memif->relay.complaint;

	if (*complaint && strcmp(complaint, memif->logged) != 0)
		logger_warn("port %s: memif:%s cannot connect: %s", device->port->config->name,
			    device->config->name, complaint);
	memcpy(memif->logged, complaint, sizeof(memif->logged));
	*complaint = '\0';
}

static void memif_serve(struct device *device)
{
	struct memif *memif = device->state;

	if (clock_monotonic_ns() < memif->retry_ns || memif_relay_serve(&memif->relay))
		return;
	report_complaint(device);
	port_pause(device->port);
	memif_relay_hang_up(&memif->relay);
	if (!memif->relay.server) {
		memif->retry_ns = clock_monotonic_ns() + RETRY_NS;
		if (rte_eth_dev_stop(device->id) != 0 || rte_eth_dev_start(device->id) != 0)
			logger_error("port %s: memif:%s cannot start again; restart the process",
				     device->port->config->name, device->config->name);
	}
	port_resume(device->port);
}

const struct device_kind memif_kind = {
	.prefix = "memif:",
	.unfiltered = true,
	.devargs = (const char *const[]){"id", "secret", NULL},
	.plan = memif_plan,
	.probe = memif_probe,
	.release = memif_release,
	.link_up = memif_link_up,
	.watch = memif_watch,
	.serve = memif_serve,
};
