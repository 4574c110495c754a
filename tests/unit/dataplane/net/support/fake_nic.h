/*
 * A NIC as awkward as a real one. It stops the process if a packet breaks one of its limits, fills
 * checksums and segments if they say so, reads loans only when it transmits, and gives them back
 * a ringful later.
 */
#pragma once

#include "dataplane/net/device.h"
#include "tests/unit/dataplane/net/support/frame.h"

struct fake_nic {
	struct net_device device;
	uint32_t mtu;
	unsigned ring_size; /* packets that may wait to be transmitted */
	unsigned free_lag;  /* transmitted packets whose loans it still holds */

	struct list queued, transmitted;
	unsigned queued_count, transmitted_count;
	uint8_t *room; /* between `begin` and `send` */
	unsigned promised_loans;
};

void fake_nic_init(struct fake_nic *nic, struct mac_address mac, struct net_device_limits limits,
		   uint32_t mtu);

/* Appends a frame to `wire` for each segment of each waiting packet. */
void fake_nic_transmit(struct fake_nic *nic, struct list *wire);

/* Gives back the loans of every transmitted packet. */
void fake_nic_release(struct fake_nic *nic);
