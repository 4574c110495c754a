/*
 * What the stack needs from one queue pair of a NIC. The stack does no I/O: a port, or a
 * simulation, hands it frames and implements this table. The stack keeps no received frame, so
 * a paused or lossy connection can never starve the receive ring.
 */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

struct mac_address {
	uint8_t bytes[6];
};

/* A received frame, borrowed for one call. With LRO or scatter it has several parts. */
struct net_input {
	const struct slice *parts; /* every header is in the first */
	unsigned part_count;
	bool ip_checksum_good; /* false: the stack checks it */
	bool l4_checksum_good;
};

struct net_device_limits {
	bool ip_checksum; /* the device fills these in */
	bool tcp_checksum;
	uint32_t inline_bytes;	   /* the most that `begin` can give; at least a full frame */
	uint32_t loans_per_packet; /* 0: the stack copies every payload */
	uint32_t loans_per_frame;  /* within each frame that a TSO packet becomes */
	uint32_t loan_bytes;	   /* the longest single loan */
	uint32_t tso_bytes;	   /* the longest TSO packet, headers included; 0 without TSO */
	uint16_t tso_min_mss, tso_max_mss;
};

struct net_output {
	uint32_t inline_size; /* written at the address that `begin` gave: headers, then any copy */
	const struct loan
		*loans; /* follow those bytes; none is empty, and each has an io_address */
	unsigned loan_count;
	uint8_t l2_size, l3_size, l4_size;
	bool fill_ip_checksum; /* the field is zero; only if the limits allow */
	bool fill_tcp_checksum;
	uint16_t tso_mss; /* 0 unless the device is to segment it */
};

struct net_device {
	const struct net_device_ops *ops;
	struct mac_address mac;
	struct net_device_limits limits;
};

struct net_device_ops {
	/*
	 * Room for a packet's inline bytes, and a promise that `send` will take it with up to
	 * `loan_count` loans. NULL when the device is full: the stack tries again at its next
	 * flush.
	 */
	uint8_t *(*begin)(struct net_device *device, unsigned loan_count);
	/* Follows each `begin`. The device retains the loans for as long as the NIC may read them.
	 */
	void (*send)(struct net_device *device, const struct net_output *output);
};
