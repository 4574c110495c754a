#include "tests/unit/dataplane/port/fake_nic.h"

#include "base/check.h"
#include "dataplane/port/queue/queue.h"
#include "tests/unit/dataplane/port/toeplitz.h"

#define MAX_LOANS 3
#define ARP_OPERATION 20
#define ARP_SENDER 28
#define ARP_TARGET 38

struct fake_nic fake_nics[NIC_MAX_PORTS];

static void ring_push(struct fake_ring *ring, struct rte_mbuf *packet)
{
	ASSERT(ring->end - ring->first < FAKE_NIC_RING);
	ring->packets[ring->end++ % FAKE_NIC_RING] = packet;
}

static struct rte_mbuf *ring_pop(struct fake_ring *ring)
{
	return ring->packets[ring->first++ % FAKE_NIC_RING];
}

static unsigned choose_queue(struct fake_nic *nic, size_t size)
{
	struct rte_eth_rss_reta_entry64 table[2] = {{.mask = UINT64_MAX}, {.mask = UINT64_MAX}};
	uint8_t key[40];
	struct rte_eth_rss_conf rss = {.rss_key = key, .rss_key_len = sizeof(key)};
	struct net_flow flow;

	if (nic->port->queue_count == 1 || net_classify(nic->frame, size, &flow) != NET_CLASS_FLOW)
		return 0;
	ASSERT(rte_eth_dev_rss_hash_conf_get(nic->port->id, &rss) == 0);
	ASSERT(rte_eth_dev_rss_reta_query(nic->port->id, table, 128) == 0);

	unsigned entry = toeplitz(key, &flow) % 128;
	return (table[entry / 64].reta[entry % 64] + nic->queue_error) % nic->port->queue_count;
}

static uint8_t *wire_begin(struct net_device *wire, unsigned loan_count UNUSED)
{
	return CONTAINER_OF(wire, struct fake_nic, wire)->frame;
}

static void wire_send(struct net_device *wire, const struct net_output *output)
{
	struct fake_nic *nic = CONTAINER_OF(wire, struct fake_nic, wire);
	unsigned queue = choose_queue(nic, output->inline_size);
	struct rte_mbuf *packet = NULL;

	for (size_t at = 0, size; at < output->inline_size; at += size) {
		struct rte_mbuf *part = rte_pktmbuf_alloc(nic->port->queues[queue]->pool);

		ASSERT(part);
		size = MIN(output->inline_size - at, nic->part_bytes ?: UINT16_MAX);
		memcpy(rte_pktmbuf_append(part, size), nic->frame + at, size);
		if (packet)
			rte_pktmbuf_chain(packet, part);
		else
			packet = part;
	}
	ASSERT(packet);
	packet->ol_flags = nic->receive_flags;
	ring_push(&nic->received[queue], packet);
}

static uint16_t on_receive(uint16_t id UNUSED, uint16_t queue, struct rte_mbuf **packets,
			   uint16_t count, uint16_t most, void *argument)
{
	struct fake_ring *ring = &((struct fake_nic *)argument)->received[queue];

	while (count < most && ring->first != ring->end)
		packets[count++] = ring_pop(ring);
	return count;
}

static uint16_t fake_transmit(struct device *device, uint16_t queue UNUSED,
			      struct rte_mbuf **packets, uint16_t count)
{
	struct fake_nic *nic = device->state;

	count = MIN(count, nic->takes);
	for (unsigned i = 0; i < count; i++) {
		ASSERT(packets[i]->nb_segs <= 1 + MAX_LOANS);
		ring_push(&nic->sent, packets[i]);
	}
	return count;
}

static bool is_arp_request(const uint8_t *frame)
{
	return load_be16(frame + 12) == RTE_ETHER_TYPE_ARP &&
	       load_be16(frame + ARP_OPERATION) == 1 &&
	       load_be32(frame + ARP_SENDER) != load_be32(frame + ARP_TARGET);
}

void fake_nic_deliver(struct fake_nic *nic)
{
	while (nic->delivered != nic->sent.end) {
		struct rte_mbuf *packet = nic->sent.packets[nic->delivered++ % FAKE_NIC_RING];
		uint8_t copy[sizeof(nic->frame)];
		struct slice frame = {rte_pktmbuf_read(packet, 0, packet->pkt_len, copy),
				      packet->pkt_len};

		nic->arp_requests += is_arp_request(frame.data);
		net_input(nic->peer, &(struct net_input){.parts = &frame, .part_count = 1});
	}
	if (!nic->holds_sent)
		fake_nic_free_sent(nic);
}

void fake_nic_free_sent(struct fake_nic *nic)
{
	while (nic->sent.first != nic->delivered)
		rte_pktmbuf_free(ring_pop(&nic->sent));
}

void fake_nic_behave(struct fake_nic *nic)
{
	nic->queue_error = nic->part_bytes = nic->receive_flags = 0;
	nic->takes = UINT_MAX;
	nic->holds_sent = false;
}

static int fake_probe(struct device *device, struct error *error)
{
	static const struct net_device_ops wire_ops = {wire_begin, wire_send};
	struct fake_nic *nic = device->state = &fake_nics[device->port->index];

	nic->port = device->port;
	nic->wire = (struct net_device){
		&wire_ops, {{2, 0, 0, 0, 0, 1}}, {.inline_bytes = sizeof(nic->frame)}};
	fake_nic_behave(nic);
	return device_probe_virtual(device, "net_null", "no-rx=1", error);
}

static int fake_started(struct device *device, struct error *error UNUSED)
{
	struct port *port = device->port;

	port->offloads.limits.loans_per_packet = port->offloads.limits.loans_per_frame = MAX_LOANS;
	port->offloads.limits.loan_bytes = 1000;
	for (unsigned queue = 0; queue < port->queue_count; queue++)
		ASSERT(rte_eth_add_rx_callback(device->id, queue, on_receive, device->state));
	return 0;
}

static void fake_release(struct device *device)
{
	struct fake_nic *nic = device->state;

	if (!nic)
		return;
	nic->delivered = nic->sent.end;
	fake_nic_free_sent(nic);
}

static bool fake_link_up(struct device *device)
{
	return !((struct fake_nic *)device->state)->link_down;
}

void fake_nic_install(void)
{
	static const struct device_kind kind = {
		.prefix = "fake:",
		.physical = true,
		.probe = fake_probe,
		.started = fake_started,
		.release = fake_release,
		.link_up = fake_link_up,
		.transmit = fake_transmit,
	};

	device_kinds[NIC_DEVICE_MEMIF] = &kind;
}
