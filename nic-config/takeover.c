#include "nic-config/takeover.h"

#include <errno.h>
#include <string.h>

#include "nic-config/host/usage.h"
#include "nic-config/profile.h"

static bool takes_interface(const struct host *host, const struct nic_port *port,
			    const struct nic_device *device, struct pci_device *pci)
{
	/* Whoever names the first queue has steered the port's traffic away from the host's. */
	if (device->kind == NIC_DEVICE_AF_XDP)
		return !strstr(port->devargs, "start_queue=");
	return device->kind == NIC_DEVICE_PCI && pci_read(host, device->name, pci) &&
	       !nic_needs_vfio(host, pci);
}

int nic_check_takeover(struct host *host, const struct nic_port *port,
		       const struct nic_device *device, struct error *error)
{
	struct attachments attachments = {0};
	struct pci_device pci;

	if (!takes_interface(host, port, device, &pci))
		return 0;

	int result = host->list_attachments(host, &attachments, error);
	struct host_text reason = device->kind == NIC_DEVICE_PCI
					  ? usage_of_device(host, &attachments, &pci)
					  : usage_of_interface(host, &attachments, device->name);

	attachments_free(&attachments);
	if (result < 0 || !*reason.text)
		return result;
	return error_set(error, -EBUSY,
			 "the host is using %s, and would lose its packets: %s; choose another "
			 "device, or move the host's networking off this one",
			 device->name, reason.text);
}
