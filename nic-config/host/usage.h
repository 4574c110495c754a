/* Whether the host needs a NIC for its own networking. */
#pragma once

#include "nic-config/host/pci.h"

/*
 * Each gives a reason, such as "bond0.7 (above eth2) has the address 192.0.2.9/24", or an empty
 * text. Bonds, bridges and VLANs above an interface count, however deeply they are stacked.
 */
struct host_text usage_of_interface(const struct host *host, const struct attachments *attachments,
				    const char *interface);
struct host_text usage_of_device(const struct host *host, const struct attachments *attachments,
				 const struct pci_device *device);
