#include "control/controller/elections.h"

#include <stdlib.h>

bool broker_is_active(const struct image *image, int32_t broker_id)
{
	const struct broker_image *broker = image_broker(image, broker_id);

	return broker && !broker->fenced;
}

/* A leader that still can keeps its place. Otherwise the replicas' order decides. */
static int32_t choose_leader(const struct image *image, const struct partition_image *partition)
{
	if (broker_ids_contain(partition->isr, partition->leader) &&
	    broker_is_active(image, partition->leader))
		return partition->leader;
	for (size_t i = 0; i < partition->replicas.count; i++) {
		int32_t id = partition->replicas.items[i];

		if (broker_ids_contain(partition->isr, id) && broker_is_active(image, id))
			return id;
	}
	return NO_BROKER;
}

static void review(struct proposal *proposal, struct uuid topic_id,
		   const struct partition_image *partition, int32_t leaving)
{
	struct partition_image next = *partition;
	int32_t *isr = must_allocate(partition->isr.count, sizeof(*isr));

	next.isr = (struct broker_ids){isr, 0};
	for (size_t i = 0; i < partition->isr.count; i++)
		if (partition->isr.items[i] != leaving || partition->isr.count == 1)
			isr[next.isr.count++] = partition->isr.items[i];
	next.leader = choose_leader(proposal->draft.image, &next);
	if (next.leader != partition->leader || next.isr.count != partition->isr.count) {
		next.leader_epoch += next.leader != partition->leader;
		next.partition_epoch++;

		struct partition_record record = partition_record_of(topic_id, &next);

		proposal_add(proposal, RECORD_PARTITION, &record);
	}
	free(isr);
}

static void review_topic(struct proposal *proposal, const struct topic_image *topic,
			 int32_t broker_id, bool fenced)
{
	struct map partitions = map_copy(&topic->partitions);

	image_for_each(struct partition_image, partition, &partitions)
		if (broker_ids_contain(partition->isr, broker_id))
			review(proposal, topic->id, partition, fenced ? broker_id : NO_BROKER);
	map_release(&partitions);
}

/* Walks copies of the maps, which stay as they are while the draft changes. */
static void set_fenced(struct proposal *proposal, int32_t broker_id, bool fenced)
{
	const struct image *image = proposal->draft.image;
	struct map topics = map_copy(&image->topics);

	proposal_add(
		proposal, RECORD_FENCE,
		&(struct fence_record){broker_id, image_broker(image, broker_id)->epoch, fenced});
	image_for_each(struct topic_image, topic, &topics)
		review_topic(proposal, topic, broker_id, fenced);
	map_release(&topics);
}

void elections_fence(struct proposal *proposal, int32_t broker_id)
{
	set_fenced(proposal, broker_id, true);
}

void elections_unfence(struct proposal *proposal, int32_t broker_id)
{
	set_fenced(proposal, broker_id, false);
}
