/*
 * Has every shard do one thing, and tells the control thread when all have. Rounds reach each
 * shard in the order that they were started.
 */
#pragma once

#include "dataplane/crew/worker.h"

/* One shard's part of a round. */
struct errand {
	struct round *round;
	struct post *post;
	struct worker *worker;
	uint64_t started_ns;

	struct message message;
	struct timer timer;
};

struct round_type {
	/* On each shard. `begin` may be NULL; `is_done` is asked until it is, and NULL means yes.
	 */
	void (*begin)(struct errand *errand);
	bool (*is_done)(struct errand *errand);
	/* On the control thread. */
	void (*finished)(struct crew *crew, void *context);
};

struct round {
	const struct round_type *type;
	struct crew *crew;
	void *context;
	unsigned unfinished;
	struct errand errands[];
};

void round_start(struct crew *crew, const struct round_type *type, void *context);

static inline uint64_t errand_age_ns(const struct errand *errand)
{
	return errand->worker->shard.clock.now_ns - errand->started_ns;
}
