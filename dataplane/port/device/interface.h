/* The kernel's network interfaces, for the devices that sit on one. Failures are negative errnos.
 */
#pragma once

#include "dataplane/port/state.h"

/* Up, with a carrier. */
bool interface_link_up(const char *name);

/* Packets that the kernel could not queue for sending, which on a tap means to us. */
uint64_t interface_send_drops(const char *name);

int interface_mtu(const char *name);

struct interface_queues {
	unsigned combined; /* with a transmit queue */
	unsigned receive_only;
};

/* Both are 0 for an interface that has one queue and does not say so. */
struct interface_queues interface_queues(const char *name);

int interface_set_mtu(const char *name, unsigned mtu) MUST_USE;
int interface_set_queue_length(const char *name, unsigned packets) MUST_USE;
int interface_set_address(const char *name, struct nic_address address) MUST_USE;

/* Fails unless the device's interface exists, and its MTU is at least the port's. */
int interface_check(struct device *device, struct error *error) MUST_USE;

/* Fails unless this process may open a raw socket of the family. */
int interface_check_access(struct device *device, int family, struct error *error) MUST_USE;

/*
 * A descriptor that keeps other Millrace processes off the device's interface until it is closed,
 * as the kernel would let two share a tap and give each half of the packets.
 */
int interface_claim(struct device *device, struct error *error) MUST_USE;

/* This process's sockets of one family, in rising order. Drivers do not say which they opened. */
struct socket_list {
	int fds[NIC_MAX_PORTS * NIC_MAX_MEMBERS * NIC_MAX_SHARDS];
	unsigned count;
};

void socket_list_read(struct socket_list *list, int family);

/* Replaces the list with the sockets that were opened since it was read. */
void socket_list_keep_new(struct socket_list *list, int family);
