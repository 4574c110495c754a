#include "perf/hdr.h"

#include <math.h>
#include <string.h>

static size_t buckets_in_use(const struct hdr *histogram)
{
	return hdr_bucket(histogram->max) + 1;
}

static uint64_t highest_in(size_t bucket)
{
	size_t shift = MAX(bucket >> HDR_PRECISION_BITS, 1) - 1;

	return ((bucket - (shift << HDR_PRECISION_BITS) + 1) << shift) - 1;
}

void hdr_clear(struct hdr *histogram)
{
	memset(histogram->buckets, 0, buckets_in_use(histogram) * sizeof(histogram->buckets[0]));
	histogram->count = 0;
	histogram->max = 0;
	histogram->sum = 0;
}

void hdr_add(struct hdr *to, const struct hdr *from)
{
	for (size_t i = 0, used = buckets_in_use(from); i < used; i++)
		to->buckets[i] += from->buckets[i];
	to->count += from->count;
	to->sum += from->sum;
	to->max = MAX(to->max, from->max);
}

uint64_t hdr_percentile(const struct hdr *histogram, double percent)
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
