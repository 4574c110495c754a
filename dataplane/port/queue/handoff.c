#include "dataplane/port/queue/handoff.h"

#include "dataplane/port/queue/pools.h"
#include "dataplane/port/queue/receive.h"

void handoff_init(struct queue *queue)
{
	struct port *port = queue->port;
	unsigned limit = pools_lane_limit(port);

	for (unsigned i = 0; i < port->ports->thread_count; i++) {
		queue->lanes[i].to = port->queues[i];
		queue->lanes[i].limit = limit;
	}
	queue->relay_lane.to = port->queues[steering_queue(&port->steering, queue->index)];
	queue->relay_lane.limit = limit;
}

static bool lane_has_room(struct lane *lane)
{
	/* Only a count is shared here. The mailbox orders the packets' contents. */
	if (lane->sent - lane->known_taken >= lane->limit)
		lane->known_taken = atomic_load_explicit(&lane->taken, memory_order_relaxed);
	return lane->sent - lane->known_taken < lane->limit;
}

static void lane_send(struct queue *queue, struct lane *lane, struct rte_mbuf *packet,
		      void (*handle)(struct message *message))
{
	struct parcel *parcel = rte_mbuf_to_priv(packet);

	*parcel = (struct parcel){{.handle = handle}, lane, lane->to, packet};
	lane->sent++;
	mailbox_send(queue->mailbox, lane->to->index, &parcel->message);
}

static struct parcel *lane_take(struct message *message)
{
	struct parcel *parcel = CONTAINER_OF(message, struct parcel, message);
	atomic_uint *taken = &parcel->lane->taken;

	atomic_store_explicit(taken, atomic_load_explicit(taken, memory_order_relaxed) + 1,
			      memory_order_relaxed);
	return parcel;
}

/* Mail is also drained at the end, when the stacks have gone. */
static void on_steered(struct message *message)
{
	struct parcel *parcel = lane_take(message);

	if (parcel->to->stack)
		receive_deliver(parcel->to, parcel->packet);
	rte_pktmbuf_free(parcel->packet);
}

void handoff_steer(struct queue *queue, unsigned thread, struct rte_mbuf *packet)
{
	if (lane_has_room(&queue->lanes[thread])) {
		queue->counters.steered_packets++;
		lane_send(queue, &queue->lanes[thread], packet, on_steered);
	} else {
		queue->counters.drop_steering_full++;
		rte_pktmbuf_free(packet);
	}
}

static void on_neighbor(struct message *message)
{
	struct parcel *parcel = lane_take(message);

	if (parcel->to->stack)
		net_learn(parcel->to->stack,
			  rte_pktmbuf_mtod(parcel->packet, struct net_neighbor *));
	rte_pktmbuf_free(parcel->packet);
}

void handoff_neighbor(struct queue *queue, const struct net_neighbor *neighbor)
{
	for (unsigned i = 0; i < queue->port->ports->thread_count; i++) {
		if (i == queue->index)
			continue;

		struct rte_mbuf *note =
			lane_has_room(&queue->lanes[i]) ? rte_pktmbuf_alloc(queue->pool) : NULL;
		if (!note) {
			queue->counters.drop_neighbor_update++;
			continue;
		}
		*rte_pktmbuf_mtod(note, struct net_neighbor *) = *neighbor;
		lane_send(queue, &queue->lanes[i], note, on_neighbor);
	}
}

static void on_relayed(struct message *message)
{
	struct queue *queue = CONTAINER_OF(message, struct parcel, message)->to;

	message->next = NULL;
	if (queue->first_guest)
		queue->last_guest->next = message;
	else
		queue->first_guest = message;
	queue->last_guest = message;
}

bool handoff_can_relay(struct queue *queue)
{
	return lane_has_room(&queue->relay_lane);
}

void handoff_relay(struct queue *queue, struct rte_mbuf *packet)
{
	queue->counters.relayed_packets++;
	lane_send(queue, &queue->relay_lane, packet, on_relayed);
}

struct rte_mbuf *handoff_take_guest(struct queue *queue)
{
	struct message *message = queue->first_guest;

	if (!message)
		return NULL;
	queue->first_guest = message->next;
	return lane_take(message)->packet;
}
