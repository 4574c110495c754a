/* The process's side of port.h. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/check.h"
#include "base/mailbox.h"
#include "dataplane/port/capture/recorder.h"
#include "dataplane/port/device/kind.h"
#include "dataplane/port/runtime/keeper.h"

DEFINE_COUNTER_TABLE(port_device_counter_table, "device", PORT_DEVICE_COUNTERS);

static void *allocate_lines(size_t size)
{
	size = ALIGN_UP(size, RTE_CACHE_LINE_SIZE);

	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, size);
	ASSERT(memory);
	return memset(memory, 0, size);
}

static struct ports *ports_create(const struct nic_file *file, unsigned thread_count)
{
	struct ports *ports = allocate_lines(sizeof(*ports));

	ports->file = file;
	ports->thread_count = thread_count;
	ports->count = file->port_count;
	ports_for_each(port, ports) {
		port->ports = ports;
		port->index = port - ports->ports;
		port->config = &file->ports[port->index];
	}
	ports->readers = allocate_lines(rte_rcu_qsbr_get_memsize(thread_count));
	rte_rcu_qsbr_init(ports->readers, thread_count);
	pthread_mutex_init(&ports->lock, NULL);
	pthread_cond_init(&ports->stage_changed, NULL);
	return ports;
}

static int open_wakers(struct ports *ports, struct error *error)
{
	bool failed = (ports->keeper_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0;

	for (unsigned i = 0; i < ports->thread_count; i++)
		failed |= (ports->notice_fds[i] = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0;
	if (failed)
		return error_set(error, -EMFILE, "cannot make an eventfd; raise ulimit -n");
	return ports->thread_count > 1
		       ? mail_system_create(&ports->mail, ports->thread_count, error)
		       : 0;
}

int ports_open(struct ports **opened, const struct nic_file *file, unsigned thread_count,
	       struct error *error)
{
	static atomic_bool has_opened;
	/* Each thread takes one of DPDK's core numbers, and so does the keeper. */
	unsigned most = MIN(NIC_MAX_SHARDS, RTE_MAX_LCORE - 1);

	if (thread_count < 1 || thread_count > most)
		return error_set(error, -EINVAL,
				 "ports serve 1 to %u threads, not %u; list fewer cores", most,
				 thread_count);
	if (atomic_exchange(&has_opened, true))
		return error_set(error, -EALREADY, "a process can open its ports only once");

	struct ports *ports = ports_create(file, thread_count);
	int result = open_wakers(ports, error);
	if (result == 0)
		result = keeper_start(ports, error);
	if (result < 0)
		ports_close(ports);
	else
		*opened = ports;
	return result;
}

void ports_close(struct ports *ports)
{
	capture_discard(ports);
	keeper_finish(ports);
	if (ports->mail)
		mail_system_destroy(ports->mail);
	for (unsigned i = 0; i < ports->thread_count; i++)
		close(ports->notice_fds[i]);
	close(ports->keeper_fd);
	pthread_cond_destroy(&ports->stage_changed);
	pthread_mutex_destroy(&ports->lock);
	free(ports->readers);
	free(ports);
}

unsigned ports_count(const struct ports *ports)
{
	return ports->count;
}

int ports_route(const struct ports *ports, const struct endpoint *peer)
{
	const struct nic_port *configs = ports->file->ports;
	int chosen = -1, best = -1;

	/* Loopback is the kernel's, whatever gateway a port has. */
	if (!endpoint_is_ipv4(peer) || endpoint_ipv4(peer) >> 24 == IN_LOOPBACKNET)
		return -1;
	for (unsigned i = 0; i < ports->count; i++) {
		bool near = nic_address_covers(configs[i].address, endpoint_ipv4(peer));
		int rank = near			? 1 + (int)configs[i].address.prefix_length
			   : configs[i].gateway ? 0
						: -1;

		if (rank > best) {
			best = rank;
			chosen = (int)i;
		}
	}
	return chosen;
}

bool ports_link_up(const struct ports *ports, unsigned port)
{
	ASSERT(port < ports->count);
	return port_flags(&ports->ports[port]) & PORT_LINK_UP;
}

/* With the lock. */
static void read_device(struct port *port, struct port_status *status)
{
	struct rte_eth_stats stats;

	if (!(port_flags(port) & PORT_USABLE) || rte_eth_stats_get(port->id, &stats) != 0)
		return;
	if (port->devices[0].kind->physical)
		status->numa_node = rte_eth_dev_socket_id(port->devices[0].id);
	status->counters = (struct port_device_counters){
		.rx_packets = stats.ipackets,
		.tx_packets = stats.opackets + atomic_load(&port->bypassed_packets),
		.rx_bytes = stats.ibytes,
		.tx_bytes = stats.obytes + atomic_load(&port->bypassed_bytes),
		.rx_missed = stats.imissed,
		.rx_no_buffer = stats.rx_nombuf,
		.rx_errors = stats.ierrors,
		.tx_errors = stats.oerrors,
	};
	port_for_each_device(device, port)
		if (device->kind->missed)
			status->counters.rx_missed += device->kind->missed(device);
}

void ports_status(struct ports *ports, unsigned index, struct port_status *status)
{
	struct port *port = &ports->ports[index];

	*status = (struct port_status){
		.link_up = ports_link_up(ports, index),
		.name = port->config->name,
		.device = port->device_text,
		.driver = port->driver,
		.offloads = port->offloads_text,
		.address = endpoint_from_ipv4(port->config->address.ip, 0),
		.prefix_length = port->config->address.prefix_length,
		.mtu = port->config->mtu,
		.vlan = port->config->vlan,
		.queues = port->queue_count,
		.numa_node = -1,
		.speed_mbps = atomic_load_explicit(&port->speed_mbps, memory_order_relaxed),
	};
	pthread_mutex_lock(&ports->lock);
	snprintf(status->mac, sizeof(status->mac), "%02x:%02x:%02x:%02x:%02x:%02x",
		 MAC_ARGS(port->mac));
	read_device(port, status);
	pthread_mutex_unlock(&ports->lock);
}
