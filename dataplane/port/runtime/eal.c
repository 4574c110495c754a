#include "dataplane/port/runtime/eal.h"

#include <stdarg.h>

#include "base/check.h"
#include "dataplane/port/queue/pools.h"
#include "dataplane/port/runtime/dpdk_log.h"
#include "dataplane/port/runtime/memory.h"

/* For DPDK's tables, the drivers' rings and a bond's pools. */
#define BASE_BYTES (32 * MIB)
#define BYTES_PER_QUEUE (2 * MIB)

struct arguments {
	char *values[16 + NIC_MAX_PORTS * NIC_MAX_MEMBERS];
	int count;
};

static PRINTF_LIKE(2) void add(struct arguments *arguments, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	ASSERT(arguments->count + 1 < (int)ARRAY_SIZE(arguments->values));
	ASSERT(vasprintf(&arguments->values[arguments->count++], format, values) >= 0);
	va_end(values);
}

/* DPDK's own threads run on the main one's cores when this thread may use no other. */
static void add_cores(struct arguments *arguments)
{
	char list[CPU_SETSIZE * sizeof("1023,")] = "";
	size_t used = 0;
	cpu_set_t cores;

	ASSERT(sched_getaffinity(0, sizeof(cores), &cores) == 0);
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &cores))
			used += snprintf(list + used, sizeof(list) - used, "%s%d", used ? "," : "",
					 core);
	add(arguments, "--lcores=0@(%s)", list);
}

static size_t bytes_without_hugepages(struct ports *ports)
{
	size_t bytes = BASE_BYTES;

	ports_for_each(port, ports)
		bytes += ports->thread_count *
			 (pools_bytes(port) + BYTES_PER_QUEUE * port->config->device_count);
	return bytes + (memory_is_dpdks(ports) ? ports->file->memory_bytes : 0);
}

static void add_memory(struct arguments *arguments, struct ports *ports)
{
	if (ports->page_bytes) {
		add(arguments, "--in-memory");
		/* Some kernels do not register a buffer with io_uring that spans files. */
		add(arguments, "--single-file-segments");
	} else {
		add(arguments, "--no-huge");
		add(arguments, "--no-shconf");
		add(arguments, "-m%zu", howmany(bytes_without_hugepages(ports), MIB));
	}
	/* Physical addresses are only for NICs without an IOMMU, and need hugepages. */
	if (!ports->page_bytes || !nic_file_has_device(ports->file, NIC_DEVICE_PCI))
		add(arguments, "--iova-mode=va");
}

static void add_devices(struct arguments *arguments, struct ports *ports)
{
	if (!nic_file_has_device(ports->file, NIC_DEVICE_PCI))
		add(arguments, "--no-pci");
	ports_for_each(port, ports) {
		const char *devargs = port->config->devargs;

		port_for_each_device(device, port)
			if (device->config->kind == NIC_DEVICE_PCI)
				add(arguments, "--allow=%s%s%s", device->config->name,
				    *devargs ? "," : "", devargs);
	}
}

int eal_start(struct ports *ports, struct error *error)
{
	struct arguments arguments = {0};

	add(&arguments, "millrace");
	add(&arguments, "--no-telemetry");
	add(&arguments, "--log-level=%s", dpdk_log_level());
	add_cores(&arguments);
	add_memory(&arguments, ports);
	add_devices(&arguments, ports);

	/* DPDK reorders the array, and overwrites an entry. */
	struct arguments lent = arguments;
	int result = rte_eal_init(lent.count, lent.values);
	for (int i = 0; i < arguments.count; i++)
		free(arguments.values[i]);
	if (result < 0)
		return error_set(error, -EIO, "DPDK cannot start (%s); run 'millrace nic check %s'",
				 dpdk_log_cause_or(rte_strerror(rte_errno)), ports->file->path);
	dpdk_log_adopt_libraries();
	return 0;
}
