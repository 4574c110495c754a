#include "perf/report/figures.h"

#include <stdio.h>

struct figure figure_count(double count)
{
	struct figure figure = {0};
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%ju", (uintmax_t)(count + 0.5));

	for (int from = 0, to = 0; from < length; from++) {
		if (from > 0 && (length - from) % 3 == 0)
			figure.text[to++] = ',';
		figure.text[to++] = digits[from];
	}
	return figure;
}

struct figure figure_time(uint64_t ns)
{
	static const char *const units[] = {"us", "ms", "s"};
	struct figure figure;
	double value = (double)ns / 1000;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.*f %s", (value < 99.95) + (value < 9.995),
		 value, units[unit]);
	return figure;
}
