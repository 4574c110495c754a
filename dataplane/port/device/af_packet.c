/* A packet socket on one of the kernel's interfaces. */
#include <linux/if_packet.h>
#include <unistd.h>

#include "base/check.h"
#include "dataplane/port/device/interface.h"
#include "dataplane/port/device/kind.h"

/* What the kernel puts before a frame in a slot of the receive ring, rounded up. */
#define SLOT_HEADER_BYTES 96
#define SMALL_SLOT_BYTES 2048

struct af_packet {
	struct socket_list sockets;
	uint64_t missed;
};

/* Slots must tile a block, and a block is whole pages. */
static uint32_t slot_bytes(const struct port *port)
{
	uint32_t needed = port_frame_bytes(port) + SLOT_HEADER_BYTES;

	return needed <= SMALL_SLOT_BYTES ? SMALL_SLOT_BYTES : ALIGN_UP(needed, getpagesize());
}

static unsigned slot_count(const struct port *port)
{
	return device_ring_slots(MAX(port->config->rx_descriptors, port->config->tx_descriptors),
				 slot_bytes(port));
}

static int af_packet_plan(struct device *device, struct error *error)
{
	struct port *port = device->port;
	int result = interface_check(device, error);

	if (result < 0)
		return result;
	device->state = must_allocate(1, sizeof(struct af_packet));
	port->buffer_bytes = MAX(port->buffer_bytes, slot_bytes(port));
	port->driver_mtu = RTE_ETHER_MTU;
	return interface_check_access(device, AF_PACKET, error);
}

static int af_packet_probe(struct device *device, struct error *error)
{
	struct port *port = device->port;
	struct socket_list *sockets = &((struct af_packet *)device->state)->sockets;
	uint32_t slot = slot_bytes(port);
	/* With room for a whole ring, the driver never blocks in poll when it transmits. */
	int send_bytes = (int)MIN((size_t)2 * slot * slot_count(port), INT_MAX / 2);
	char arguments[200];

	snprintf(arguments, sizeof(arguments),
		 "iface=%s,qpairs=%u,blocksz=%u,framesz=%u,framecnt=%u", device->config->name,
		 port->queue_count, MAX(slot, (uint32_t)getpagesize()), slot, slot_count(port));
	socket_list_read(sockets, AF_PACKET);

	int result = device_probe_virtual(device, "net_af_packet", arguments, error);
	socket_list_keep_new(sockets, AF_PACKET);
	for (unsigned i = 0; i < sockets->count; i++)
		if (setsockopt(sockets->fds[i], SOL_SOCKET, SO_SNDBUFFORCE, &send_bytes,
			       sizeof(int)))
			setsockopt(sockets->fds[i], SOL_SOCKET, SO_SNDBUF, &send_bytes,
				   sizeof(int));
	return result;
}

static void af_packet_release(struct device *device)
{
	free(device->state);
}

static bool af_packet_link_up(struct device *device)
{
	const struct socket_list *sockets = &((struct af_packet *)device->state)->sockets;

	/* Going down leaves an error on each socket, which polls as ready until it is fetched. */
	for (unsigned i = 0; i < sockets->count; i++)
		getsockopt(sockets->fds[i], SOL_SOCKET, SO_ERROR, &(int){0},
			   &(socklen_t){sizeof(int)});
	return interface_link_up(device->config->name);
}

static uint64_t af_packet_missed(struct device *device)
{
	struct af_packet *af_packet = device->state;

	/* Reading clears the kernel's count. Later drivers read it first, and report it themselves.
	 */
	for (unsigned i = 0; i < af_packet->sockets.count; i++) {
		struct tpacket_stats stats = {0};

		getsockopt(af_packet->sockets.fds[i], SOL_PACKET, PACKET_STATISTICS, &stats,
			   &(socklen_t){sizeof(stats)});
		af_packet->missed += stats.tp_drops;
	}
	return af_packet->missed;
}

static int af_packet_queue_fd(const struct device *device, unsigned queue)
{
	const struct socket_list *sockets = &((struct af_packet *)device->state)->sockets;

	return sockets->count == device->port->queue_count ? sockets->fds[queue] : -1;
}

const struct device_kind af_packet_kind = {
	.prefix = "af_packet:",
	.devargs = (const char *const[]){"qdisc_bypass", NULL},
	.plan = af_packet_plan,
	.probe = af_packet_probe,
	.release = af_packet_release,
	.link_up = af_packet_link_up,
	.missed = af_packet_missed,
	.queue_fd = af_packet_queue_fd,
};
