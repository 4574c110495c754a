/* Recovery from a log folder's journals, whichever shards wrote them. */
#pragma once

#include "base/clock.h"
#include "base/random.h"
#include "storage/disk/io.h"

/*
 * Puts what the journals hold into the segments, recovers those logs, and then removes the
 * journals. After a failure or a crash it can be run again.
 */
int journals_replay(struct task *task, const char *log_folder, const struct clock *clock,
		    struct random *random) MUST_USE;
