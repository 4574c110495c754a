#include "nic-config/host/topology.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "nic-config/core_list.h"

#define CORES "/sys/devices/system/cpu"
#define NODES "/sys/devices/system/node"

static cpu_set_t as_cores(struct host_text list)
{
	struct error ignored;
	cpu_set_t cores;

	if (core_list_parse(list.text, &cores, &ignored) < 0)
		CPU_ZERO(&cores);
	return cores;
}

cpu_set_t topology_online_cores(const struct host *host)
{
	return as_cores(host_read(host, CORES "/online"));
}

cpu_set_t topology_isolated_cores(const struct host *host)
{
	return as_cores(host_read(host, CORES "/isolated"));
}

cpu_set_t topology_siblings(const struct host *host, int core)
{
	return as_cores(host_read(host, CORES "/cpu%d/topology/thread_siblings_list", core));
}

int topology_core_node(const struct host *host, int core)
{
	for (int node = 0; node < TOPOLOGY_MAX_NODES; node++)
		if (host_has(host, NODES "/node%d/cpu%d", node, core))
			return node;
	return 0;
}

cpu_set_t topology_node_cores(const struct host *host, int node)
{
	cpu_set_t cores = topology_online_cores(host);

	/* A node's own list is too long to read where the numbering alternates between nodes. */
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &cores) && topology_core_node(host, core) != node)
			CPU_CLR(core, &cores);
	return cores;
}

uint64_t topology_available_bytes(const struct host *host)
{
	return strtoull(host_field(host, "MemAvailable:", "/proc/meminfo").text, NULL, 10) * KIB;
}

static struct host_text pool_folder(const struct host *host, const struct page_pool *pool)
{
	struct host_text folder;
	int used = pool->node == 0 && !host_has(host, NODES)
			   ? sprintf(folder.text, "/sys/kernel/mm")
			   : sprintf(folder.text, NODES "/node%d", pool->node);

	sprintf(folder.text + used, "/hugepages/hugepages-%" PRIu64 "kB", pool->page_bytes / KIB);
	return folder;
}

struct page_pool page_pool_read(const struct host *host, int node, uint64_t page_bytes)
{
	struct page_pool pool = {.node = node, .page_bytes = page_bytes};
	struct host_text folder = pool_folder(host, &pool);
	long total = host_number(host, "%s/nr_hugepages", folder.text);
	long unused = host_number(host, "%s/free_hugepages", folder.text);

	pool.exists = total >= 0;
	pool.total = MAX(total, 0);
	pool.free = MAX(unused, 0);
	return pool;
}

int page_pool_resize(struct host *host, struct page_pool *pool, long total, struct error *error)
{
	char number[24];

	snprintf(number, sizeof(number), "%ld", total);
	int result =
		host_store(host, error, number, "%s/nr_hugepages", pool_folder(host, pool).text);
	*pool = page_pool_read(host, pool->node, pool->page_bytes);
	return result;
}
