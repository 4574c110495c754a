#include "dataplane/port/capture/state.h"

static bool is_wanted(const struct capture_options *options, const struct rte_mbuf *packet)
{
	uint32_t host = options->host;
	uint16_t port = options->tcp_port;
	struct net_flow flow;

	if (!host && !port)
		return true;
	return net_classify(rte_pktmbuf_mtod(packet, const uint8_t *), packet->data_len, &flow) ==
		       NET_CLASS_FLOW &&
	       (!host || flow.peer_address == host || flow.local_address == host) &&
	       (!port || flow.peer_port == port || flow.local_port == port);
}

void capture_record(struct capture *capture, const struct port *port, unsigned thread,
		    const struct rte_mbuf *packet, enum capture_direction direction)
{
	struct capture_source *source = &capture->sources[thread];
	struct capture_record *record = &source->making;
	uint32_t kept = MIN(packet->pkt_len, capture->options.snap_bytes);
	unsigned units = howmany(sizeof(record->packet) + kept, CAPTURE_UNIT);

	if ((capture->port >= 0 && capture->port != (int)port->index) ||
	    !is_wanted(&capture->options, packet))
		return;
	if (rte_ring_free_count(source->ring) < units) {
		atomic_fetch_add_explicit(&source->missed[port->index], 1, memory_order_relaxed);
		return;
	}
	record->packet = (struct pcapng_packet){
		.time_ns = capture_time_ns(),
		.size = packet->pkt_len,
		.kept = kept,
		.interface = port->index,
		.queue = thread,
		.direction = direction,
	};

	const void *bytes = rte_pktmbuf_read(packet, 0, kept, record->bytes);
	if (bytes != record->bytes)
		memcpy(record->bytes, bytes, kept);
	rte_ring_sp_enqueue_bulk_elem(source->ring, record, CAPTURE_UNIT, units, NULL);
}
