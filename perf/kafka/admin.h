/* What is asked of the cluster around a load. Each waits, and gives false if the loop failed. */
#pragma once

#include "perf/kafka/cluster.h"

#define ADMIN_MAX_CONFIGS 32

struct topic_shape {
	uint32_t partitions;
	uint32_t replicas;	    /* 0 for the broker's default */
	const char *const *configs; /* each "KEY=VALUE" */
	size_t config_count;
};

struct producer_identity {
	int64_t id;
	int16_t epoch;
};

/* Succeeds too if the topic is there already. */
bool admin_create_topic(struct cluster *cluster, const char *name,
			const struct topic_shape *shape) MUST_USE;
bool admin_delete_topic(struct cluster *cluster, const char *name) MUST_USE;

/* Waits until every partition of a watched topic has a leader. */
bool admin_await_leaders(struct cluster *cluster, struct topic *topic) MUST_USE;

bool admin_new_producer(struct cluster *cluster, struct producer_identity *identity) MUST_USE;
