/* Reads a segment's batches for a pass, and says of each whether its transaction was aborted. */
#pragma once

#include "storage/compaction/pass.h"

struct source_batch {
	struct slice bytes;
	bool aborted;
};

/* Stops at the first result of `take` that is not 0, and returns it. */
int source_read(struct pass *pass, const struct source *source,
		int (*take)(struct pass *pass, const struct source_batch *batch, void *context),
		void *context) MUST_USE;

/* Runs a query for a task, and waits for its result. */
int source_query(struct task *task, struct log *log,
		 int (*run)(struct task *task, struct log *log, struct log_op *op)) MUST_USE;
