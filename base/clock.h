/* Time. A loop reads the clock once a turn and hands the reading on, so simulations can fake it. */
#pragma once

#include <time.h>

#include "base/common.h"

struct clock {
	uint64_t now_ns; /* monotonic */
	int64_t wall_ms; /* since the Unix epoch; may jump */
};

static inline uint64_t clock_monotonic_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline int64_t clock_wall_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (int64_t)time.tv_sec * 1000 + time.tv_nsec / (int64_t)NS_PER_MS;
}

/* The wall clock is read only when a new millisecond has begun. */
static inline void clock_update(struct clock *clock)
{
	uint64_t now_ns = clock_monotonic_ns();

	if (now_ns / NS_PER_MS != clock->now_ns / NS_PER_MS)
		clock->wall_ms = clock_wall_ms();
	clock->now_ns = now_ns;
}
