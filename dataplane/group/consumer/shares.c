#include "dataplane/group/consumer/shares.h"

#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	const struct share *x = a, *y = b;
	int order = memcmp(&x->topic_id, &y->topic_id, sizeof(x->topic_id));

	return order ? order : (x->partition > y->partition) - (x->partition < y->partition);
}

void shares_sort(struct shares *shares)
{
	size_t kept = 0;

	if (shares->count > 1)
		qsort(shares->items, shares->count, sizeof(*shares->items), compare);
	for (size_t i = 0; i < shares->count; i++)
		if (kept == 0 || compare(&shares->items[kept - 1], &shares->items[i]) != 0)
			shares->items[kept++] = shares->items[i];
	shares->count = kept;
}

struct share *shares_find(const struct shares *shares, const struct share *wanted)
{
	return shares->count > 0
		       ? bsearch(wanted, shares->items, shares->count, sizeof(*wanted), compare)
		       : NULL;
}

size_t shares_count_common(const struct shares *a, const struct shares *b)
{
	size_t common = 0;

	for (size_t i = 0; i < a->count; i++)
		common += shares_find(b, &a->items[i]) != NULL;
	return common;
}

void shares_keep(struct machine_host *host, struct shares *kept, struct shares value)
{
	struct share *copy = NULL;

	if (value.count > 0)
		copy = memcpy(machine_allocate(host, value.count, sizeof(*copy)), value.items,
			      value.count * sizeof(*copy));
	machine_free(host, kept->items);
	*kept = (struct shares){copy, value.count};
}

static bool starts_topic(const struct shares *shares, size_t at)
{
	return at == 0 || !uuid_equal(shares->items[at - 1].topic_id, shares->items[at].topic_id);
}

int32_t shares_split(const struct shares *shares, struct arena *scratch, struct share_run **runs)
{
	int32_t *partitions = SCRATCH_ARRAY(scratch, int32_t, shares->count);
	int32_t *epochs = SCRATCH_ARRAY(scratch, int32_t, shares->count);
	int32_t count = 0;

	for (size_t i = 0; i < shares->count; i++)
		count += starts_topic(shares, i);
	*runs = SCRATCH_ARRAY(scratch, struct share_run, count);
	count = 0;
	for (size_t i = 0; i < shares->count; i++) {
		if (starts_topic(shares, i))
			(*runs)[count++] = (struct share_run){shares->items[i].topic_id,
							      &partitions[i], &epochs[i], 0};
		partitions[i] = shares->items[i].partition;
		epochs[i] = shares->items[i].epoch;
		(*runs)[count - 1].count++;
	}
	return count;
}
