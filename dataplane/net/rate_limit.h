/* A token bucket, kept as the time at which it will be full again. A zeroed one is full. */
#pragma once

#include "base/common.h"

struct rate_limit {
	uint64_t full_ns;
};

/* Takes a token. One comes back every `interval_ns`, and the bucket holds `burst`. */
static inline bool rate_limit_take(struct rate_limit *limit, uint64_t now_ns, uint64_t interval_ns,
				   unsigned burst)
{
	uint64_t full_ns = MAX(limit->full_ns, now_ns) + interval_ns;

	if (full_ns - now_ns > interval_ns * burst)
		return false;
	limit->full_ns = full_ns;
	return true;
}
