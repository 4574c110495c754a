#include "dataplane/port/queue/pools.h"

#include <unistd.h>

#include "dataplane/port/device/kind.h"

#define CACHE_SIZE 64
/* A cache is emptied only when it holds half as much again. */
#define CACHED_PER_THREAD (CACHE_SIZE * 3 / 2)
#define PARCEL_BYTES RTE_ALIGN(sizeof(struct parcel), RTE_MBUF_PRIV_ALIGN)
#define LOAN_PART_BYTES RTE_ALIGN(sizeof(struct loan_part), RTE_MBUF_PRIV_ALIGN)
/* What a pool adds to each object, at most: its header, and padding across memory channels. */
#define OBJECT_OVERHEAD (8 * RTE_CACHE_LINE_SIZE)

/* virtio puts a chain of up to seven mbufs in one slot, by way of an indirect descriptor. */
#define LOANS_PER_NIC_SLOT 6

#define MAX_LANE_PACKETS 2048
#define MIN_LANE_PACKETS 32

unsigned pools_lane_limit(const struct port *port)
{
	const struct ports *ports = port->ports;
	/* Half of the quarter of the memory that is the ports'. */
	size_t bytes = ports->file->memory_bytes / ports->thread_count / ports->count / 8;
	size_t packets = MIN(bytes / port->buffer_bytes, MAX_LANE_PACKETS);

	return MAX(packets / MAX(ports->thread_count - 1, 1), MIN_LANE_PACKETS);
}

static unsigned packet_count(const struct port *port)
{
	unsigned threads = port->ports->thread_count;
	/* One to each other thread, and one for sending, if it may turn out to have no queue. */
	unsigned lanes = threads - 1 + (port->queue_count < threads || !port->devices[0].probed);

	/* Another thread frees what it is handed into a cache of its own. */
	return port->held_buffers + QUEUE_BACKLOG + 2 * port->config->burst +
	       lanes * pools_lane_limit(port) + (threads + 1) * CACHED_PER_THREAD;
}

/*
 * A NIC may free nothing until its ring is nearly full, so a pool that ran dry before then would
 * stay dry. Memory is set aside before the driver is known, so every NIC is taken for the worst.
 */
static unsigned loan_count(const struct port *port)
{
	unsigned held = 0;

	for (unsigned i = 0; i < port->config->device_count; i++)
		held += port->tx_descriptors *
			(port->devices[i].kind->physical ? LOANS_PER_NIC_SLOT : 1);
	return held + 4 * QUEUE_BACKLOG + (port->ports->thread_count + 1) * CACHED_PER_THREAD;
}

size_t pools_bytes(const struct port *port)
{
	size_t page = getpagesize();
	size_t packet = sizeof(struct rte_mbuf) + PARCEL_BYTES + RTE_PKTMBUF_HEADROOM +
			port->buffer_bytes + OBJECT_OVERHEAD;

	/* Without hugepages, DPDK starts each large object on a new page. */
	if (!port->ports->page_bytes || port->page_buffers)
		packet = ALIGN_UP(packet, page);
	return packet_count(port) * packet +
	       loan_count(port) * (sizeof(struct rte_mbuf) + LOAN_PART_BYTES + OBJECT_OVERHEAD);
}

static struct rte_mempool *create_pool(const struct queue *queue, const char *prefix,
				       unsigned count, struct rte_pktmbuf_pool_private layout,
				       unsigned flags, int socket)
{
	unsigned size =
		sizeof(struct rte_mbuf) + layout.mbuf_priv_size + layout.mbuf_data_room_size;
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "%s%u", prefix,
		 queue->port->index * NIC_MAX_SHARDS + queue->index);
	return rte_mempool_create(name, count, size, CACHE_SIZE, sizeof(layout),
				  rte_pktmbuf_pool_init, &layout, rte_pktmbuf_init, NULL, socket,
				  flags);
}

bool pools_create(struct queue *queue, int socket)
{
	const struct port *port = queue->port;
	struct rte_pktmbuf_pool_private loans = {.mbuf_priv_size = LOAN_PART_BYTES};
	struct rte_pktmbuf_pool_private packets = {
		.mbuf_data_room_size = RTE_PKTMBUF_HEADROOM + port->buffer_bytes,
		.mbuf_priv_size = PARCEL_BYTES,
	};
	unsigned flags = 0;

	if (port->page_buffers) {
		/* af_xdp registers the pool with the kernel as an array of pages, an object each.
		 */
		packets.mbuf_data_room_size =
			getpagesize() - RTE_MEMPOOL_ALIGN - sizeof(struct rte_mbuf) - PARCEL_BYTES;
		flags = RTE_MEMPOOL_F_NO_SPREAD;
	} else if (!nic_file_has_device(port->ports->file, NIC_DEVICE_PCI)) {
		flags = RTE_MEMPOOL_F_NO_IOVA_CONTIG; /* objects may cross pages, so none is wasted
						       */
	}
	queue->pool = create_pool(queue, "packets", packet_count(port), packets, flags, socket);
	queue->loan_pool = create_pool(queue, "loans", loan_count(port), loans, 0, socket);
	return queue->pool && queue->loan_pool;
}
