#include "tests/unit/nic-config/fake_host.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/check.h"
#include "nic-config/host/pci.h"
#include "tests/unit/unit.h"

#define NODE "/sys/devices/system/node/node%d"

static const struct model {
	const char *address, *vendor, *class_code, *driver, *interface, *node, *group;
} models[] = {
	{VIRTIO, "0x1af4", "0x020000", "virtio-pci", "eth5", "-1", NULL},
	{BNXT_0, "0x14e4", "0x020000", "bnxt_en", "eth0", "0", "10"},
	{BNXT_1, "0x14e4", "0x020000", "bnxt_en", "eth1", "0", "10"},
	{ICE_0, "0x8086", "0x020000", "ice", "eth2", "1", "20"},
	{ICE_1, "0x8086", "0x020000", "ice", "eth3", "1", "21"},
	{DISK, "0x144d", "0x010802", "nvme", NULL, "1", "30"},
	{MLX5, "0x15b3", "0x020000", "mlx5_core", "eth4", "1", "40"},
};

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

/* Makes room for something new at the path. */
static struct host_path clear_path(struct fake_host *fake, const char *format, va_list arguments)
{
	char relative[256];

	vsnprintf(relative, sizeof(relative), format, arguments);

	struct host_path path = host_path(&fake->host, "%s", relative);
	for (char *slash = path.text + strlen(fake->root); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path.text, 0755);
		*slash = '/';
	}
	nftw(path.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return path;
}

void fake_put(struct fake_host *fake, const char *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	FILE *file = fopen(clear_path(fake, format, arguments).text, "we");
	va_end(arguments);
	ASSERT(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

void fake_link(struct fake_host *fake, const char *target, const char *format, ...)
{
	struct host_path to = host_path(&fake->host, "%s", target);
	va_list arguments;

	va_start(arguments, format);
	assert_int_equal(symlink(to.text, clear_path(fake, format, arguments).text), 0);
	va_end(arguments);
}

void fake_remove(struct fake_host *fake, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	clear_path(fake, format, arguments);
	va_end(arguments);
}

static struct host_text joined(const char *first, const char *second)
{
	struct host_text out;

	snprintf(out.text, sizeof(out.text), "%s%s", first, second);
	return out;
}

static const struct model *model_at(const char *address)
{
	const struct model *model = models;

	while (strcmp(model->address, address) != 0)
		ASSERT(++model < models + ARRAY_SIZE(models));
	return model;
}

void fake_set_driver(struct fake_host *fake, const char *address, const char *driver)
{
	const struct model *model = model_at(address);

	fake_remove(fake, PCI_DEVICES "/%s/driver", address);
	fake_remove(fake, PCI_DEVICES "/%s/net", address);
	fake_remove(fake, PCI_DEVICES "/%s/virtio3", address);
	if (!*driver)
		return;
	fake_put(fake, "", PCI_DRIVERS "/%s/bind", driver);
	fake_link(fake, joined(PCI_DRIVERS "/", driver).text, PCI_DEVICES "/%s/driver", address);
	if (!strcmp(driver, VFIO_DRIVER) && model->group)
		fake_put(fake, "", "/dev/vfio/%s", model->group);
	if (!strcmp(driver, model->driver) && model->interface)
		fake_put(fake, "", PCI_DEVICES "/%s/%snet/%s", address,
			 strcmp(address, VIRTIO) ? "" : "virtio3/", model->interface);
}

static void put_number(struct fake_host *fake, long number, const char *folder, const char *name)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", number);
	fake_put(fake, text, "%s/%s", folder, name);
}

void fake_set_pages(struct fake_host *fake, int node, uint64_t page_bytes, long total, long unused)
{
	char folder[128];

	snprintf(folder, sizeof(folder), NODE "/hugepages/hugepages-%dkB", node,
		 (int)(page_bytes / KIB));
	put_number(fake, total, folder, "nr_hugepages");
	put_number(fake, unused, folder, "free_hugepages");
}

static int resize_pool(struct fake_host *fake, const char *folder, long asked)
{
	long used = host_number(&fake->host, "%s/nr_hugepages", folder) -
		    host_number(&fake->host, "%s/free_hugepages", folder);
	long total = MAX(MIN(asked, fake->page_limit), used);

	put_number(fake, total, folder, "nr_hugepages");
	put_number(fake, total - used, folder, "free_hugepages");
	return 0;
}

/* An override names the only driver that matches. `driver` is NULL for whichever does. */
static int bind_driver(struct fake_host *fake, const char *address, const char *driver)
{
	struct pci_device device;

	assert_true(pci_read(&fake->host, address, &device));

	const char *match =
		*device.override.text ? device.override.text : model_at(address)->driver;
	if (*device.driver.text)
		return -EBUSY;
	if (!host_has(&fake->host, PCI_DRIVERS "/%s", match))
		return driver ? -ENOENT : 0;
	if (driver && strcmp(driver, match) != 0)
		return -ENODEV;
	fake_set_driver(fake, address, match);
	return 0;
}

static int store(struct host *host, const char *path, const char *text)
{
	struct fake_host *fake = CONTAINER_OF(host, struct fake_host, host);
	struct host_text folder = joined(path + strlen(fake->root), "");
	const char *name = basename(path);

	*strrchr(folder.text, '/') = '\0';
	fake->stores++;
	if (fake->stores == fake->failing_store ||
	    (fake->keeps_failing && fake->stores > fake->failing_store))
		return -EIO;
	if (!strcmp(name, "nr_hugepages"))
		return resize_pool(fake, folder.text, strtol(text, NULL, 10));
	if (!strcmp(name, "bind"))
		return bind_driver(fake, text, basename(folder.text));
	if (!strcmp(name, "drivers_probe"))
		return bind_driver(fake, text, NULL);
	if (!strcmp(name, "driver_override")) {
		fake_put(fake, *text ? text : "(null)", "%s/%s", folder.text, name);
		return 0;
	}
	assert_string_equal(name, "unbind");
	assert_string_equal(basename(folder.text),
			    host_link_name(host, PCI_DEVICES "/%s/driver", text).text);
	fake_set_driver(fake, text, "");
	return 0;
}

static int load_module(struct host *host, const char *name)
{
	struct fake_host *fake = CONTAINER_OF(host, struct fake_host, host);

	if (fake->module_missing)
		return -ENOPKG;
	fake_put(fake, "", PCI_DRIVERS "/%s/bind", name);
	return 0;
}

static bool is_held(struct host *host, const char *path)
{
	return CONTAINER_OF(host, struct fake_host, host)->group_held && access(path, F_OK) == 0;
}

static int list_attachments(struct host *host, struct attachments *attachments,
			    struct error *error UNUSED)
{
	const struct attachments *held = &CONTAINER_OF(host, struct fake_host, host)->attachments;

	for (size_t i = 0; i < held->count; i++)
		attachments_add(attachments, &held->items[i]);
	return 0;
}

static unsigned interface_index(const char *name UNUSED)
{
	return FAKE_INTERFACE_INDEX;
}

void fake_attach(struct fake_host *fake, struct attachment attachment)
{
	attachments_add(&fake->attachments, &attachment);
}

static void add_device(struct fake_host *fake, const struct model *model)
{
	const char *address = model->address;

	fake_put(fake, model->vendor, PCI_DEVICES "/%s/vendor", address);
	fake_put(fake, "0x1592", PCI_DEVICES "/%s/device", address);
	fake_put(fake, model->class_code, PCI_DEVICES "/%s/class", address);
	fake_put(fake, model->node, PCI_DEVICES "/%s/numa_node", address);
	fake_put(fake, "(null)", PCI_DEVICES "/%s/driver_override", address);
	fake_put(fake, joined("pci:v", model->vendor).text, PCI_DEVICES "/%s/modalias", address);
	fake_set_driver(fake, address, model->driver);
	if (!model->group)
		return;
	fake_put(fake, "", "/sys/kernel/iommu_groups/%s/devices/%s", model->group, address);
	fake_link(fake, joined("/sys/kernel/iommu_groups/", model->group).text,
		  PCI_DEVICES "/%s/iommu_group", address);
}

static void add_cores_and_memory(struct fake_host *fake)
{
	for (int core = 0; core < 16; core++) {
		char siblings[16];

		snprintf(siblings, sizeof(siblings), "%d,%d", core % 8, core % 8 + 8);
		fake_put(fake, siblings,
			 "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", core);
		fake_put(fake, "", NODE "/cpu%d", core % 8 / 4, core);
	}
	fake_put(fake, "0-15", "/sys/devices/system/cpu/online");
	fake_put(fake, "5-7", "/sys/devices/system/cpu/isolated");
	for (int node = 0; node < 2; node++) {
		fake_set_pages(fake, node, 2 * MIB, 0, 0);
		fake_set_pages(fake, node, GIB, 0, 0);
	}
	fake_put(fake, "MemTotal: 270000000 kB\nMemAvailable:   268435456 kB", "/proc/meminfo");
}

int fake_host_set_up(void **state)
{
	struct fake_host *fake = *state = must_allocate(1, sizeof(*fake));

	snprintf(fake->root, sizeof(fake->root), "/tmp/millrace-host-XXXXXX");
	assert_non_null(mkdtemp(fake->root));
	fake->host = (struct host){fake->root,	     store,	     load_module, is_held,
				   list_attachments, interface_index};
	fake->page_limit = LONG_MAX;
	fake->report = open_memstream(&fake->report_text, &fake->report_size);
	add_cores_and_memory(fake);
	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		add_device(fake, &models[i]);
	fake_put(fake, "", PCI_DEVICES "/" MLX5 "/infiniband_verbs/uverbs0");
	fake_put(fake, "", "/lib/firmware/intel/ice/ddp/ice.pkg.zst");
	fake_put(fake, "6.1", "/proc/sys/kernel/osrelease");
	fake_put(fake, "# Aliases\nalias pci:v0x8086* ice\nalias pci:v0x15b3* mlx5_core",
		 "/lib/modules/6.1/modules.alias");
	fake_put(fake, "Name:\tx\nCapEff:\t000001ffffffffff", "/proc/self/status");
	fake_put(fake, "Max locked memory   8388608   8388608   bytes", "/proc/self/limits");
	fake_put(fake, "", "/dev/net/tun");
	fake_put(fake, "", "/run/other");
	return 0;
}

int fake_host_tear_down(void **state)
{
	struct fake_host *fake = *state;
	int result = nftw(fake->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	attachments_free(&fake->attachments);
	fclose(fake->report);
	free(fake->report_text);
	free(fake);
	return result;
}

void fake_use_file(struct fake_host *fake, const char *text)
{
	if (nic_file_parse(&fake->file, "f", text, &fake->error) < 0)
		fail_msg("%s", fake->error.text);
}

const char *fake_take_report(struct fake_host *fake)
{
	fputc('\0', fake->report);
	fflush(fake->report);
	rewind(fake->report);
	return fake->report_text;
}

void expect_text(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("\"%s\" is not in:\n%s", part, text);
}
