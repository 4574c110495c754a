/* Makes a NIC spread packets over its queues as the port's steering does, as far as it will. */
#pragma once

#include "dataplane/port/state.h"

/* rte_eth_dev_configure, with RSS added to `conf` where it applies. Returns what that does. */
int rss_configure(struct port *port, struct rte_eth_conf *conf) MUST_USE;

/*
 * After the start: writes the table. At the first start, steering also adopts the NIC's size of
 * table and any key that it insists on. Later that would move connections between threads.
 */
void rss_program(struct port *port);
