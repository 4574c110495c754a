/*
 * A visit carries one operation from any shard, its *home*, to the shard that owns the partition,
 * and back. When the two are the same it is a plain call, which may finish before it returns.
 *
 * Visits from one home to one partition arrive in the order that they were started. From the start
 * until `finished`, the visit and all that it points to belong to the owner.
 */
#pragma once

#include "dataplane/partition/table.h"
#include "protocol/batch.h"
#include "protocol/errors.h"

struct partition;

struct visit {
	struct message message;

	/* Set by whoever starts it. */
	struct partition_key key;
	int32_t leader_epoch; /* the one that the client knows, or NO_LEADER_EPOCH */
	bool to_follower;     /* it is from the partition's leader */
	uint64_t deadline_ns; /* for waiting on other brokers */
	void (*finished)(struct visit *visit);

	int16_t error; /* the result: one of Kafka's codes */

	void (*run)(struct visit *visit, struct partition *partition);
	bool to_any_replica;
	struct partition_table *home, *owner;
	unsigned home_shard; /* so that the owner reads nothing of the home's */
	int64_t image_offset;
	struct link link;
};

/* `run` is called on the owner, with a partition that is open, and led there unless `to_follower`.
 */
void visit_start(struct visit *visit, struct partition_table *home,
		 void (*run)(struct visit *visit, struct partition *partition));

/* The same, and the owner prefetches `payload`. */
void visit_start_with(struct visit *visit, struct partition_table *home, const void *payload,
		      void (*run)(struct visit *visit, struct partition *partition));

/* For a reader, whom a follower that is in sync may serve too. */
void visit_start_reading(struct visit *visit, struct partition_table *home, bool from_any_replica,
			 void (*run)(struct visit *visit, struct partition *partition));

/* The rest are for the owner. Finishing sends the visit home. */
void visit_finish(struct visit *visit, int16_t error);

/* Both empty the list first, so a visit may join it again. Retrying repeats the arrival. */
void visits_retry(struct list *visits);
void visits_fail(struct list *visits, int16_t error);

/* Fails those whose deadline has passed, and returns the next deadline. */
uint64_t visits_expire(struct list *visits, uint64_t now_ns);

/* Kafka's code for the result of an operation on a log. */
int16_t visit_error_of(int result);
