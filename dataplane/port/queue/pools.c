#include "dataplane/port/queue/pools.h"

#include <unistd.h>

#define CACHE_SIZE 64
/* A cache is emptied only when it holds half as much again. */
#define CACHED_PER_THREAD (CACHE_SIZE * 3 / 2)
#define PARCEL_BYTES RTE_ALIGN(sizeof(struct parcel), RTE_MBUF_PRIV_ALIGN)
#define LOAN_PART_BYTES RTE_ALIGN(sizeof(struct loan_part), RTE_MBUF_PRIV_ALIGN)
/* What a pool adds to each object, at most: its header, and padding across memory channels. */
#define OBJECT_OVERHEAD (8 * RTE_CACHE_LINE_SIZE)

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
	unsigned lanes = threads > 1 ? threads : 0;

	/* Another thread frees what it is handed into a cache of its own. */
	return port->held_buffers + QUEUE_BACKLOG + 2 * port->config->burst +
	       lanes * pools_lane_limit(port) + (threads + 1) * CACHED_PER_THREAD;
}

/* A NIC may keep a ringful until its slots are used again. Running dry only makes the stack wait.
 */
static unsigned loan_count(const struct port *port)
{
	return port->tx_descriptors * port->config->device_count + 4 * QUEUE_BACKLOG +
	       (port->ports->thread_count + 1) * CACHED_PER_THREAD;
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

/* af_xdp registers the pool with the kernel as one array of objects, none across two pages. */
static struct rte_mempool *create_page_pool(const char *name, unsigned count, int socket)
{
	unsigned size = getpagesize() - RTE_MEMPOOL_ALIGN;
	struct rte_pktmbuf_pool_private layout = {
		.mbuf_data_room_size = size - sizeof(struct rte_mbuf) - PARCEL_BYTES,
		.mbuf_priv_size = PARCEL_BYTES,
	};

	return rte_mempool_create(name, count, size, CACHE_SIZE, sizeof(layout),
				  rte_pktmbuf_pool_init, &layout, rte_pktmbuf_init, NULL, socket,
				  RTE_MEMPOOL_F_NO_SPREAD);
}

bool pools_create(struct queue *queue, int socket)
{
	const struct port *port = queue->port;
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "packets%u_%u", port->index % NIC_MAX_PORTS,
		 queue->index % NIC_MAX_SHARDS);
	if (port->page_buffers)
		queue->pool = create_page_pool(name, packet_count(port), socket);
	else
		queue->pool =
			rte_pktmbuf_pool_create(name, packet_count(port), CACHE_SIZE, PARCEL_BYTES,
						RTE_PKTMBUF_HEADROOM + port->buffer_bytes, socket);
	snprintf(name, sizeof(name), "loans%u_%u", port->index % NIC_MAX_PORTS,
		 queue->index % NIC_MAX_SHARDS);
	queue->loan_pool = rte_pktmbuf_pool_create(name, loan_count(port), CACHE_SIZE,
						   LOAN_PART_BYTES, 0, socket);
	return queue->pool && queue->loan_pool;
}
