/* The hugepages that a NIC file needs on each NUMA node, beside what the host has. */
#pragma once

#include "nic-config/host/record.h"
#include "nic-config/host/topology.h"
#include "nic-config/nic_file.h"

/* For DPDK's own tables and the drivers' rings, on each node that has a shard or a NIC. */
#define HUGEPAGES_NODE_OVERHEAD (64 * MIB)

/* What `prepare` has done to one pool for one file. */
struct page_claim {
	long counted_on; /* were free for it; its own broker may have them now */
	long added;	 /* `release` takes these out again */
};

struct page_need {
	struct page_pool pool;
	struct page_claim claim;
	long pages;
};

struct page_needs {
	struct page_need nodes[TOPOLOGY_MAX_NODES];
	unsigned count; /* 0 if the file can do without hugepages */
};

int hugepages_needed(const struct host *host, const struct nic_file *file, struct page_needs *needs,
		     struct error *error) MUST_USE;

/* How many pages `prepare` has to add. */
long hugepages_lacking(const struct page_need *need);

/* A claim belongs to the file's real path. One of no pages is not kept. */
int page_claim_read(const struct host *host, const struct nic_file *file,
		    const struct page_pool *pool, struct page_claim *claim,
		    struct error *error) MUST_USE;
int page_claim_write(const struct host *host, const struct nic_file *file,
		     const struct page_pool *pool, struct page_claim claim,
		     struct error *error) MUST_USE;
