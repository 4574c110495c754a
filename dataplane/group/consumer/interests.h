/* What a group's subscriptions come to in one image. Members that subscribe alike share the work.
 */
#pragma once

#include "dataplane/group/consumer/assignors.h"
#include "dataplane/group/consumer/consumer.h"

struct interests {
	const struct topic_image **topics; /* those that anyone subscribes to, by id */
	int32_t topic_count;
	size_t partition_count;

	/* Static members by instance id, and then the others by member id. */
	struct consumer_member **members;
	struct plan_member *subscriptions; /* of each, as indexes into `topics` */
	int32_t member_count;
};

struct interests interests_of(struct group *group, struct arena *scratch);

/* The topic's index, or -1. */
int32_t interests_find(const struct interests *interests, struct uuid topic_id);
