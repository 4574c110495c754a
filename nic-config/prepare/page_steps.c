/* Growing and shrinking the pools of hugepages. */
#include <errno.h>

#include "base/text.h"
#include "nic-config/prepare/steps.h"

static int resize(struct run *run, struct page_pool pool, long total)
{
	struct size_text size = text_format_size(pool.page_bytes);

	if (total == pool.total ||
	    !run_announce(run, "%s the %s hugepages on node %d from %ld to %ld",
			  total > pool.total ? "raise" : "lower", size.text, pool.node, pool.total,
			  total))
		return 0;

	int result = page_pool_resize(run->host, &pool, total, run->error);
	if (result == 0 && pool.total < total)
		return error_set(
			run->error, -ENOMEM,
			"node %d could find only %ld of %ld hugepages of %s; lower 'memory', "
			"or reserve them at boot with 'hugepagesz=%s hugepages=%d:%ld'",
			pool.node, pool.total, total, size.text, size.text, pool.node, total);
	if (result < 0)
		error_prefix(run->error, "node %d is left with %ld hugepages of %s", pool.node,
			     pool.total, size.text);
	return result;
}

static int write_claim(struct run *run, const struct page_pool *pool, struct page_claim claim)
{
	if (run->options->dry_run)
		return 0;
	return page_claim_write(run->host, run->file, pool, claim, run->error);
}

int step_reserve_pages(struct run *run, const struct page_need *need)
{
	long lacking = hugepages_lacking(need);
	struct page_claim claim = {need->claim.counted_on, need->claim.added + lacking};

	/* No more can be ours than the pool has: someone may have emptied it since. */
	claim.added = MIN(claim.added, need->pool.total + lacking);

	int result = write_claim(run, &need->pool, claim);
	if (result == 0)
		result = resize(run, need->pool, need->pool.total + lacking);
	claim.counted_on = MAX(need->pages, MAX(claim.counted_on, need->pool.free));
	return result < 0 ? result : write_claim(run, &need->pool, claim);
}

int step_restore_pages(struct run *run, const struct page_need *before)
{
	struct page_pool pool =
		page_pool_read(run->host, before->pool.node, before->pool.page_bytes);
	int result = resize(run, pool, before->pool.total);

	return result < 0 ? result : write_claim(run, &pool, before->claim);
}

int step_free_pages(struct run *run, int node, uint64_t page_bytes)
{
	struct page_pool pool = page_pool_read(run->host, node, page_bytes);
	struct page_claim claim;
	int result = page_claim_read(run->host, run->file, &pool, &claim, run->error);

	if (result < 0 || !pool.exists)
		return result;

	long ours = MIN(claim.added, pool.total), freed = MIN(ours, pool.free);
	result = resize(run, pool, pool.total - freed);
	if (result < 0)
		return result;

	result = write_claim(run, &pool, (struct page_claim){ours - freed, ours - freed});
	if (result == 0 && freed < ours)
		return error_set(run->error, -EBUSY,
				 "%ld hugepages on node %d are in use, and stay reserved; stop the "
				 "broker and run this again",
				 ours - freed, node);
	return result;
}
