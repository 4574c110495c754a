/* Appending a validated batch as the partition's leader, and waiting until it is committed. */
#pragma once

#include "dataplane/partition/visit.h"

struct append {
	struct visit visit;
	struct slice batch;
	bool acknowledged; /* false for acks=0: finish as soon as it is in the log */

	/* Results. */
	struct log_appended appended;
	int64_t log_start;
};

/*
 * Appends at once if this shard owns the partition and nothing is in the way, and is then done with
 * the batch's bytes. If it returns false it has done nothing: use append_start.
 */
bool append_try(struct append *append, struct partition_table *home) MUST_USE;

/* Borrows the batch until the visit has finished. */
void append_start(struct append *append, struct partition_table *home);

/* Finishes the appends whose records are committed. */
void appends_acknowledge(struct partition *partition);
