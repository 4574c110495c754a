/*
 * One step from a leader, taken on a follower's log.
 *
 * Every step names where it expects the log to end, and is taken only if the log ends there. So a
 * step that was delayed on an old connection, or is sent twice, can do no harm.
 */
#pragma once

#include "dataplane/partition/partition.h"
#include "dataplane/partition/replication/messages.h"

/* Zero it, and set the visit's `finished` and the next three. */
struct follower_step {
	struct visit visit;
	int32_t leader;
	const struct replicate_request_step *asked;
	struct replicate_response_result
		*result; /* filled in but for its error, which is the visit's */

	struct slice rest; /* batches that are not appended yet */
	struct log_op op;
	bool start_moved;
};

/* Finishes once the log is safe up to the end that it reports. */
void follower_step_start(struct follower_step *step, struct partition_table *home);

/* Finishes the steps whose records are safe. */
void follower_acknowledge(struct partition *partition);
