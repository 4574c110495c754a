/* The families of PCI NIC that have a file in profiles/, and what each needs from the host. */
#pragma once

#include "nic-config/host/pci.h"

struct nic_profile {
	const char *name;	/* profiles/NAME.ini */
	const char *modules[4]; /* the kernel's drivers for the family */
	bool keeps_driver;	/* DPDK drives it alongside the kernel's driver, without VFIO */
	const char *firmware;	/* a pattern below /lib/firmware that DPDK loads, or NULL */
};

/* Ends with one that has no name. */
extern const struct nic_profile nic_profiles[];

/* NULL if none matches. It does not matter which driver has the device now. */
const struct nic_profile *nic_profile_match(const struct host *host,
					    const struct pci_device *device);

bool nic_needs_vfio(const struct host *host, const struct pci_device *device);
