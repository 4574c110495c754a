/* What differs between kinds of device. All but `queue_fd` and `transmit` run under the lock. */
#pragma once

#include <poll.h>

#include "dataplane/port/state.h"

/* The most descriptors that one device asks the keeper to watch. */
#define DEVICE_WATCHED_FDS 3

/* Only `probe` is required. */
struct device_kind {
	const char *prefix; /* in the NIC file */
	bool physical;	    /* it has a speed, a NUMA node and RSS; tap only advertises them */
	bool unfiltered;    /* it passes frames for any MAC address */
	bool stays_in_bond; /* it must not be taken out of one, as closing the bond would do */
	const char *const *devargs; /* those that the file may give, then NULL; NULL for any */

	/* Before DPDK starts: checks the host, and adjusts the port's plan. */
	int (*plan)(struct device *device, struct error *error);
	/* Makes DPDK's device and sets its id. */
	int (*probe)(struct device *device, struct error *error);
	/* The port has just started. */
	int (*started)(struct device *device, struct error *error);
	/* The port is about to stop, or failed at any step. */
	void (*release)(struct device *device);

	/* For drivers that do not know whether their link is up. */
	bool (*link_up)(struct device *device);
	/* Packets that the kernel dropped for want of room, which the driver does not count. */
	uint64_t (*missed)(struct device *device);
	/* A descriptor that is readable while the queue has packets. */
	int (*queue_fd)(const struct device *device, unsigned queue);
	/* Stands in for rte_eth_tx_burst, outside a bond. */
	uint16_t (*transmit)(struct device *device, uint16_t queue, struct rte_mbuf **packets,
			     uint16_t count);

	/* Names descriptors for the keeper to wait on. Returns whether to come back soon anyway. */
	bool (*watch)(struct device *device, struct pollfd fds[DEVICE_WATCHED_FDS]);
	/* Follows each wait. It may pause the port. */
	void (*serve)(struct device *device);
};

extern const struct device_kind pci_kind, tap_kind, af_packet_kind, af_xdp_kind, memif_kind;

/* By enum nic_device_kind. Tests put a fake NIC here. */
extern const struct device_kind *device_kinds[];

/* Drivers that meet an unknown argument ignore all of them, ours too. */
int device_check_devargs(struct device *device, struct error *error) MUST_USE;

/* Probes a virtual device. The file's devargs are added to `arguments`. */
int device_probe_virtual(struct device *device, const char *driver, const char *arguments,
			 struct error *error) MUST_USE;

/* Lowers the port's queue count to `most`, or fails if the file asks for more. */
int device_limit_queues(struct device *device, unsigned most, struct error *error) MUST_USE;

/* A power of two: the file's count of descriptors, or a default that keeps the ring's size sane. */
unsigned device_ring_slots(unsigned asked, uint32_t slot_bytes);

/* An address that depends only on the port's, so that peers' ARP entries outlast a restart. */
struct mac_address device_stable_mac(const struct port *port);

#define MAC_ARGS(mac)                                                                   \
	(mac).bytes[0], (mac).bytes[1], (mac).bytes[2], (mac).bytes[3], (mac).bytes[4], \
		(mac).bytes[5]
