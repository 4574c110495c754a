/* What every unit test includes: cmocka, after the headers that it needs, and a test's seed. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* Reads a number such as MILLRACE_SEED or MILLRACE_SEEDS from the environment. */
static inline uint64_t unit_setting(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : fallback;
}
