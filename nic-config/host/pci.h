/* A PCI function as sysfs shows it at one moment, and moving it between drivers. */
#pragma once

#include "nic-config/host/host.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define PCI_DRIVERS "/sys/bus/pci/drivers"
#define VFIO_DRIVER "vfio-pci"

struct pci_device {
	struct host_text address;
	long vendor, model, class_code;
	struct host_text driver;   /* empty when it has none */
	struct host_text override; /* the only driver that may take it; empty for any */
	int numa_node;		   /* -1 if unknown */
	int iommu_group;	   /* -1 if it has none */
	bool has_iommu;		   /* VFIO's no-IOMMU mode makes groups too */
};

/* False if the host has no such device. */
bool pci_read(const struct host *host, const char *address, struct pci_device *device);

static inline bool pci_is_ethernet(const struct pci_device *device)
{
	return device->class_code >> 8 == 0x0200;
}

bool pci_has_driver(const struct pci_device *device, const char *driver);

/* The module that the kernel would load for it, whatever has it now. */
struct host_text pci_native_module(const struct host *host, const struct pci_device *device);

/* Paths that end in the names of its interfaces in this network namespace. */
glob_t pci_interfaces(const struct host *host, const struct pci_device *device);

/* Whether its driver made an interface, which may since have moved to another namespace. */
bool pci_made_interface(const struct host *host, const struct pci_device *device);

/* The file through which a process drives it, once VFIO has it. Without the root. */
struct host_text pci_vfio_file(const struct pci_device *device);

/*
 * Takes it from its driver, sets its override, and gives it to `driver`: to nobody if that is
 * empty, or to the kernel's choice if NULL. Reads the device again, whether or not that worked.
 */
int pci_rebind(struct host *host, struct pci_device *device, const char *driver,
	       const char *override, struct error *error) MUST_USE;
