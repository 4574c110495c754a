/* One load on one topic: connect, warm up, measure, let it settle, and check the logs. */
#pragma once

#include "perf/load/consumer.h"
#include "perf/options.h"
#include "perf/results.h"

struct trial {
	/* Set these, and zero the rest. */
	const struct options *options;
	struct cluster *cluster;
	const struct topic *topic;
	const struct topic *backlog_topic; /* may be NULL */

	struct results results;

	struct payload payload;
	struct producers producers;
	struct growth growth, backlog;
	struct consumer *consumers, backlog_reader;
	struct hdr delivery;
	uint64_t record_budget;
	uint64_t lead_records; /* how far a closed loop may run ahead of its slowest consumer */
	bool producing;
};

/* False if the loop failed, in which case the results may still have been measured. */
bool trial_run(struct trial *trial) MUST_USE;

/* Comes after loop_stop, since streams borrow the payload. Accepts one that never ran. */
void trial_destroy(struct trial *trial);
