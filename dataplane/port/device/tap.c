#include "dataplane/port/device/tap.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/check.h"
#include "dataplane/port/device/interface.h"
#include "dataplane/port/device/kind.h"

/* On starting, the driver copies two descriptors a queue into an array of this size, unchecked. */
#define MAX_QUEUES MIN(RTE_MP_MAX_FD_NUM / 2, 16)
#define DEFAULT_KERNEL_QUEUE 4096
/* The driver reads one frame at a time, whatever the size of its ring. */
#define DRIVER_RING 32

struct tap {
	int claim_fd;
	int fds[MAX_QUEUES];
};

void tap_hold_signals(sigset_t *held)
{
	sigemptyset(held);
	for (int number = SIGRTMIN + 1; number < SIGRTMAX; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
		    signal(number, SIG_IGN) != SIG_ERR)
			sigaddset(held, number);
	}
}

void tap_release_signals(const sigset_t *held)
{
	for (int number = SIGRTMIN + 1; number < SIGRTMAX; number++)
		if (sigismember(held, number))
			signal(number, SIG_DFL);
}

/* Does what the driver is about to do, since the driver does not say why it failed. */
static int try_attaching(const char *name)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_MULTI_QUEUE};
	int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	/* The kernel is slow to delete an interface, so a new one is not made for the trial. */
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%.*s", IFNAMSIZ - 1, name);

	int result = if_nametoindex(name) && ioctl(fd, TUNSETIFF, &request) < 0 ? -errno : 0;
	close(fd);
	/* Setting loopback's MTU to what it is changes nothing, and needs the same privilege. */
	return result < 0 ? result : interface_set_mtu("lo", interface_mtu("lo"));
}

static const char *attach_mend(int code)
{
	switch (code) {
	case EINVAL:
	case EBUSY:
		return "it exists and is not a multi_queue tap, so delete it or name another";
	case EPERM:
	case EACCES:
		return "run as root, or with CAP_NET_ADMIN and access to /dev/net/tun";
	default:
		return "run 'modprobe tun', or give the container /dev/net/tun";
	}
}

static int tap_plan(struct device *device, struct error *error)
{
	struct port *port = device->port;
	const char *name = device->config->name;
	int result = try_attaching(name);

	if (result < 0)
		return port_fail(port, NIC_KEY_DEVICE, error, result, "cannot open tap %s: %s; %s",
				 name, strerror(-result), attach_mend(-result));
	result = interface_claim(device, error);
	if (result < 0)
		return result;

	struct tap *tap = device->state = must_allocate(1, sizeof(*tap));
	tap->claim_fd = result;
	/* The driver gives its own address to the kernel's end, and a bridge needs two. */
	port->mac = device_stable_mac(port);
	port->driver_mtu = RTE_ETHER_MTU;
	port->rx_descriptors = DRIVER_RING;
	port->held_buffers += DRIVER_RING;
	port->interrupts = !port->config->bond; /* which is how the driver shows its descriptors */
	return device_limit_queues(device, MAX_QUEUES, error);
}

static int tap_probe(struct device *device, struct error *error)
{
	struct mac_address host = device_stable_mac(device->port);
	char arguments[160];

	host.bytes[1] += 1 + (device - device->port->devices);
	snprintf(arguments, sizeof(arguments), "iface=%s,mac=" RTE_ETHER_ADDR_PRT_FMT,
		 device->config->name, MAC_ARGS(host));
	return device_probe_virtual(device, "net_tap", arguments, error);
}

static int set_up_kernel_end(const struct nic_port *config, const char *name)
{
	int result = interface_set_mtu(name, config->mtu);

	if (result == 0)
		result = interface_set_queue_length(name,
						    config->rx_descriptors ?: DEFAULT_KERNEL_QUEUE);
	if (result == 0 && config->host_address.ip)
		result = interface_set_address(name, config->host_address);
	return result;
}

static int tap_started(struct device *device, struct error *error)
{
	struct port *port = device->port;
	struct tap *tap = device->state;
	int result = set_up_kernel_end(port->config, device->config->name);

	if (result < 0)
		return port_fail(
			port, NIC_KEY_DEVICE, error, result,
			"cannot set up the kernel's end of %s: %s; check mtu and host_address",
			device->config->name, strerror(-result));
	for (unsigned queue = 0; queue < port->queue_count; queue++)
		tap->fds[queue] =
			port->interrupts ? rte_eth_dev_rx_intr_ctl_q_get_fd(device->id, queue) : -1;
	return 0;
}

static void tap_release(struct device *device)
{
	struct tap *tap = device->state;

	if (tap)
		close(tap->claim_fd);
	free(tap);
}

static bool tap_link_up(struct device *device)
{
	return interface_link_up(device->config->name);
}

static uint64_t tap_missed(struct device *device)
{
	return interface_send_drops(device->config->name);
}

static int tap_queue_fd(const struct device *device, unsigned queue)
{
	const struct tap *tap = device->state;

	return tap->fds[queue];
}

/* Writes a frame as the driver would, had it no limit on its size. */
static bool write_large_frame(struct device *device, uint16_t queue, struct rte_mbuf *packet)
{
	struct tun_pi header = {0};
	struct iovec parts[OFFLOADS_MAX_LOANS + 2] = {{&header, sizeof(header)}};
	int count = 1;

	for (struct rte_mbuf *part = packet; part; part = part->next)
		parts[count++] = (struct iovec){rte_pktmbuf_mtod(part, void *), part->data_len};
	if (writev(tap_queue_fd(device, queue), parts, count) < 0)
		return false;
	atomic_fetch_add_explicit(&device->port->bypassed_packets, 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&device->port->bypassed_bytes, packet->pkt_len,
				  memory_order_relaxed);
	rte_pktmbuf_free(packet);
	return true;
}

static uint16_t tap_transmit(struct device *device, uint16_t queue, struct rte_mbuf **packets,
			     uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		bool sent = packets[i]->pkt_len <= RTE_ETHER_MAX_VLAN_FRAME_LEN
				    ? rte_eth_tx_burst(device->id, queue, &packets[i], 1)
				    : write_large_frame(device, queue, packets[i]);

		if (!sent)
			return i;
	}
	return count;
}

const struct device_kind tap_kind = {
	.prefix = "tap:",
	.unfiltered = true,
	.devargs = (const char *const[]){"persist", NULL},
	.plan = tap_plan,
	.probe = tap_probe,
	.started = tap_started,
	.release = tap_release,
	.stays_in_bond = true, /* DPDK 24.11 would free its receive queues, and then read them */
	.link_up = tap_link_up,
	.missed = tap_missed,
	.queue_fd = tap_queue_fd,
	.transmit = tap_transmit,
};
