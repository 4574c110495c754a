#include "nic-config/host/pci.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool pci_read(const struct host *host, const char *address, struct pci_device *device)
{
	struct pci_device found = {
		.vendor = host_number(host, PCI_DEVICES "/%s/vendor", address),
		.model = host_number(host, PCI_DEVICES "/%s/device", address),
		.class_code = host_number(host, PCI_DEVICES "/%s/class", address),
		.driver = host_link_name(host, PCI_DEVICES "/%s/driver", address),
		.override = host_read(host, PCI_DEVICES "/%s/driver_override", address),
		.numa_node = (int)host_number(host, PCI_DEVICES "/%s/numa_node", address),
	};
	struct host_text group = host_link_name(host, PCI_DEVICES "/%s/iommu_group", address);
	struct host_text group_name = host_read(host, PCI_DEVICES "/%s/iommu_group/name", address);

	snprintf(found.address.text, sizeof(found.address.text), "%s", address);
	if (!strcmp(found.override.text, "(null)"))
		*found.override.text = '\0';
	found.iommu_group = *group.text ? (int)strtol(group.text, NULL, 10) : -1;
	found.has_iommu = *group.text && strcmp(group_name.text, "vfio-noiommu") != 0;
	*device = found;
	return found.vendor >= 0;
}

bool pci_has_driver(const struct pci_device *device, const char *driver)
{
	return !strcmp(device->driver.text, driver);
}

struct host_text pci_native_module(const struct host *host, const struct pci_device *device)
{
	struct host_text alias = host_read(host, PCI_DEVICES "/%s/modalias", device->address.text);
	struct host_text release = host_read(host, "/proc/sys/kernel/osrelease");
	FILE *table =
		fopen(host_path(host, "/lib/modules/%s/modules.alias", release.text).text, "re");
	struct host_text pattern, module;
	bool found = false;
	char line[512];

	while (table && !found && fgets(line, sizeof(line), table))
		found = sscanf(line, "alias %255s %255s", pattern.text, module.text) == 2 &&
			!fnmatch(pattern.text, alias.text, 0);
	if (table)
		fclose(table);
	return found ? module : (struct host_text){""};
}

/* virtio puts a device of its own between the PCI function and the interface. */
static glob_t find_under_net(const struct host *host, const struct pci_device *device,
			     const char *tail)
{
	bool is_virtio = pci_has_driver(device, "virtio-pci");

	return host_find(host, PCI_DEVICES "/%s/%snet%s", device->address.text,
			 is_virtio ? "virtio*/" : "", tail);
}

glob_t pci_interfaces(const struct host *host, const struct pci_device *device)
{
	return find_under_net(host, device, "/*");
}

bool pci_made_interface(const struct host *host, const struct pci_device *device)
{
	glob_t folders = find_under_net(host, device, "");
	bool made = folders.gl_pathc > 0;

	globfree(&folders);
	return made;
}

struct host_text pci_vfio_file(const struct pci_device *device)
{
	struct host_text path;

	snprintf(path.text, sizeof(path.text), "/dev/vfio/%s%d",
		 device->has_iommu ? "" : "noiommu-", device->iommu_group);
	return path;
}

static int move(struct host *host, const struct pci_device *device, const char *driver,
		const char *override, struct error *error)
{
	const char *address = device->address.text;

	/* The override goes first, so that no other driver can take the device in between. */
	int result = host_store(host, error, override, PCI_DEVICES "/%s/driver_override", address);
	if (result < 0 || (driver && pci_has_driver(device, driver)))
		return result;
	if (*device->driver.text)
		result = host_store(host, error, address, PCI_DRIVERS "/%s/unbind",
				    device->driver.text);
	if (result < 0 || (driver && !*driver))
		return result;
	if (!driver)
		return host_store(host, error, address, "/sys/bus/pci/drivers_probe");
	return host_store(host, error, address, PCI_DRIVERS "/%s/bind", driver);
}

int pci_rebind(struct host *host, struct pci_device *device, const char *driver,
	       const char *override, struct error *error)
{
	int result = move(host, device, driver, override, error);

	if (!pci_read(host, device->address.text, device) && result == 0)
		return error_set(error, -ENODEV, "the device has gone");
	if (result == 0 && driver && !pci_has_driver(device, driver))
		return error_set(error, -ENODEV, "the kernel did not move it; 'dmesg' may say why");
	return result;
}
