/*
 * Keeping a store within its bounds. Any log can give back all its pages by writing them, which
 * needs no page itself, so an append that waits for memory always gets it in the end.
 */
#include "storage/log/state.h"

#define DRAINS_AT_ONCE 16
#define HOLDERS_PER_TURN 64
#define SAVES_AT_ONCE 8
#define LOGS_PER_UNSAVED_LIMIT 256
#define UNSAVED_LIMITS_MAX 4

/* Leaves the rest for the appends that come while writes are out, and for the tails to be read. */
static bool is_crowded(const struct page_pool *pool)
{
	return pool->busy > pool->buffers.count / 4 * 3;
}

/* Logs on a full disk may wait for long, and must not keep the others from draining. */
static unsigned count_draining(const struct store *store)
{
	unsigned count = 0;

	for (unsigned i = 0; i < store->volume_count; i++)
		count += store->volumes[i].short_of_space ? 0 : store->volumes[i].draining;
	return count;
}

static unsigned wake_waiters(struct store *store)
{
	unsigned woken = 0;
	uint32_t promised = 0;

	for (struct link *link; (link = list_first(&store->waiters)); woken++) {
		struct log *log = CONTAINER_OF(link, struct log, waiting);

		promised += tail_pages_needed(&log->tail, &store->pages,
					      MAX(log->wanted_bytes, log->tail.room));
		if (!page_pool_make_room(&store->pages.small, promised))
			break;
		link_remove(link);
		log->admitted = true;
		log_poke(log);
	}
	return woken;
}

static struct link *next_holder(struct store *store)
{
	struct page_pools *pages = &store->pages;
	bool needs_small = is_crowded(&pages->small) || !list_empty(&store->waiters);
	struct link *link = needs_small ? list_pop(&pages->small.holders) : NULL;

	if (!link && (needs_small || is_crowded(&pages->large)))
		link = list_pop(&pages->large.holders);
	return link;
}

unsigned store_relieve_pages(struct store *store)
{
	unsigned work = 0;

	if (likely(list_empty(&store->waiters) && !is_crowded(&store->pages.small) &&
		   !is_crowded(&store->pages.large)))
		return 0;
	for (unsigned i = 0; i < HOLDERS_PER_TURN; i++, work++) {
		work += wake_waiters(store);

		struct link *link =
			count_draining(store) < DRAINS_AT_ONCE ? next_holder(store) : NULL;
		if (!link)
			break;

		struct log *log = CONTAINER_OF(link, struct log, tail.holding);
		if (!tail_fold(&log->tail))
			log_drain(log);
	}
	return work;
}

/* A save costs three syncs however little it covers, so many busy logs may each wait longer. */
static uint64_t unsaved_limit(const struct store *store)
{
	return store->tuning.unsaved_bytes *
	       MIN(1 + store->unsaved_logs / LOGS_PER_UNSAVED_LIMIT, UNSAVED_LIMITS_MAX);
}

unsigned store_save_ledgers(struct store *store)
{
	unsigned work = 0;

	for (; store->unsaved_bytes > unsaved_limit(store) && store->saving < SAVES_AT_ONCE;
	     work++) {
		struct log *log = CONTAINER_OF(list_first(&store->unsaved), struct log, unsaved);

		log_count_as_saved(log);
		log_want_save(log);
	}
	return work;
}
