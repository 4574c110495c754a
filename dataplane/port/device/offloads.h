/*
 * Which of a device's offloads to use, and the limits that the stack must then keep to. Drivers
 * enforce limits that they do not report, and some stall for ever on a packet that breaks one.
 */
#pragma once

#include "dataplane/net/device.h"
#include "dataplane/port/dpdk.h"

/* The most loans in a packet, on any device. */
#define OFFLOADS_MAX_LOANS 63

struct offloads {
	uint64_t rx, tx;		 /* DPDK's flags */
	struct net_device_limits limits; /* all but inline_bytes */
};

/* `wanted` is a set of enum nic_offload. */
struct offloads offloads_choose(const struct rte_eth_dev_info *info, unsigned wanted, unsigned mtu);

/* What both devices can do, for a bond. */
struct offloads offloads_common(const struct offloads *a, const struct offloads *b);

#define OFFLOADS_TEXT_SIZE 48

/* In the NIC file's words. */
void offloads_describe(const struct offloads *offloads, char text[OFFLOADS_TEXT_SIZE]);
