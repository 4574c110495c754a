/*
 * A NIC with a wire to one other stack. It is DPDK's null device, so its key and table are set and
 * read through ethdev; it hashes with those, insists on a key of its own, and is as awkward as
 * asked.
 */
#pragma once

#include "dataplane/port/device/kind.h"

#define FAKE_NIC_QUEUES 4
#define FAKE_NIC_RING 4096

struct fake_ring {
	struct rte_mbuf *packets[FAKE_NIC_RING];
	unsigned first, end;
};

struct fake_nic {
	/* For a test to set. */
	uint64_t receive_flags;
	unsigned queue_error; /* added to the queue that the hash chooses */
	unsigned takes;	      /* the most packets that a transmit burst takes */
	unsigned part_bytes;  /* it scatters a received frame into parts of this size, unless 0 */
	bool holds_sent;      /* it frees no packet until fake_nic_free_sent */
	atomic_bool link_down;

	unsigned arp_requests; /* that it has sent, announcements apart */
	unsigned delivered;    /* of `sent`, up to here */

	struct net_device wire; /* the other stack's device */
	struct net_stack *peer;
	struct port *port;
	struct fake_ring received[FAKE_NIC_QUEUES], sent;
	uint8_t frame[2048];
};

/* By port. */
extern struct fake_nic fake_nics[NIC_MAX_PORTS];

/* Makes every memif in a NIC file a fake NIC. */
void fake_nic_install(void);

void fake_nic_behave(struct fake_nic *nic);

/* Hands what was sent to the peer. */
void fake_nic_deliver(struct fake_nic *nic);
void fake_nic_free_sent(struct fake_nic *nic);
