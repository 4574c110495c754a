/*
 * Checks the logs against what was acknowledged, once the producers have settled. Each function
 * fails the loop with the first difference, and then gives false.
 */
#pragma once

#include "perf/load/producers.h"

enum read_back {
	READ_BACK_ALL,
	READ_BACK_TAIL, /* about the last MiB of each partition */
	READ_BACK_NONE,
};

/* Where each partition's log ended before the load, and after it. */
struct growth {
	int64_t *starts, *ends;
};

/* Each log grew by exactly the records that were acknowledged for it. */
bool check_growth(const struct producers *all, const struct growth *growth) MUST_USE;

/*
 * After check_growth: each producer's batches are there once, in order, with the bytes that were
 * sent, and (when all are read) at the offsets that were acknowledged. Counts the records read.
 */
bool check_read_back(const struct producers *all, const struct growth *growth,
		     enum read_back extent, uint64_t *records) MUST_USE;
