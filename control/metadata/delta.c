/*
 * A delta is found by comparing two images, which skips all that they share. So it is the same
 * whether they are one record apart or many, or the later one came from a snapshot.
 */
#include "control/metadata/delta.h"

#include <stdlib.h>

#include "base/check.h"
#include "control/metadata/topic_configs.h"

/* Room for one more item in an array whose capacity is its count rounded up to a power of two. */
static void *grow(const void *items, size_t count, size_t size)
{
	return count & (count - 1) ? (void *)items
				   : must_resize((void *)items, MAX(2 * count, 1), size);
}

static void note_partition(void *context, const struct map_entry *before,
			   const struct map_entry *after)
{
	struct topic_change *change = context;
	const struct partition_image *partition = (const struct partition_image *)after;

	if (!after ||
	    (before && partition_images_equal((const struct partition_image *)before, partition)))
		return;

	int32_t *indexes = grow(change->partitions, change->partition_count, sizeof(*indexes));

	indexes[change->partition_count++] = partition->index;
	change->partitions = indexes;
}

static int order_indexes(const void *a, const void *b)
{
	return *(const int32_t *)a - *(const int32_t *)b;
}

static void note_topic(void *context, const struct map_entry *before, const struct map_entry *after)
{
	static const struct map none;
	struct delta *delta = context;
	struct topic_change change = {.before = (const struct topic_image *)before,
				      .after = (const struct topic_image *)after};

	if (after)
		map_compare(before ? &change.before->partitions : &none, &change.after->partitions,
			    note_partition, &change);
	if (change.partition_count)
		qsort((void *)change.partitions, change.partition_count, sizeof(int32_t),
		      order_indexes);
	if (before && after) {
		change.config_changed =
			!topic_configs_equal(&change.before->config, &change.after->config);
		if (!change.config_changed && !change.partition_count)
			return;
	}

	struct topic_change *changes = grow(delta->topics, delta->topic_count, sizeof(*changes));

	changes[delta->topic_count++] = change;
	delta->topics = changes;
}

/* Deletions first, then by name, so that every broker sees the same order. */
static int order_changes(const void *first, const void *second)
{
	const struct topic_change *a = first, *b = second;

	if (!a->after != !b->after)
		return a->after ? 1 : -1;
	return strcmp((const char *)(a->after ? a->after : a->before)->name.data,
		      (const char *)(b->after ? b->after : b->before)->name.data);
}

/* A registration's other fields never change within its epoch, and no publisher acts on a cordon.
 */
static void note_broker(void *context, const struct map_entry *before,
			const struct map_entry *after)
{
	const struct broker_image *a = (const struct broker_image *)before,
				  *b = (const struct broker_image *)after;

	if (!a || !b || a->epoch != b->epoch || a->fenced != b->fenced)
		((struct delta *)context)->brokers_changed = true;
}

static bool any_differs(const struct map *before, const struct map *after, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (before[i].root != after[i].root)
			return true;
	return false;
}

const struct delta *delta_between(const struct image *before, const struct image *after)
{
	struct delta *delta = must_allocate(1, sizeof(*delta));

	*delta = (struct delta){
		.before = image_retain(before),
		.after = image_retain(after),
		.acls_changed = any_differs(before->acls, after->acls, ACL_MAPS),
		.quotas_changed = any_differs(before->quotas, after->quotas, QUOTA_MAPS),
		.credentials_changed = any_differs(&before->credentials, &after->credentials, 1),
		.tokens_changed = any_differs(&before->tokens, &after->tokens, 1),
		.references = 1,
	};
	map_compare(&before->brokers, &after->brokers, note_broker, delta);
	map_compare(&before->topics, &after->topics, note_topic, delta);
	if (delta->topic_count)
		qsort((void *)delta->topics, delta->topic_count, sizeof(*delta->topics),
		      order_changes);
	return delta;
}

const struct delta *delta_retain(const struct delta *delta)
{
	((struct delta *)delta)->references++;
	return delta;
}

void delta_release(const struct delta *delta)
{
	struct delta *owned = (struct delta *)delta;

	if (--owned->references)
		return;
	for (size_t i = 0; i < owned->topic_count; i++)
		free((void *)owned->topics[i].partitions);
	free((void *)owned->topics);
	image_release(owned->before);
	image_release(owned->after);
	free(owned);
}
