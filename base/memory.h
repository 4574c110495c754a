/* Where pools get their large regions at start: the kernel, or memory that a NIC can reach. */
#pragma once

#include "base/common.h"

/* A region starts on this boundary, so a power-of-two buffer never straddles two hugepages. */
#define MEMORY_ALIGNMENT (2 * MIB)

struct memory {
	/* Returns NULL when there is too little. The contents are undefined. */
	void *(*reserve)(struct memory *memory, size_t size);
	void (*release)(struct memory *memory, void *region, size_t size);
	/* The address by which a NIC knows this byte. NULL when no NIC can reach the memory. */
	uint64_t (*io_address)(struct memory *memory, const void *byte);
	int numa_node; /* -1 for any */
	bool resident; /* backed by pages once reserved, so pinning it costs nothing more */
};

/* Anonymous mappings, which become resident as they are first used unless `resident` is set. */
struct memory memory_system(int numa_node);
