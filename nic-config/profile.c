#include "nic-config/profile.h"

#include <string.h>

#define VENDOR_VIRTIO 0x1af4

const struct nic_profile nic_profiles[] = {
	{"mlx5", {"mlx5_core"}, .keeps_driver = true},
	{"ice", {"ice"}, .firmware = "intel/ice/ddp/ice.pkg*"},
	{.name = "i40e", .modules = {"i40e"}},
	{.name = "ixgbe", .modules = {"ixgbe", "ixgbevf"}},
	{.name = "e1000", .modules = {"e1000", "e1000e", "igb"}},
	{.name = "bnxt", .modules = {"bnxt_en"}},
	{.name = "ena", .modules = {"ena"}},
	{.name = "virtio", .modules = {"virtio_pci"}},
	{0},
};

static const struct nic_profile *of_module(const char *module)
{
	for (const struct nic_profile *profile = nic_profiles; profile->name; profile++)
		for (const char *const *name = profile->modules; *name; name++)
			if (!strcmp(*name, module))
				return profile;
	return NULL;
}

const struct nic_profile *nic_profile_match(const struct host *host,
					    const struct pci_device *device)
{
	/* Kernels for guests build this driver in, and then no module's table lists the device. */
	if (device->vendor == VENDOR_VIRTIO)
		return of_module("virtio_pci");

	const struct nic_profile *profile = of_module(device->driver.text);
	return profile ? profile : of_module(pci_native_module(host, device).text);
}

bool nic_needs_vfio(const struct host *host, const struct pci_device *device)
{
	const struct nic_profile *profile = nic_profile_match(host, device);

	return !profile || !profile->keeps_driver;
}
