/* What a start does to the folders before any shard runs. */
#pragma once

#include "storage/folders/folders.h"

/*
 * Creates, locks, checks, stamps and recovers them. A folder that is not this node's refuses the
 * start, before any is changed. One whose disk fails goes offline, unless it is the metadata's or
 * the last. `clock` may be NULL for the real one.
 */
int folders_start(struct task *task, struct folders *folders, const struct clock *clock,
		  struct error *error) MUST_USE;
