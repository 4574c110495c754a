/* The broker's assignors. They see only numbers: topics and members are indexes into a plan. */
#pragma once

#include "dataplane/coordinator/machine.h"

#define NO_OWNER (-1)

struct plan_topic {
	int32_t partition_count;
	int32_t *owners; /* of each partition: a member that subscribes to it, or NO_OWNER */
};

struct plan_member {
	const int32_t *topics; /* in rising order */
	size_t topic_count;
};

/* Every topic has a subscriber. Members come in an order that a static one's restart preserves. */
struct plan {
	struct plan_topic *topics;
	int32_t topic_count;
	const struct plan_member *members;
	int32_t member_count;
};

struct assignor {
	const char *name;
	/* Finds the owners as they were, and gives every partition one. */
	void (*assign)(struct plan *plan, struct arena *scratch);
};

/* Evens out the members' counts, and moves as few partitions as it can. */
extern const struct assignor uniform_assignor;

/* NULL unless it is in group.consumer.assignors. A null name gives the first of those. */
const struct assignor *assignor_find(const struct settings *settings, struct slice name);
