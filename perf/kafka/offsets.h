/* Asks each leader where its logs start or end. */
#pragma once

#include "perf/kafka/cluster.h"

enum log_edge {
	LOG_EDGE_START = -2, /* ListOffsets' own values */
	LOG_EDGE_END = -1,
};

/* Returns an offset for each partition, which the caller frees, or NULL if the loop failed. */
int64_t *offsets_list(struct cluster *cluster, const struct topic *topic, enum log_edge edge);
