/*
 * A high-dynamic-range histogram of nanoseconds. Each doubling has 1024 buckets, so a reported
 * value is at most 0.1% above the true one, and never below it. A zeroed histogram is empty.
 */
#pragma once

#include "base/common.h"

#define HISTOGRAM_PRECISION_BITS 10
#define HISTOGRAM_RANGE_BITS 42 /* 73 minutes; anything longer shares the last bucket */
#define HISTOGRAM_BUCKETS \
	((HISTOGRAM_RANGE_BITS - HISTOGRAM_PRECISION_BITS + 1) << HISTOGRAM_PRECISION_BITS)

struct histogram {
	uint64_t count;
	uint64_t max;
	double sum;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline size_t histogram_bucket(uint64_t value)
{
	value = MIN(value, (UINT64_C(1) << HISTOGRAM_RANGE_BITS) - 1);

	int top_bit = 63 - __builtin_clzll(value | 1U << HISTOGRAM_PRECISION_BITS);
	int shift = top_bit - HISTOGRAM_PRECISION_BITS;
	return ((size_t)shift << HISTOGRAM_PRECISION_BITS) + (value >> shift);
}

static inline void histogram_record(struct histogram *histogram, uint64_t value)
{
	histogram->buckets[histogram_bucket(value)]++;
	histogram->count++;
	histogram->sum += (double)value;
	histogram->max = MAX(histogram->max, value);
}

void histogram_clear(struct histogram *histogram);
void histogram_add(struct histogram *to, const struct histogram *from);

/* The least value that this percentage of all values does not exceed. Zero when empty. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
