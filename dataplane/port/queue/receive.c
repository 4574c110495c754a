#include "dataplane/port/queue/receive.h"

#include "dataplane/port/capture/recorder.h"
#include "dataplane/port/queue/handoff.h"

/* Enough for 64 KiB in the smallest buffers that a driver makes of ours. */
#define MAX_PARTS 96
#define PREFETCH_AHEAD 4

/* A checksum is unknown, bad, good, or absent because the packet never left the host's memory. */
static bool ip_checksum_bad(uint64_t flags)
{
	return (flags & RTE_MBUF_F_RX_IP_CKSUM_MASK) == RTE_MBUF_F_RX_IP_CKSUM_BAD;
}

static bool tcp_checksum_bad(uint64_t flags)
{
	return (flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_BAD;
}

void receive_deliver(struct queue *queue, const struct rte_mbuf *packet)
{
	struct slice parts[MAX_PARTS];
	/* The flag for "absent" has the bit for "good" in it. */
	struct net_input input = {
		.parts = parts,
		.ip_checksum_good = packet->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_GOOD,
		.l4_checksum_good = packet->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD,
	};

	for (const struct rte_mbuf *part = packet; part; part = part->next)
		parts[input.part_count++] =
			(struct slice){rte_pktmbuf_mtod(part, const uint8_t *), part->data_len};
	net_input(queue->stack, &input);
}

static bool admit(struct queue *queue, const struct rte_mbuf *packet)
{
	struct queue_counters *counters = &queue->counters;

	counters->received_chains += packet->nb_segs > 1;
	if (unlikely(ip_checksum_bad(packet->ol_flags)))
		counters->drop_bad_ip_checksum++;
	else if (unlikely(tcp_checksum_bad(packet->ol_flags)))
		counters->drop_bad_tcp_checksum++;
	else if (unlikely(packet->nb_segs > MAX_PARTS))
		counters->drop_long_chain++;
	else
		return true;
	return false;
}

static unsigned find_owner(const struct queue *queue, const struct rte_mbuf *packet)
{
	struct net_flow flow;

	if (!queue->mailbox || net_classify(rte_pktmbuf_mtod(packet, const uint8_t *),
					    packet->data_len, &flow) != NET_CLASS_FLOW)
		return queue->index;
	return steering_owner(&queue->port->steering, &flow);
}

static void take_packet(struct queue *queue, struct rte_mbuf *packet)
{
	capture_packet(queue->port, queue->index, packet, CAPTURE_INBOUND);
	if (admit(queue, packet)) {
		unsigned owner = find_owner(queue, packet);

		if (owner != queue->index) {
			handoff_steer(queue, owner, packet);
			return;
		}
		receive_deliver(queue, packet);
	}
	rte_pktmbuf_free(packet);
}

unsigned receive_fetch(struct queue *queue)
{
	if (queue->burst_count == 0 && queue_may_burst(queue))
		queue->burst_count = rte_eth_rx_burst(queue->port->id, queue->index, queue->burst,
						      queue->port->config->burst);
	return queue->burst_count;
}

static void prefetch_headers(const struct rte_mbuf *packet)
{
	rte_prefetch0(rte_pktmbuf_mtod(packet, const void *));
	rte_prefetch0(rte_pktmbuf_mtod_offset(packet, const void *, CACHE_LINE));
}

unsigned receive_burst(struct queue *queue)
{
	unsigned count = receive_fetch(queue);

	for (unsigned i = 0; i < MIN(count, PREFETCH_AHEAD); i++)
		prefetch_headers(queue->burst[i]);
	for (unsigned i = 0; i < count; i++) {
		if (i + PREFETCH_AHEAD < count)
			prefetch_headers(queue->burst[i + PREFETCH_AHEAD]);
		take_packet(queue, queue->burst[i]);
	}
	queue->burst_count = 0;
	queue->counters.received_packets += count;
	return count;
}
