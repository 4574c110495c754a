#include "dataplane/port/runtime/memory.h"

#include <rte_memzone.h>

#include "base/check.h"

/* DPDK is one to a process, and struct memory has no room for a context. */
static const struct ports *process_ports;

static size_t read_count(size_t page_bytes, const char *name)
{
	char path[128], text[32] = "";

	snprintf(path, sizeof(path), "/sys/kernel/mm/hugepages/hugepages-%zukB/%s",
		 page_bytes / KIB, name);

	FILE *file = fopen(path, "re");
	if (!file)
		return 0;

	size_t count = fgets(text, sizeof(text), file) ? strtoull(text, NULL, 10) : 0;
	fclose(file);
	return count;
}

static size_t free_bytes(size_t page_bytes)
{
	size_t free = read_count(page_bytes, "free_hugepages");

	return (free - MIN(free, read_count(page_bytes, "resv_hugepages"))) * page_bytes;
}

int memory_choose_pages(struct ports *ports, struct error *error)
{
	const struct nic_file *file = ports->file;
	size_t needed = file->memory_bytes;
	size_t size = file->hugepages == NIC_HUGEPAGES_1G ? GIB : 2 * MIB;

	process_ports = ports;
	if (file->hugepages == NIC_HUGEPAGES_OFF)
		return 0;
	if (file->hugepages == NIC_HUGEPAGES_AUTO && free_bytes(GIB) >= needed)
		size = GIB;
	if (free_bytes(size) >= needed)
		ports->page_bytes = size;
	else if (file->hugepages != NIC_HUGEPAGES_AUTO || nic_file_has_device(file, NIC_DEVICE_PCI))
		return ports_fail(ports, NIC_KEY_HUGEPAGES, error, -ENOMEM,
				  "%zu MiB of %s hugepages are needed and %zu MiB are free; run "
				  "'millrace nic prepare %s', or lower memory",
				  howmany(needed, MIB), size == GIB ? "1G" : "2M",
				  free_bytes(size) / MIB, file->path);
	return 0;
}

static void *zone_reserve(struct memory *memory, size_t size)
{
	static atomic_uint zones;
	size_t page_bytes = process_ports->page_bytes;
	unsigned flags = page_bytes == GIB ? RTE_MEMZONE_1GB : page_bytes ? RTE_MEMZONE_2MB : 0;
	int socket = memory_socket(process_ports, memory->numa_node);
	char name[RTE_MEMZONE_NAMESIZE];

	snprintf(name, sizeof(name), "region%u", atomic_fetch_add(&zones, 1));

	const struct rte_memzone *zone =
		rte_memzone_reserve_aligned(name, size, socket, flags, MEMORY_ALIGNMENT);
	/* Another node's memory is slower, and better than not starting. */
	if (!zone && socket != SOCKET_ID_ANY)
		zone = rte_memzone_reserve_aligned(name, size, SOCKET_ID_ANY, flags,
						   MEMORY_ALIGNMENT);
	return zone ? zone->addr : NULL;
}

struct zone_search {
	const void *region;
	const struct rte_memzone *found;
};

static void match_zone(const struct rte_memzone *zone, void *argument)
{
	struct zone_search *search = argument;

	if (zone->addr == search->region)
		search->found = zone;
}

static void zone_release(struct memory *memory UNUSED, void *region, size_t size UNUSED)
{
	struct zone_search search = {.region = region};

	rte_memzone_walk(match_zone, &search);
	ASSERT(search.found);
	rte_memzone_free(search.found);
}

static uint64_t virtual_address(struct memory *memory UNUSED, const void *byte)
{
	return (uintptr_t)byte;
}

static uint64_t physical_address(struct memory *memory UNUSED, const void *byte)
{
	const struct rte_memseg *page = rte_mem_virt2memseg(byte, NULL);

	return page->iova + RTE_PTR_DIFF(byte, page->addr);
}

struct memory ports_memory(struct ports *ports, int numa_node)
{
	struct memory memory = memory_system(numa_node);
	bool lends = false;

	if (memory_is_dpdks(ports)) {
		memory.reserve = zone_reserve;
		memory.release = zone_release;
		memory.resident = true;
	}
	/* A virtual device copies from any address, so it needs no special memory. */
	ports_for_each(port, ports)
		lends |= port->offloads.limits.loans_per_packet > 0;
	if (lends)
		memory.io_address =
			rte_eal_iova_mode() == RTE_IOVA_PA ? physical_address : virtual_address;
	return memory;
}
