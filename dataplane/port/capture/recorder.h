/* The data path's side of a capture. */
#pragma once

#include "dataplane/port/capture/pcapng.h"
#include "dataplane/port/state.h"

void capture_record(struct capture *capture, const struct port *port, unsigned thread,
		    const struct rte_mbuf *packet, enum capture_direction direction);

/* Borrows the packet. With no capture running, it costs one load. */
static inline void capture_packet(const struct port *port, unsigned thread,
				  const struct rte_mbuf *packet, enum capture_direction direction)
{
	/* Acquires the release in ports_capture_start. */
	struct capture *capture = atomic_load_explicit(&port->ports->capture, memory_order_acquire);

	if (unlikely(capture))
		capture_record(capture, port, thread, packet, direction);
}

/* Ends any capture, waits for its file, and frees it. */
void capture_discard(struct ports *ports);
