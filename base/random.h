/* Random numbers: the kernel's for secrets and ids, and a seeded generator for everything else. */
#pragma once

#include "base/common.h"

void random_secure(void *bytes, size_t size);

/* SplitMix64. Any state is a valid seed. */
struct random {
	uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t x = random->state += UINT64_C(0x9e3779b97f4a7c15);

	x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
	return x ^ (x >> 31);
}

static inline uint64_t random_below(struct random *random, uint64_t bound)
{
	return (uint64_t)(((unsigned __int128)random_next(random) * bound) >> 64);
}

void random_fill(struct random *random, void *bytes, size_t size);
