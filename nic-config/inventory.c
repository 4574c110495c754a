#include "nic-config/inventory.h"

#include <string.h>

#include "base/logger.h"
#include "nic-config/host/usage.h"
#include "nic-config/profile.h"

#define ROW "%-13s %-9s %-15s %-10s %-4s %-5s %-7s %s\n"

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static struct host_text number_or_dash(int number)
{
	struct host_text out = {"-"};

	if (number >= 0)
		snprintf(out.text, sizeof(out.text), "%d", number);
	return out;
}

static struct host_text interface_names(const struct host *host, const struct pci_device *device)
{
	glob_t interfaces = pci_interfaces(host, device);
	struct host_text names = {""}, shown;
	size_t used = 0;

	for (size_t i = 0; i < interfaces.gl_pathc && used < sizeof(names.text); i++)
		used += snprintf(names.text + used, sizeof(names.text) - used, "%s%s", i ? "," : "",
				 basename(interfaces.gl_pathv[i]));
	globfree(&interfaces);
	logger_escape(shown.text, sizeof(shown.text), or_dash(names.text));
	return shown;
}

static void print_device(const struct host *host, const struct attachments *attachments,
			 const struct pci_device *device, FILE *to)
{
	const struct nic_profile *profile = nic_profile_match(host, device);
	struct host_text id, usage;

	snprintf(id.text, sizeof(id.text), "%04lx:%04lx", device->vendor, device->model);
	logger_escape(usage.text, sizeof(usage.text),
		      usage_of_device(host, attachments, device).text);
	fprintf(to, ROW, device->address.text, id.text, interface_names(host, device).text,
		or_dash(device->driver.text), number_or_dash(device->numa_node).text,
		number_or_dash(device->has_iommu ? device->iommu_group : -1).text,
		profile ? profile->name : "-", or_dash(usage.text));
}

int nic_inventory_print(struct host *host, FILE *to, struct error *error)
{
	struct attachments attachments = {0};
	int result = host->list_attachments(host, &attachments, error);
	unsigned listed = 0;

	if (result < 0)
		return result;

	glob_t paths = host_find(host, PCI_DEVICES "/*");
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct pci_device device;

		if (!pci_read(host, basename(paths.gl_pathv[i]), &device) ||
		    !pci_is_ethernet(&device))
			continue;
		if (listed++ == 0)
			fprintf(to, ROW, "DEVICE", "ID", "INTERFACE", "DRIVER", "NODE", "GROUP",
				"PROFILE", "IN USE");
		print_device(host, &attachments, &device, to);
	}
	if (listed == 0)
		fputs("This host has no PCI NIC. The tap, af_packet, af_xdp and memif profiles "
		      "need "
		      "none.\n",
		      to);
	globfree(&paths);
	attachments_free(&attachments);
	return 0;
}
