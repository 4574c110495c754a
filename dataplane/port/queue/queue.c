#include "dataplane/port/queue/queue.h"

#include <rte_malloc.h>

#include "base/random.h"
#include "dataplane/port/queue/handoff.h"
#include "dataplane/port/queue/pools.h"
#include "dataplane/port/queue/transmit.h"
#include "dataplane/port/runtime/memory.h"

DEFINE_COUNTER_TABLE(queue_counter_table, "port", QUEUE_COUNTERS);

int queue_create(struct port *port, unsigned index, struct error *error)
{
	struct ports *ports = port->ports;
	int socket = memory_socket(ports, nic_file_shard_node(ports->file, index));
	size_t size = sizeof(struct queue) + ports->thread_count * sizeof(struct lane);
	struct queue *queue = port->queues[index] =
		rte_zmalloc_socket("queue", size, CACHE_LINE, socket);

	if (queue) {
		queue->port = port;
		queue->index = index;
		queue->has_ring = index < port->queue_count;
		queue->mailbox = ports->mail ? mail_system_mailbox(ports->mail, index) : NULL;
		if (pools_create(queue, socket))
			return 0;
	}
	return ports_fail(
		ports, NIC_KEY_MEMORY, error, -ENOMEM,
		"no room for port %s's packet buffers, %zu MiB for each shard; raise "
		"memory and run 'millrace nic prepare %s', or lower the port's descriptors",
		port->config->name, howmany(pools_bytes(port), MIB), ports->file->path);
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	rte_mempool_free(queue->pool);
	rte_mempool_free(queue->loan_pool);
	rte_free(queue);
}

static bool owns_flow(void *context, const struct net_flow *flow)
{
	const struct queue *queue = context;

	return steering_owner(&queue->port->steering, flow) == queue->index;
}

static void share_neighbor(void *context, const struct net_neighbor *neighbor)
{
	handoff_neighbor(context, neighbor);
}

static struct net_options stack_options(const struct queue *queue)
{
	const struct nic_port *config = queue->port->config;
	struct net_options options = net_default_options();

	options.address = config->address.ip;
	options.prefix_length = config->address.prefix_length;
	options.gateway = config->gateway;
	options.mtu = config->mtu;
	options.vlan = config->vlan;
	options.rto_floor_ms = config->rto_min_ms;
	options.announces = queue->index == 0;
	random_secure(options.secret, sizeof(options.secret));
	return options;
}

int queue_attach(struct queue *queue, const struct port_thread_resources *resources,
		 struct error *error)
{
	struct net_options options = stack_options(queue);
	struct net_environment environment = {
		.clock = resources->clock,
		.timers = resources->timers,
		.pool = resources->spans,
		.heap = resources->heap,
		.device = &queue->device,
	};

	if (queue->mailbox)
		environment.hooks = (struct net_hooks){owns_flow, share_neighbor, queue};
	queue->clock = resources->clock;
	queue->timers = resources->timers;
	handoff_init(queue);
	transmit_init(queue);

	int result = net_create(&options, &environment, &queue->stack, error);
	if (result < 0)
		return error_wrap(error, result, "port %s", queue->port->config->name);
	queue_follow_link(queue);
	return 0;
}

void queue_detach(struct queue *queue)
{
	if (queue->stack) {
		net_flush(queue->stack);
		net_destroy(queue->stack);
		queue->stack = NULL;
		transmit_flush(queue);
	}
	rte_pktmbuf_free_bulk(queue->burst, queue->burst_count);
	queue->burst_count = 0;
	timer_cancel(&queue->reclaim_timer);
	queue->timers = NULL;
}

bool queue_follow_link(struct queue *queue)
{
	unsigned flags = port_flags(queue->port);

	if (likely(flags == queue->known_flags))
		return false;
	/* A link that went and came back unseen may lead somewhere else now. */
	if (queue->known_flags & PORT_LINK_UP)
		net_set_link(queue->stack, false);
	if (flags & PORT_LINK_UP)
		net_set_link(queue->stack, true);
	queue->known_flags = flags;
	return true;
}
