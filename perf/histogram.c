#include "perf/histogram.h"

#include <math.h>
#include <string.h>

static size_t buckets_in_use(const struct histogram *histogram)
{
	return histogram_bucket(histogram->max) + 1;
}

static uint64_t highest_in(size_t bucket)
{
	size_t shift = MAX(bucket >> HISTOGRAM_PRECISION_BITS, 1) - 1;

	return ((bucket - (shift << HISTOGRAM_PRECISION_BITS) + 1) << shift) - 1;
}

void histogram_clear(struct histogram *histogram)
{
	memset(histogram->buckets, 0, buckets_in_use(histogram) * sizeof(histogram->buckets[0]));
	histogram->count = 0;
	histogram->max = 0;
	histogram->sum = 0;
}

void histogram_add(struct histogram *to, const struct histogram *from)
{
	for (size_t i = 0, used = buckets_in_use(from); i < used; i++)
		to->buckets[i] += from->buckets[i];
	to->count += from->count;
	to->sum += from->sum;
	to->max = MAX(to->max, from->max);
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	/* The margin keeps 99.9% of 1000 from rounding up to 1000. */
	uint64_t rank = (uint64_t)MAX(ceil(percent / 100 * (double)histogram->count - 1e-6), 1);
	uint64_t seen = 0;

	for (size_t i = 0, last = buckets_in_use(histogram) - 1; i < last; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return highest_in(i);
	}
	return histogram->max;
}
