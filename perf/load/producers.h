/*
 * The idempotent producers of a load. Each writes to its share of the partitions in rotation, and
 * after any trouble resends what was not acknowledged, under the same sequence numbers.
 *
 * In a closed loop a producer sends whenever it has room in flight. In an open loop requests fall
 * due on a fixed schedule, and are timed from then however late they leave.
 */
#pragma once

#include "base/hash_table.h"
#include "perf/hdr.h"
#include "perf/kafka/router.h"
#include "perf/load/payload.h"
#include "perf/workload.h"

#define LANE_RING 8
_Static_assert(LANE_RING >= WORKLOAD_MAX_IN_FLIGHT, "a ring covers every batch in flight");

/* One producer's batches to one partition, by number: acknowledged <= next <= issued. */
struct lane {
	uint64_t acknowledged, next, issued;
	uint64_t offset_sum; /* of the acknowledged base offsets */
	uint64_t due_ns[LANE_RING];
};

struct producer {
	struct router router;
	struct producers *all;
	struct producer_identity identity;
	uint32_t first_place; /* of its partitions in `order` */
	struct lane *lanes;
	uint64_t fallen_due, started; /* requests of the open loop */
	struct hash_link by_id;
};

struct producers {
	struct cluster *cluster;
	const struct topic *topic;
	const struct workload *workload;
	const struct payload *payload;
	struct producer *each;
	struct hash_table by_id;
	uint32_t lane_count; /* of each */
	uint32_t *order;     /* the partitions, sorted by leader, twice over */
	uint32_t *places;    /* by partition, where it first is in `order` */

	uint64_t record_limit; /* no request starts once this many records have been issued */
	bool held;	       /* a producer has met that limit */
	uint32_t next_released;

	struct alarm pacer;
	uint64_t began_ns, scheduled;

	uint64_t issued_records, acknowledged_records, acknowledged_requests;
	struct hdr latency;  /* from when a request fell due until its acknowledgement */
	struct hdr lateness; /* until the generator noticed that it was due */
};

/*
 * Gets producer ids and connects, but sends nothing yet. Returns false if the loop failed. Destroy
 * it either way. `all` starts zeroed, and borrows the other arguments.
 */
bool producers_open(struct producers *all, struct cluster *cluster, const struct topic *topic,
		    const struct workload *workload, const struct payload *payload) MUST_USE;
void producers_destroy(struct producers *all);

void producers_start(struct producers *all, uint64_t record_limit);
void producers_allow(struct producers *all, uint64_t record_limit);

/*
 * Starts no more requests, but finishes those begun. Returns how many had fallen due and never
 * left. Those due after `since_ns` count in `latency` with their wait so far, so that a broker
 * which falls behind does not look fast.
 */
uint64_t producers_stop(struct producers *all, uint64_t since_ns);

static inline bool producers_settled(const struct producers *all)
{
	return all->acknowledged_records == all->issued_records;
}

uint64_t producers_retries(const struct producers *all);

/* NULL if it is none of ours. */
struct producer *producers_find(const struct producers *all, int64_t id);

/* NULL if the producer does not write to that partition. */
struct lane *producer_lane(const struct producer *producer, uint32_t partition);
