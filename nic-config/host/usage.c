#include "nic-config/host/usage.h"

#include <stdio.h>
#include <string.h>

/* The kernel's own limit on stacking interfaces. */
#define MAX_NESTING 8

static struct host_text describe(const struct attachment *attachment, const char *lowest)
{
	struct host_text reason;
	char above[IFNAMSIZ + sizeof(" (above )")] = "";

	if (strcmp(attachment->interface, lowest) != 0)
		snprintf(above, sizeof(above), " (above %.15s)", lowest);
	if (attachment->is_route && attachment->prefix_length == 0)
		snprintf(reason.text, sizeof(reason.text), "%s%s has a default route",
			 attachment->interface, above);
	else
		snprintf(reason.text, sizeof(reason.text), "%s%s has %s %s/%u",
			 attachment->interface, above,
			 attachment->is_route ? "a route to" : "the address", attachment->address,
			 attachment->prefix_length);
	return reason;
}

static struct host_text search_upwards(const struct host *host,
				       const struct attachments *attachments, const char *interface,
				       const char *lowest, unsigned depth)
{
	const struct attachment *attachment = attachments_on(attachments, interface);
	struct host_text reason = {""};

	if (attachment)
		return describe(attachment, lowest);
	/* Its bridges hold the addresses, but sysfs does not show them as being above the NIC. */
	if (!strcmp(interface, "ovs-system"))
		snprintf(reason.text, sizeof(reason.text), "%s is a port of Open vSwitch", lowest);

	glob_t uppers = host_find(host, "/sys/class/net/%s/upper_*", interface);
	for (size_t i = 0; i < uppers.gl_pathc && !*reason.text && depth < MAX_NESTING; i++)
		reason = search_upwards(host, attachments,
					basename(uppers.gl_pathv[i]) + strlen("upper_"), lowest,
					depth + 1);
	globfree(&uppers);
	return reason;
}

struct host_text usage_of_interface(const struct host *host, const struct attachments *attachments,
				    const char *interface)
{
	return search_upwards(host, attachments, interface, interface, 0);
}

/* sysfs shows the namespace of whoever mounted it, and the addresses that we know are ours. */
static bool is_elsewhere(const struct host *host, const char *path)
{
	long index = host_number(host, "%s/ifindex", path + strlen(host->root));

	return index > 0 && index != host->interface_index(basename(path));
}

struct host_text usage_of_device(const struct host *host, const struct attachments *attachments,
				 const struct pci_device *device)
{
	glob_t interfaces = pci_interfaces(host, device);
	bool unseen = interfaces.gl_pathc == 0 && pci_made_interface(host, device);
	struct host_text reason = {""};

	for (size_t i = 0; i < interfaces.gl_pathc && !*reason.text; i++) {
		unseen |= is_elsewhere(host, interfaces.gl_pathv[i]);
		reason = usage_of_interface(host, attachments, basename(interfaces.gl_pathv[i]));
	}

	/* What cannot be seen from here is not taken to be idle. */
	if (unseen)
		reason = (struct host_text){"its interface is in another network namespace"};
	if (strstr(device->driver.text, "uio"))
		reason = (struct host_text){"another program may be driving it through UIO"};
	globfree(&interfaces);
	return reason;
}
