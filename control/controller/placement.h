/*
 * Chooses the brokers for new partitions. Leaders go round the brokers, a partition's replicas are
 * in as many racks as can be, and a fenced broker is used only when the others are too few. A
 * cordoned one is never used.
 */
#pragma once

#include "control/metadata/image.h"

struct placement {
	struct candidate *candidates; /* the active ones first */
	size_t count, active_count, rack_count;
	uint32_t *rack_replicas; /* of the partition being placed */
	uint64_t turn;
};

/* The brokers that there are to choose from. */
struct placement_choice {
	size_t count, active_count;
};

struct placement_choice placement_choice(const struct image *image);

/* `start` is any number, and says which broker leads first. */
void placement_begin(struct placement *placement, const struct image *image, uint32_t start);
void placement_end(struct placement *placement);

/* Needs an active broker, and `count` brokers in all. The first replica is active. */
void placement_next(struct placement *placement, int32_t *replicas, size_t count);
