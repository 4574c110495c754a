#include "control/controller/internal_topics.h"

#include <stdlib.h>

#include "control/controller/placement.h"
#include "control/controller/reassignment.h"

static const struct {
	const char *name;
	size_t settings; /* the place of its struct internal_topic_settings */
} topics[] = {
	{"__consumer_offsets", offsetof(struct settings, offsets.topic)},
	{"__transaction_state", offsetof(struct settings, transactions.topic)},
};

static size_t configured_factor(const struct image *image, size_t which)
{
	const struct internal_topic_settings *settings =
		(const void *)((const char *)image->settings + topics[which].settings);

	return (size_t)settings->replication_factor;
}

int32_t internal_topic_factor(const struct image *image, struct slice name)
{
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		if (slice_equal(name, slice_of(topics[i].name)))
			return (int32_t)MIN(configured_factor(image, i),
					    MAX(placement_choice(image).count, 1));
	return 0;
}

/* The newcomer goes first in its share of the partitions, so that it will lead that share. */
static void add_replica(struct proposal *proposal, const struct topic_image *topic,
			const struct partition_image *partition, int32_t broker_id)
{
	struct broker_ids before = partition_target(partition);
	struct broker_ids target = {must_allocate(before.count + 1, sizeof(int32_t)), 0};
	struct partition_edit edit = partition_edit_begin(proposal, topic, partition);

	if ((size_t)partition->index % (before.count + 1) == before.count)
		ids_add(&target, broker_id);
	for (size_t i = 0; i < before.count; i++)
		ids_add(&target, before.items[i]);
	ids_add(&target, broker_id);
	reassignment_begin(&edit, target, partition->move_rate);
	partition_edit_commit(&edit);
	free((void *)target.items);
}

static void grow(struct proposal *proposal, size_t which, int32_t broker_id)
{
	const struct image *image = proposal->draft.image;
	struct slice name = slice_of(topics[which].name);
	const struct topic_image *topic = image_topic_by_name(image, name);

	for (int32_t index = 0; topic && index < topic->partition_count; index++) {
		const struct partition_image *partition = topic_partition(topic, index);

		if (partition_target(partition).count >= configured_factor(image, which) ||
		    broker_ids_contain(partition->replicas, broker_id))
			continue;
		add_replica(proposal, topic, partition, broker_id);
		topic = image_topic_by_name(image, name);
	}
}

void internal_topics_grow(struct proposal *proposal, int32_t broker_id)
{
	if (broker_is_cordoned(proposal->draft.image, broker_id))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		grow(proposal, i, broker_id);
}
