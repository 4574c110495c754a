/* Where buffers come from: hugepages, DPDK's ordinary pages, or the system's. */
#pragma once

#include "dataplane/port/state.h"

/* Sets page_bytes, or says why the file's choice cannot be met. */
int memory_choose_pages(struct ports *ports, struct error *error) MUST_USE;

/* Whether ports_memory draws on DPDK's, which it maps for the NICs. */
static inline bool memory_is_dpdks(const struct ports *ports)
{
	return ports->page_bytes || nic_file_has_device(ports->file, NIC_DEVICE_PCI);
}

/* The NUMA node, as DPDK's allocators take it. */
static inline int memory_socket(const struct ports *ports, int numa_node)
{
	return ports->page_bytes && numa_node >= 0 ? numa_node : SOCKET_ID_ANY;
}
