/* An LACP bond of a port's devices, by DPDK's bonding driver. */
#pragma once

#include "dataplane/port/state.h"

/* The driver sends LACP frames only from inside a transmit burst, and wants one this often. */
#define BOND_BURST_INTERVAL_NS (20 * NS_PER_MS)

/* After the members are probed. Sets the port's id. */
int bond_create(struct port *port, struct error *error) MUST_USE;

/* Whether LACP has agreed to carry traffic on any member. */
bool bond_link_up(struct port *port);

/* After the start. These return 0 or a negative number. */
int bond_accept_broadcasts(struct port *port) MUST_USE;
int bond_set_mac(struct port *port, struct rte_ether_addr *mac) MUST_USE;

/* If not, it is only stopped, and its members are closed under it. */
bool bond_can_close(struct port *port);
