#include "dataplane/port/queue/transmit.h"

#include "base/check.h"
#include "base/stages.h"
#include "dataplane/port/capture/recorder.h"
#include "dataplane/port/device/bond.h"
#include "dataplane/port/device/kind.h"
#include "dataplane/port/queue/handoff.h"
#include "dataplane/port/queue/pools.h"

/* Longer than any pause frame, and about when TCP would send the packets again anyway. */
#define STALL_LIMIT_NS (500 * NS_PER_MS)
#define RECLAIM_DELAY_NS (5 * NS_PER_MS)

static void drop_backlog(struct queue *queue, uint64_t *counter)
{
	*counter += queue->backlog_count;
	rte_pktmbuf_free_bulk(queue->backlog, queue->backlog_count);
	queue->backlog_count = 0;
	queue->stalled_since_ns = 0;
}

static unsigned call_driver(struct queue *queue)
{
	struct port *port = queue->port;
	struct device *device = &port->devices[0];

	queue->last_burst_ns = queue->clock->now_ns;
	if (!port->config->bond && device->kind->transmit)
		return device->kind->transmit(device, queue->index, queue->backlog,
					      queue->backlog_count);
	return rte_eth_tx_burst(port->id, queue->index, queue->backlog, queue->backlog_count);
}

/* Some drivers stop for good at a packet that they dislike, so waiting has a limit. */
static void note_progress(struct queue *queue, unsigned taken)
{
	uint64_t now_ns = queue->clock->now_ns;

	if (taken > 0 || queue->backlog_count == 0)
		queue->stalled_since_ns = 0;
	else if (queue->stalled_since_ns == 0)
		queue->stalled_since_ns = now_ns;
	else if (now_ns - queue->stalled_since_ns > STALL_LIMIT_NS)
		drop_backlog(queue, &queue->counters.drop_stalled);
}

static unsigned send_backlog(struct queue *queue)
{
	IN_STAGE(STAGE_PORT);
	if (unlikely(!queue_may_burst(queue))) {
		drop_backlog(queue, &queue->counters.drop_link_down);
		return 0;
	}

	unsigned taken = call_driver(queue);
	queue->counters.sent_packets += taken;
	queue->backlog_count -= taken;
	memmove(queue->backlog, queue->backlog + taken,
		queue->backlog_count * sizeof(*queue->backlog));
	note_progress(queue, taken);
	return taken;
}

/* Drivers free a packet only when they need its slot, which on an idle queue is never. */
static void reclaim(struct timer *timer)
{
	struct queue *queue = CONTAINER_OF(timer, struct queue, reclaim_timer);
	uint64_t idle_ns = queue->last_burst_ns + RECLAIM_DELAY_NS;

	if (queue->clock->now_ns < idle_ns) {
		timer_arm(queue->timers, timer, idle_ns);
		return;
	}
	if (!queue_may_burst(queue))
		return;
	/* mlx5 has no clean-up call, and reaps when it is asked about a descriptor. */
	port_for_each_device(device, queue->port)
		if (rte_eth_tx_done_cleanup(device->id, queue->index, 0) == -ENOTSUP)
			rte_eth_tx_descriptor_status(device->id, queue->index, 0);
}

/* There is room in the backlog. Preparing rewrites headers, so it is done once, here. */
static void enqueue(struct queue *queue, struct rte_mbuf *packet)
{
	if (unlikely(!queue_may_burst(queue))) {
		queue->counters.drop_link_down++;
	} else if (unlikely(rte_eth_tx_prepare(queue->port->id, queue->index, &packet, 1) != 1)) {
		queue->counters.drop_refused++;
	} else {
		if (packet->nb_segs > 1 && queue->timers && !timer_armed(&queue->reclaim_timer))
			timer_arm(queue->timers, &queue->reclaim_timer,
				  queue->clock->now_ns + RECLAIM_DELAY_NS);
		queue->backlog[queue->backlog_count++] = packet;
		return;
	}
	rte_pktmbuf_free(packet);
}

static bool has_room(struct queue *queue)
{
	if (!queue->has_ring)
		return handoff_can_relay(queue);
	/* A long turn lets the device start on each full burst. */
	if (queue->backlog_count > 0 && queue->backlog_count % queue->port->config->burst == 0)
		send_backlog(queue);
	/* Other threads' packets get the other half, so that neither side can shut the other out.
	 */
	return queue->backlog_count < (queue->first_guest ? QUEUE_BACKLOG / 2 : QUEUE_BACKLOG);
}

static bool set_aside_buffers(struct queue *queue, unsigned loan_count)
{
	if (!queue->building)
		queue->building = rte_pktmbuf_alloc(queue->pool);
	if (queue->loan_part_count < loan_count &&
	    rte_pktmbuf_alloc_bulk(queue->loan_pool, queue->loan_parts + queue->loan_part_count,
				   loan_count - queue->loan_part_count) == 0)
		queue->loan_part_count = loan_count;
	return queue->building && queue->loan_part_count >= loan_count;
}

static uint8_t *device_begin(struct net_device *device, unsigned loan_count)
{
	struct queue *queue = CONTAINER_OF(device, struct queue, device);

	ASSERT(loan_count <= OFFLOADS_MAX_LOANS);
	if (unlikely(!has_room(queue)))
		queue->counters.device_full++;
	else if (unlikely(!set_aside_buffers(queue, loan_count)))
		queue->counters.no_buffer++;
	else
		return rte_pktmbuf_mtod(queue->building, uint8_t *);
	queue->blocked = true;
	return NULL;
}

/* Runs on whichever thread frees the mbuf. */
static void return_loan(void *data UNUSED, void *buffer)
{
	buffer_return(buffer);
}

static struct rte_mbuf *wrap_loan(struct queue *queue, const struct loan *loan)
{
	struct rte_mbuf *part = queue->loan_parts[--queue->loan_part_count];
	struct loan_part *private = rte_mbuf_to_priv(part);
	struct buffer *buffer = loan->buffer;

	buffer_retain(buffer);
	private->shared = (struct rte_mbuf_ext_shared_info){return_loan, buffer, 1};
	rte_pktmbuf_attach_extbuf(part, (void *)loan->data,
				  buffer->io_address + (loan->data - buffer->data), loan->size,
				  &private->shared);
	part->data_len = part->pkt_len = loan->size;
	return part;
}

static void request_offloads(struct rte_mbuf *packet, const struct net_output *output)
{
	uint64_t flags = (output->fill_ip_checksum ? RTE_MBUF_F_TX_IP_CKSUM : 0) |
			 (output->fill_tcp_checksum ? RTE_MBUF_F_TX_TCP_CKSUM : 0) |
			 (output->tso_mss ? RTE_MBUF_F_TX_TCP_SEG : 0);

	if (!flags)
		return;
	packet->ol_flags = flags | RTE_MBUF_F_TX_IPV4;
	packet->tx_offload = rte_mbuf_tx_offload(output->l2_size, output->l3_size, output->l4_size,
						 output->tso_mss, 0, 0, 0);
}

static void device_send(struct net_device *device, const struct net_output *output)
{
	struct queue *queue = CONTAINER_OF(device, struct queue, device);
	struct rte_mbuf *packet = queue->building, *last = packet;

	ASSERT(output->inline_size <= device->limits.inline_bytes &&
	       output->loan_count <= queue->loan_part_count);
	queue->building = NULL;
	packet->data_len = packet->pkt_len = output->inline_size;
	packet->nb_segs = 1 + output->loan_count;
	for (unsigned i = 0; i < output->loan_count; i++) {
		last = last->next = wrap_loan(queue, &output->loans[i]);
		packet->pkt_len += last->data_len;
	}
	request_offloads(packet, output);
	queue->counters.sent_loans += output->loan_count;
	queue->counters.sent_tso += output->tso_mss != 0;
	capture_packet(queue->port, queue->index, packet, CAPTURE_OUTBOUND);
	if (queue->has_ring)
		enqueue(queue, packet);
	else
		handoff_relay(queue, packet);
}

void transmit_init(struct queue *queue)
{
	static const struct net_device_ops ops = {.begin = device_begin, .send = device_send};

	queue->device = (struct net_device){&ops, queue->port->mac, queue->port->offloads.limits};
	queue->reclaim_timer.fire = reclaim;
}

static bool lacp_is_due(const struct queue *queue)
{
	return queue->port->config->bond && queue->index == 0 &&
	       queue->clock->now_ns - queue->last_burst_ns >= BOND_BURST_INTERVAL_NS;
}

unsigned transmit_flush(struct queue *queue)
{
	while (queue->first_guest && queue->backlog_count < QUEUE_BACKLOG)
		enqueue(queue, handoff_take_guest(queue));
	return queue->backlog_count > 0 || lacp_is_due(queue) ? send_backlog(queue) : 0;
}

void transmit_discard(struct queue *queue)
{
	while (queue->first_guest)
		rte_pktmbuf_free(handoff_take_guest(queue));
	drop_backlog(queue, &queue->counters.drop_link_down);
}
