/* A stand-in for compaction: merges closed segments, leaving out what model_may_drop allows. */
#pragma once

#include "storage/log/replace.h"

struct thinner {
	struct task task;
	struct log *log;
	uint32_t first, count; /* of the segments */
	unsigned replaced;     /* how many times it has succeeded */
};

/* Does nothing if it is already running, or the log has no closed segment. */
void thinner_start(struct thinner *thinner, struct log *log, struct random *random);
