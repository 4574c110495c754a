/* XDP sockets on the receive queues of one of the kernel's interfaces. */
#include <unistd.h>

#include "base/check.h"
#include "dataplane/port/device/interface.h"
#include "dataplane/port/device/kind.h"

/* The driver's fill and completion rings, whose sizes are fixed. */
#define DRIVER_BUFFERS (2 * 2048)

struct af_xdp {
	int claim_fd;
	struct socket_list sockets;
};

static int plan_queues(struct device *device, struct error *error)
{
	struct port *port = device->port;
	const char *name = device->config->name;
	struct interface_queues queues = interface_queues(name);
	/* The driver reads combined queues only, or else the first. */
	int result = device_limit_queues(device, MAX(queues.combined, 1), error);
	unsigned spread = queues.combined + queues.receive_only;

	/* Whoever sets `queues` has steered the port's traffic to them. */
	if (result == 0 && !port->config->queues && spread > port->queue_count)
		return port_fail(
			port, NIC_KEY_DEVICE, error, -EINVAL,
			"%s spreads packets over %u queues, and only %u would be read; run "
			"'ethtool -L %s %s %u'",
			name, spread, port->queue_count, name, queues.combined ? "combined" : "rx",
			port->queue_count);
	return result;
}

static int af_xdp_plan(struct device *device, struct error *error)
{
	struct port *port = device->port;
	int result = interface_check(device, error);

	if (result == 0)
		result = interface_check_access(device, AF_XDP, error);
	if (result == 0)
		result = interface_claim(device, error);
	if (result < 0)
		return result;

	struct af_xdp *af_xdp = device->state = must_allocate(1, sizeof(*af_xdp));
	af_xdp->claim_fd = result;
	port->rx_descriptors = rte_align32pow2(port->rx_descriptors);
	port->held_buffers += DRIVER_BUFFERS + port->rx_descriptors;
	port->page_buffers = true;
	port->driver_mtu = RTE_ETHER_MTU; /* DPDK would set any other on the interface */
	return plan_queues(device, error);
}

static int af_xdp_probe(struct device *device, struct error *error)
{
	struct af_xdp *af_xdp = device->state;
	char arguments[160];

	/* The sockets are opened when the queues are set up. */
	socket_list_read(&af_xdp->sockets, AF_XDP);
	snprintf(arguments, sizeof(arguments), "iface=%s,queue_count=%u", device->config->name,
		 device->port->queue_count);
	return device_probe_virtual(device, "net_af_xdp", arguments, error);
}

static int af_xdp_started(struct device *device, struct error *error UNUSED)
{
	struct af_xdp *af_xdp = device->state;

	socket_list_keep_new(&af_xdp->sockets, AF_XDP);
	return 0;
}

static void af_xdp_release(struct device *device)
{
	struct af_xdp *af_xdp = device->state;

	if (af_xdp)
		close(af_xdp->claim_fd);
	free(af_xdp);
}

static bool af_xdp_link_up(struct device *device)
{
	return interface_link_up(device->config->name);
}

static int af_xdp_queue_fd(const struct device *device, unsigned queue)
{
	const struct af_xdp *af_xdp = device->state;

	return af_xdp->sockets.count == device->port->queue_count ? af_xdp->sockets.fds[queue] : -1;
}

const struct device_kind af_xdp_kind = {
	.prefix = "af_xdp:",
	.devargs =
		(const char *const[]){"start_queue", "xdp_prog", "busy_budget", "force_copy", NULL},
	.plan = af_xdp_plan,
	.probe = af_xdp_probe,
	.started = af_xdp_started,
	.release = af_xdp_release,
	.link_up = af_xdp_link_up,
	.queue_fd = af_xdp_queue_fd,
};
