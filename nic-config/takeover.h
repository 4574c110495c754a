/*
 * The devices that need no `prepare`, and take an interface's packets from the host as soon as
 * they are opened: af_xdp, and a NIC that stays on its kernel driver.
 */
#pragma once

#include "nic-config/host/host.h"
#include "nic-config/nic_file.h"

/* -EBUSY if opening the device would cut the host off. */
int nic_check_takeover(struct host *host, const struct nic_port *port,
		       const struct nic_device *device, struct error *error) MUST_USE;
