/* Whether a PCI NIC can be taken from the kernel, and would then run at its full speed. */
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "nic-config/check/checker.h"
#include "nic-config/core_list.h"
#include "nic-config/host/topology.h"
#include "nic-config/host/usage.h"
#include "nic-config/profile.h"

#define NO_IOMMU_SWITCH "/sys/module/vfio/parameters/enable_unsafe_noiommu_mode"

static void check_usage(struct checker *checker, const struct pci_device *device)
{
	struct host_text reason = usage_of_device(checker->host, &checker->attachments, device);

	if (*reason.text)
		checker_report(
			checker, FINDING_IN_USE, NIC_KEY_DEVICE,
			"the host is using %s: %s; choose another NIC, or take it regardless "
			"with 'millrace nic prepare --force'",
			device->address.text, reason.text);
}

static void check_without_iommu(struct checker *checker, const struct pci_device *device)
{
	if (*host_read(checker->host, NO_IOMMU_SWITCH).text != 'Y') {
		checker_report(checker, FINDING_UNFIT, NIC_KEY_DEVICE,
			       "%s is behind no IOMMU; turn on VT-d or AMD-Vi in the firmware and "
			       "boot with 'intel_iommu=on iommu=pt', or, in a guest that has none, "
			       "run 'modprobe vfio' and write 1 to " NO_IOMMU_SWITCH
			       " (which needs a kernel built with CONFIG_VFIO_NOIOMMU)",
			       device->address.text);
		return;
	}
	checker_report(checker, FINDING_WARNING, NIC_KEY_DEVICE,
		       "VFIO is in no-IOMMU mode, so %s can write to any memory; use an IOMMU if "
		       "the machine has one",
		       device->address.text);
	checker_require(checker, CAP_SYS_RAWIO);
	checker_require(checker, CAP_SYS_ADMIN);
	if (checker->file->hugepages == NIC_HUGEPAGES_OFF)
		checker_report(
			checker, FINDING_UNFIT, NIC_KEY_HUGEPAGES,
			"with no IOMMU a NIC can reach only hugepages; set 'hugepages = auto'");
}

/* VFIO gives out a group whole, so none of it may have a driver that does DMA for the kernel. */
static bool can_share_group(const struct checker *checker, const struct pci_device *other)
{
	static const char *const harmless[] = {"", VFIO_DRIVER, "pci-stub", "pcieport"};

	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (pci_has_driver(other, harmless[i]))
			return true;
	nic_file_for_each_device(checker->file, port, named)
		if (named->kind == NIC_DEVICE_PCI && !strcmp(named->name, other->address.text))
			return nic_needs_vfio(checker->host, other);
	return false;
}

static void check_group(struct checker *checker, const struct pci_device *device)
{
	glob_t members = host_find(checker->host, PCI_DEVICES "/%s/iommu_group/devices/*",
				   device->address.text);
	struct pci_device other;

	for (size_t i = 0; i < members.gl_pathc; i++)
		if (pci_read(checker->host, basename(members.gl_pathv[i]), &other) &&
		    !can_share_group(checker, &other))
			checker_report(
				checker, FINDING_UNFIT, NIC_KEY_DEVICE,
				"%s shares IOMMU group %d with %s, which %s drives; add that "
				"device to this file, unbind it, or move the NIC to a slot "
				"with a group of its own",
				device->address.text, device->iommu_group, other.address.text,
				other.driver.text);
	globfree(&members);
}

static void check_vfio_binding(struct checker *checker, const struct pci_device *device)
{
	const char *address = device->address.text;
	struct host_text group_file = pci_vfio_file(device);

	if (pci_has_driver(device, VFIO_DRIVER)) {
		if (access(host_path(checker->host, "%s", group_file.text).text, R_OK | W_OK) < 0)
			checker_report(checker, FINDING_UNMET, NIC_KEY_DEVICE,
				       "this user cannot open %s; run 'chown USER %s' as root, or "
				       "pass the file into the container",
				       group_file.text, group_file.text);
		return;
	}
	checker_report(checker, FINDING_UNPREPARED, NIC_KEY_DEVICE,
		       "%s is not bound to " VFIO_DRIVER "; run 'millrace nic prepare'", address);
	if (host_number(checker->host, PCI_DEVICES "/%s/sriov_numvfs", address) > 0)
		checker_report(
			checker, FINDING_UNFIT, NIC_KEY_DEVICE,
			"%s has virtual functions, which need its driver; use one of them, or "
			"write 0 to " PCI_DEVICES "/%s/sriov_numvfs",
			address, address);
}

static void check_kept_driver(struct checker *checker, const struct pci_device *device,
			      const struct nic_profile *profile)
{
	const char *address = device->address.text;

	if (!pci_has_driver(device, profile->modules[0]))
		checker_report(
			checker, FINDING_UNFIT, NIC_KEY_DEVICE,
			"%s works only on its kernel driver; run 'modprobe %s' and 'millrace "
			"nic release'",
			address, profile->modules[0]);
	else if (!host_has(checker->host, PCI_DEVICES "/%s/infiniband_verbs", address))
		checker_report(checker, FINDING_UNMET, NIC_KEY_DEVICE,
			       "%s has no verbs device; run 'modprobe -a ib_uverbs mlx5_ib'",
			       address);
	checker_require(checker, CAP_NET_RAW);
	checker_require(checker, CAP_NET_ADMIN);
}

static void check_firmware(struct checker *checker, const char *pattern)
{
	glob_t stock = host_find(checker->host, "/lib/firmware/%s", pattern);
	glob_t updated = host_find(checker->host, "/lib/firmware/updates/%s", pattern);

	if (stock.gl_pathc + updated.gl_pathc == 0)
		checker_report(checker, FINDING_UNMET, NIC_KEY_DEVICE,
			       "the driver needs /lib/firmware/%s; install the distribution's "
			       "firmware package",
			       pattern);
	globfree(&stock);
	globfree(&updated);
}

static void check_node(struct checker *checker, const struct pci_device *device)
{
	if (device->numa_node < 0)
		return;

	cpu_set_t local = topology_node_cores(checker->host, device->numa_node);
	cpu_set_t online = topology_online_cores(checker->host);
	cpu_set_t remote = nic_file_shard_cores(checker->file);

	CPU_AND(&remote, &remote, &online);
	remote = core_list_without(&remote, &local);
	if (CPU_COUNT(&remote) && CPU_COUNT(&local))
		checker_report(checker, FINDING_WARNING, NIC_KEY_CORES,
			       "%s is on NUMA node %d, but some shards' cores (%s) are not; choose "
			       "among %s",
			       device->address.text, device->numa_node,
			       core_list_format(&remote).text, core_list_format(&local).text);
}

/* `quality` is the link's width or speed, both of which start with a number. */
static void check_slot(struct checker *checker, const char *address, const char *quality)
{
	struct host_text now =
		host_read(checker->host, PCI_DEVICES "/%s/current_link_%s", address, quality);
	struct host_text best =
		host_read(checker->host, PCI_DEVICES "/%s/max_link_%s", address, quality);
	double value = strtod(now.text, NULL);

	/* A virtual function has no link of its own, and shows 0. */
	if (value > 0 && value < strtod(best.text, NULL))
		checker_report(checker, FINDING_WARNING, NIC_KEY_DEVICE,
			       "%s has a PCIe link %s of %s, where it could have %s; move it to a "
			       "better slot",
			       address, quality, now.text, best.text);
}

static void check_driver(struct checker *checker, const struct pci_device *device)
{
	const struct nic_profile *profile = nic_profile_match(checker->host, device);

	if (!profile)
		checker_report(
			checker, FINDING_WARNING, NIC_KEY_DEVICE,
			"no profile matches %s (%04lx:%04lx); see that DPDK has a driver for it",
			device->address.text, device->vendor, device->model);
	if (profile && profile->firmware)
		check_firmware(checker, profile->firmware);
	if (profile && profile->keeps_driver) {
		check_kept_driver(checker, device, profile);
		return;
	}
	if (device->has_iommu)
		check_group(checker, device);
	else
		check_without_iommu(checker, device);
	check_vfio_binding(checker, device);
}

void check_pci_device(struct checker *checker, const char *address)
{
	struct pci_device device;
	bool exists = pci_read(checker->host, address, &device);

	if (!exists || !pci_is_ethernet(&device)) {
		checker_report(checker, FINDING_UNFIT, NIC_KEY_DEVICE,
			       "%s is not %s; choose a device from 'millrace nic list'", address,
			       exists ? "an Ethernet NIC" : "on this host");
		return;
	}
	check_usage(checker, &device);
	check_driver(checker, &device);
	check_node(checker, &device);
	check_slot(checker, address, "width");
	check_slot(checker, address, "speed");
}
