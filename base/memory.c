#include "base/memory.h"

#include <numa.h>
#include <sys/mman.h>

static void *system_reserve(struct memory *memory, size_t size)
{
	size = ALIGN_UP(size, MEMORY_ALIGNMENT);
	uint8_t *mapped = mmap(NULL, size + MEMORY_ALIGNMENT, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapped == MAP_FAILED)
		return NULL;

	size_t lead = -(uintptr_t)mapped & (MEMORY_ALIGNMENT - 1);
	uint8_t *region = mapped + lead;
	if (lead)
		munmap(mapped, lead);
	munmap(region + size, MEMORY_ALIGNMENT - lead);

	/* These are hints: the region works without them. */
	madvise(region, size, MADV_HUGEPAGE);
	if (memory->numa_node >= 0 && numa_available() == 0 && numa_max_node() > 0)
		numa_tonode_memory(region, size, memory->numa_node);
	if (memory->resident)
		madvise(region, size, MADV_POPULATE_WRITE);
	return region;
}

static void system_release(struct memory *memory UNUSED, void *region, size_t size)
{
	munmap(region, ALIGN_UP(size, MEMORY_ALIGNMENT));
}

struct memory memory_system(int numa_node)
{
	return (struct memory){
		.reserve = system_reserve,
		.release = system_release,
		.numa_node = numa_node,
	};
}
