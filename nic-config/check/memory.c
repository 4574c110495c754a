/* Whether the host has the file's memory, in the right pages, and lets this process lock it. */
#include "base/text.h"
#include "nic-config/check/checker.h"
#include "nic-config/hugepages.h"

static struct size_text in_whole_mebibytes(uint64_t bytes)
{
	return text_format_size(bytes < MIB ? bytes : ALIGN_DOWN(bytes, MIB));
}

static void check_pool(struct checker *checker, const struct page_need *need)
{
	const struct page_pool *pool = &need->pool;
	struct size_text size = text_format_size(pool->page_bytes);

	if (!pool->exists)
		checker_report(checker, FINDING_UNFIT, NIC_KEY_HUGEPAGES,
			       "node %d cannot have hugepages of %s; choose another size, or cores "
			       "on a node that has memory",
			       pool->node, size.text);
	else if (hugepages_lacking(need) > 0)
		checker_report(checker, FINDING_UNPREPARED, NIC_KEY_HUGEPAGES,
			       "node %d has %ld free hugepages of %s and needs %ld; run 'millrace "
			       "nic prepare'",
			       pool->node, pool->free, size.text, need->pages);
	else if (pool->free < need->pages)
		checker_report(checker, FINDING_WARNING, NIC_KEY_HUGEPAGES,
			       "node %d has only %ld free of the %ld hugepages that were prepared; "
			       "unless this file's broker is running, stop what took them",
			       pool->node, pool->free, need->pages);
}

static void check_amount(struct checker *checker, const struct page_needs *needs)
{
	uint64_t available = topology_available_bytes(checker->host);
	uint64_t wanted = needs->count ? 0 : checker->file->memory_bytes;

	for (unsigned i = 0; i < needs->count; i++)
		wanted += hugepages_lacking(&needs->nodes[i]) * needs->nodes[i].pool.page_bytes;
	/* Ordinary pages are taken only as they are used, and a running broker may have them. */
	if (wanted > available)
		checker_report(checker, needs->count ? FINDING_UNFIT : FINDING_WARNING,
			       NIC_KEY_MEMORY,
			       "this takes %s more memory, and the host has %s available; lower "
			       "'memory'",
			       in_whole_mebibytes(wanted).text, in_whole_mebibytes(available).text);
}

static void check_memlock(struct checker *checker, const struct page_needs *needs)
{
	const struct nic_file *file = checker->file;
	bool required = nic_file_has_device(file, NIC_DEVICE_PCI);
	uint64_t limit = host_memlock_limit(checker->host);
	uint64_t locked = needs->count ? 0 : file->memory_bytes;

	for (unsigned i = 0; i < needs->count; i++)
		locked += needs->nodes[i].pages * needs->nodes[i].pool.page_bytes;
	if (limit < locked)
		checker_report(checker, required ? FINDING_UNMET : FINDING_WARNING, NIC_KEY_MEMORY,
			       "the memlock limit is %s, below the %s that %s; run 'ulimit -l "
			       "unlimited', or give the service LimitMEMLOCK=infinity",
			       in_whole_mebibytes(limit).text, in_whole_mebibytes(locked).text,
			       required ? "the NIC must reach"
					: "the disk writes fastest from when it is locked");
}

static void check_page_choice(struct checker *checker)
{
	const struct nic_file *file = checker->file;

	if (file->hugepages == NIC_HUGEPAGES_OFF && nic_file_has_device(file, NIC_DEVICE_PCI))
		checker_report(checker, FINDING_WARNING, NIC_KEY_HUGEPAGES,
			       "without hugepages a PCI NIC needs an IOMMU, and is slowed by its "
			       "misses; set 'hugepages = auto'");
	if (file->port_count == 0 &&
	    (file->hugepages == NIC_HUGEPAGES_2M || file->hugepages == NIC_HUGEPAGES_1G))
		checker_report(checker, FINDING_WARNING, NIC_KEY_HUGEPAGES,
			       "only ports use hugepages, and the file has none; remove the line");
}

int check_memory(struct checker *checker, struct error *error)
{
	struct page_needs needs;
	int result = hugepages_needed(checker->host, checker->file, &needs, error);

	if (result < 0)
		return result;
	for (unsigned i = 0; i < needs.count; i++)
		check_pool(checker, &needs.nodes[i]);
	check_amount(checker, &needs);
	check_memlock(checker, &needs);
	check_page_choice(checker);
	return 0;
}
