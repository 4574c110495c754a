/*
 * Works out where replicas should go. It only reads the image, so it can run on any thread.
 *
 * It starts from where partitions will be once the moves in progress have ended, so planning again
 * adds nothing. Only active brokers that are not cordoned are given replicas, and no move lessens
 * a partition's spread over racks. Leadership is spread too, by changing the order of replicas,
 * which copies nothing.
 */
#pragma once

#include "control/metadata/image.h"

struct planned_move {
	const struct topic_image *topic;
	const struct partition_image *partition;
	struct broker_ids to;
};

struct broker_load {
	size_t replicas, leaders; /* the second counts those that it is the first replica of */
};

struct planned_broker {
	int32_t id;
	struct broker_load before, after;
};

/* It points into the image. */
struct plan {
	struct planned_move *moves; /* for each partition that changes, or is moving already */
	size_t move_count;
	size_t copy_count;		/* of the replicas that it adds */
	struct planned_broker *brokers; /* by id */
	size_t broker_count;
	int32_t *ids;
};

/* Mends the spread over racks, and evens out the active brokers' replicas as far as racks allow. */
void plan_rebalance(struct plan *plan, const struct image *image);

/* Moves only one broker's replicas. It fails if one has nowhere to go; destroy the plan even so. */
int plan_drain(struct plan *plan, const struct image *image, int32_t broker_id,
	       struct error *error) MUST_USE;

void plan_destroy(struct plan *plan);
