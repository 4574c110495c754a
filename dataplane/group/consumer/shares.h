/* A set of partitions, as a member holds them or is meant to. */
#pragma once

#include "dataplane/coordinator/machine.h"

struct share {
	struct uuid topic_id;
	int32_t partition;
	int32_t epoch; /* the member's, when it was given the partition */
};

/* Sorted by topic id and then by partition, with no repeats. */
struct shares {
	struct share *items;
	size_t count;
};

void shares_sort(struct shares *shares);
struct share *shares_find(const struct shares *shares, const struct share *wanted);

/* These ignore the epochs. */
size_t shares_count_common(const struct shares *a, const struct shares *b);

static inline bool shares_equal(const struct shares *a, const struct shares *b)
{
	return a->count == b->count && shares_count_common(a, b) == a->count;
}

/* Makes `*kept` a copy, and frees what it held. */
void shares_keep(struct machine_host *host, struct shares *kept, struct shares value);

/* One topic's part of a set. */
struct share_run {
	struct uuid topic_id;
	int32_t *partitions, *epochs;
	int32_t count;
};

int32_t shares_split(const struct shares *shares, struct arena *scratch, struct share_run **runs);

/* Fills any message's array of topics that have an id and partitions. Gives the runs. */
#define SHARES_TO_TOPICS(shares, scratch, array, array_count)                        \
	({                                                                           \
		struct share_run *runs;                                              \
		(array_count) = shares_split(shares, scratch, &runs);                \
		(array) = SCRATCH_ARRAY(scratch, __typeof__(*(array)), array_count); \
		for (int32_t at = 0; at < (array_count); at++) {                     \
			(array)[at].id = runs[at].topic_id;                          \
			(array)[at].partitions = runs[at].partitions;                \
			(array)[at].partition_count = runs[at].count;                \
		}                                                                    \
		runs;                                                                \
	})

/* The reverse, with every epoch the same. It is in the message's order until it is sorted. */
#define SHARES_OF_TOPICS(scratch, array, array_count, of_epoch)                                \
	({                                                                                     \
		size_t total = 0;                                                              \
		for (int32_t at = 0; at < (array_count); at++)                                 \
			total += (size_t)(array)[at].partition_count;                          \
		struct shares made = {SCRATCH_ARRAY(scratch, struct share, total), 0};         \
		for (int32_t at = 0; at < (array_count); at++)                                 \
			for (int32_t in = 0; in < (array)[at].partition_count; in++)           \
				made.items[made.count++] = (struct share){                     \
					(array)[at].id, (array)[at].partitions[in], of_epoch}; \
		made;                                                                          \
	})
