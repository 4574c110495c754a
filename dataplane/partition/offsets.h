/* Finding an offset in a partition, and moving the offset that it starts at. */
#pragma once

#include "dataplane/partition/visit.h"

/* The timestamps that ListOffsets gives a meaning of their own. */
enum offset_query {
	OFFSET_LATEST = -1,
	OFFSET_EARLIEST = -2,
	OFFSET_MAX_TIMESTAMP = LOG_MAX_TIMESTAMP,
	OFFSET_EARLIEST_LOCAL = -4,
	OFFSET_LATEST_TIERED = -5,
	OFFSET_EARLIEST_PENDING_UPLOAD = -6,
};

struct offset_lookup {
	struct visit visit;
	struct log_search search; /* set its timestamp; its results are the lookup's */
	bool read_committed;
	int64_t visible_end;
};

void offset_lookup_start(struct offset_lookup *lookup, struct partition_table *home);

#define DELETE_ALL_COMMITTED (-1)

/* Finishes once the new start is durable on every in-sync replica. */
struct record_deletion {
	struct visit visit;
	int64_t offset; /* records before this go; then, where the log starts */
	struct log_op op;
};

void record_deletion_start(struct record_deletion *deletion, struct partition_table *home);

/* Finishes the deletions that every in-sync replica has made. */
void deletions_acknowledge(struct partition *partition);

/* Where a leader epoch ends, by which a consumer notices that the log was truncated. */
struct epoch_lookup {
	struct visit visit;
	int32_t epoch;
	struct log_epoch end;
};

void epoch_lookup_start(struct epoch_lookup *lookup, struct partition_table *home);
