/* The host's cores, NUMA nodes and pools of hugepages. A host without NUMA has just node 0. */
#pragma once

#include <sched.h>

#include "nic-config/host/host.h"

#define TOPOLOGY_MAX_NODES 64

cpu_set_t topology_online_cores(const struct host *host);
cpu_set_t topology_isolated_cores(const struct host *host);
cpu_set_t topology_node_cores(const struct host *host, int node);

/* The hardware threads of the same physical core, this one included. */
cpu_set_t topology_siblings(const struct host *host, int core);

int topology_core_node(const struct host *host, int core);

/* What the kernel could hand out without swapping. */
uint64_t topology_available_bytes(const struct host *host);

/* One node's hugepages of one size. */
struct page_pool {
	int node;
	uint64_t page_bytes;
	bool exists;
	long total, free;
};

struct page_pool page_pool_read(const struct host *host, int node, uint64_t page_bytes);

/* Asks for a new total, and reads the pool again: the kernel gives what it can without a word. */
int page_pool_resize(struct host *host, struct page_pool *pool, long total,
		     struct error *error) MUST_USE;
