#include <errno.h>

#include "nic-config/prepare/steps.h"

/* Unbinding a device that a process drives would block in the kernel until that process let go. */
static int check_idle(struct run *run, const char *address)
{
	struct pci_device device;

	if (!pci_read(run->host, address, &device))
		return 0;
	/* A slip in the address must not move a disk or a GPU that some guest was given. */
	if (!pci_is_ethernet(&device))
		return error_set(
			run->error, -EINVAL,
			"%s is not an Ethernet NIC; choose a device from 'millrace nic list'",
			address);

	struct host_text group_file = pci_vfio_file(&device);
	if (pci_has_driver(&device, VFIO_DRIVER) &&
	    run->host->is_held(run->host, host_path(run->host, "%s", group_file.text).text))
		return error_set(
			run->error, -EBUSY,
			"a process is driving %s, so nothing was changed; stop the broker, "
			"or whatever 'fuser %s' names",
			address, group_file.text);
	return 0;
}

static bool failed(struct run *run, int result)
{
	if (result < 0)
		run_say(run, "error: %s", run->error->text);
	return result < 0;
}

static int release(struct run *run)
{
	unsigned failures = 0;

	nic_file_for_each_device(run->file, port, named) {
		int result = named->kind == NIC_DEVICE_PCI ? check_idle(run, named->name) : 0;

		if (result < 0)
			return nic_file_blame(run->file, port, NIC_KEY_DEVICE, result, run->error);
	}
	nic_file_for_each_device(run->file, port, named)
		if (named->kind == NIC_DEVICE_PCI)
			failures += failed(run, step_give_back(run, named->name));

	/* Every pool, since the file's cores or page size may have been edited since `prepare`. */
	for (int node = 0; node < TOPOLOGY_MAX_NODES; node++) {
		failures += failed(run, step_free_pages(run, node, 2 * MIB));
		failures += failed(run, step_free_pages(run, node, GIB));
	}
	if (failures > 0)
		return error_set(
			run->error, -EIO,
			"not everything was released; mend the error%s above and run this again",
			failures > 1 ? "s" : "");
	if (run->changes == 0)
		run_say(run, "nothing to change");
	return 0;
}

int nic_release(struct host *host, const struct nic_file *file,
		const struct prepare_options *options, struct error *error)
{
	struct run run = {.host = host, .file = file, .options = options, .error = error};

	return run_exclusively(&run, release);
}
