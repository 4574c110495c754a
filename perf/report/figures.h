/* Numbers as a person reads them, in any locale. */
#pragma once

#include "base/common.h"

struct figure {
	char text[32];
};

/* "1,234,567" */
struct figure figure_count(double count);

/* About three digits: "8.52 us", "152 us", "1.40 ms", "12.0 s". */
struct figure figure_time(uint64_t ns);
