/* What the tests of this folder share. */
#pragma once

#include <inttypes.h>

#include "base/bytes.h"
#include "tests/unit/unit.h"

#define assert_slice(actual, expected)                                  \
	do {                                                            \
		struct slice a_ = (actual), e_ = (expected);            \
		assert_int_equal(a_.size, e_.size);                     \
		assert_int_equal(!a_.data, !e_.data);                   \
		if (a_.size)                                            \
			assert_memory_equal(a_.data, e_.data, a_.size); \
	} while (0)

/* In a block of just its size, so that the sanitizers see a read past the end. To be freed. */
static inline uint8_t *exact_copy(struct slice bytes)
{
	uint8_t *copy = malloc(MAX(bytes.size, 1));

	if (!copy)
		abort();
	return bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy;
}

/* Runs a seeded test from MILLRACE_SEED, for MILLRACE_SEEDS seeds. */
static inline void run_seeds(void (*run)(uint64_t seed), uint64_t usual_count)
{
	uint64_t first = unit_setting("MILLRACE_SEED", 1);
	uint64_t count = unit_setting("MILLRACE_SEEDS",
				      usual_count * (unit_setting("MILLRACE_LONG", 0) ? 50 : 1));

	for (uint64_t seed = first; seed < first + count; seed++)
		run(seed);
}

#define assert_seeded(seed, condition)                                               \
	do {                                                                         \
		if (!(condition))                                                    \
			fail_msg("MILLRACE_SEED=%" PRIu64 ": %s", seed, #condition); \
	} while (0)
