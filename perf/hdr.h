/*
 * A high-dynamic-range histogram of nanoseconds. Each doubling has 1024 buckets, so a reported
 * value is at most 0.1% above the true one, and never below it. A zeroed histogram is empty.
 */
#pragma once

#include "base/common.h"

#define HDR_PRECISION_BITS 10
#define HDR_RANGE_BITS 42 /* 73 minutes; anything longer shares the last bucket */
#define HDR_BUCKETS ((HDR_RANGE_BITS - HDR_PRECISION_BITS + 1) << HDR_PRECISION_BITS)

struct hdr {
	uint64_t count;
	uint64_t max;
	double sum;
	uint64_t buckets[HDR_BUCKETS];
};

static inline size_t hdr_bucket(uint64_t value)
{
	value = MIN(value, (UINT64_C(1) << HDR_RANGE_BITS) - 1);

	int top_bit = 63 - __builtin_clzll(value | 1U << HDR_PRECISION_BITS);
	int shift = top_bit - HDR_PRECISION_BITS;
	return ((size_t)shift << HDR_PRECISION_BITS) + (value >> shift);
}

static inline void hdr_record(struct hdr *histogram, uint64_t value)
{
	histogram->buckets[hdr_bucket(value)]++;
	histogram->count++;
	histogram->sum += (double)value;
	histogram->max = MAX(histogram->max, value);
}

void hdr_clear(struct hdr *histogram);
void hdr_add(struct hdr *to, const struct hdr *from);

/* The least value that this percentage of all values does not exceed. Zero when empty. */
uint64_t hdr_percentile(const struct hdr *histogram, double percent);
