/* Which topics an import takes, and the replica of each partition. Making it only reads. */
#pragma once

#include "app/import/import.h"
#include "storage/tools/kafka/source.h"

struct planned_topic {
	const struct kafka_topic *kafka;
	struct kafka_replica *replicas; /* one for each partition */
	uint64_t bytes;
	bool done; /* by an earlier run */
};

struct import_plan {
	struct kafka_source source;
	struct planned_topic *topics;
	size_t topic_count;
};

/* Free it even if this fails. */
int import_plan_make(struct tool *tool, const struct import_options *options,
		     struct import_plan *plan) MUST_USE;
void import_plan_free(struct import_plan *plan);
