/* Sequence numbers and timestamps, which are compared modulo 2^32. */
#pragma once

#include "base/common.h"

/* From `start` up to, but not including, `end`. */
struct tcp_range {
	uint32_t start, end;
};

static inline bool before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static inline bool after(uint32_t a, uint32_t b)
{
	return before(b, a);
}

/* Whether it is from `first` to `last`, both included. */
static inline bool within(uint32_t sequence, uint32_t first, uint32_t last)
{
	return sequence - first <= last - first;
}

static inline uint32_t earlier(uint32_t a, uint32_t b)
{
	return before(a, b) ? a : b;
}

static inline uint32_t later(uint32_t a, uint32_t b)
{
	return after(a, b) ? a : b;
}
