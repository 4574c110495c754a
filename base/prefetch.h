/* Hints that start cache misses early and together. Any address will do: none of them can fault. */
#pragma once

#include "base/common.h"

static inline void prefetch_to_read(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)start + at);
}

/* Takes the lines from other cores in one step. The builtin does so only for a newer -march. */
static inline void prefetch_to_write(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__asm__ volatile("prefetchw (%0)" : : "r"((const char *)start + at));
}
