/*
 * Reads every partition of a topic, with one fetch in flight to each leader, and no group. Batches
 * must follow on with no gap: one that does not fails the loop.
 */
#pragma once

#include "perf/kafka/router.h"

struct consumer;

struct consumer_handler {
	/* Borrows a whole batch, whose CRC has not been checked. */
	void (*batch)(struct consumer *consumer, uint32_t partition, struct slice batch);
	void (*fetched)(struct consumer *consumer); /* after a reply's batches; may be NULL */
};

struct consumer {
	struct router router;
	const struct consumer_handler *handler;
	void *owner;
	int64_t *positions;  /* by partition, the next offset to read */
	const int64_t *ends; /* NULL while it follows the tail */
	uint32_t unfinished;
	uint64_t progress_ns;
	uint64_t records, bytes; /* the bytes are of whole batches */
};

/* Copies `starts`. */
void consumer_start(struct consumer *consumer, struct cluster *cluster, const struct topic *topic,
		    const int64_t *starts, const struct consumer_handler *handler, void *owner);

/* Accepts a zeroed consumer, and keeps its counts. */
void consumer_stop(struct consumer *consumer);

/* Borrows the offsets at which to finish. Not reaching them in time fails the loop. */
void consumer_finish_at(struct consumer *consumer, const int64_t *ends);

static inline bool consumer_finished(const struct consumer *consumer)
{
	return consumer->ends && consumer->unfinished == 0;
}
