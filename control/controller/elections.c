#include "control/controller/elections.h"

#define EPOCHS_SKIPPED 1000

struct sweep {
	struct proposal *proposal;
	int32_t broker_id; /* only its partitions are visited; NO_BROKER for all */
	void (*change)(struct partition_edit *edit, int32_t broker_id); /* or NULL */
};

/* Walks copies of the maps, which stay as they are while the draft changes. */
static void sweep_topic(const struct sweep *sweep, struct uuid topic_id)
{
	const struct image *image = sweep->proposal->draft.image;
	struct map partitions = map_copy(&image_topic_by_id(image, topic_id)->partitions);

	image_for_each(struct partition_image, partition, &partitions) {
		if (sweep->broker_id != NO_BROKER &&
		    !broker_ids_contain(partition->replicas, sweep->broker_id))
			continue;

		struct partition_edit edit = partition_edit_begin(
			sweep->proposal, image_topic_by_id(image, topic_id), partition);

		if (sweep->change)
			sweep->change(&edit, sweep->broker_id);
		partition_edit_commit(&edit);
	}
	map_release(&partitions);
}

static void sweep_all(struct sweep sweep)
{
	draft_resolve_configs(&sweep.proposal->draft);

	struct map topics = map_copy(&sweep.proposal->draft.image->topics);

	image_for_each(struct topic_image, topic, &topics)
		sweep_topic(&sweep, topic->id);
	map_release(&topics);
}

static void set_fenced(struct proposal *proposal, int32_t broker_id, bool fenced)
{
	int64_t epoch = image_broker(proposal->draft.image, broker_id)->epoch;

	proposal_add(proposal, RECORD_FENCE, &(struct fence_record){broker_id, epoch, fenced});
}

void elections_fence(struct proposal *proposal, int32_t broker_id)
{
	set_fenced(proposal, broker_id, true);
	sweep_all((struct sweep){proposal, broker_id, partition_edit_drop});
}

void elections_unfence(struct proposal *proposal, int32_t broker_id)
{
	set_fenced(proposal, broker_id, false);
	sweep_all((struct sweep){proposal, broker_id, NULL});
}

static void restart(struct partition_edit *edit, int32_t id)
{
	partition_edit_drop(edit, id);
	ids_remove(&edit->next.offline, id);
	if (ids_remove(&edit->next.eligible, id))
		ids_add(&edit->next.former, id);
}

static void wipe(struct partition_edit *edit, int32_t id)
{
	restart(edit, id);
	ids_remove(&edit->next.former, id);
}

void elections_restart(struct proposal *proposal, int32_t broker_id, bool wiped)
{
	sweep_all((struct sweep){proposal, broker_id, wiped ? wipe : restart});
}

static void prefer(struct partition_edit *edit, int32_t id UNUSED)
{
	partition_edit_prefer(edit);
}

void elections_prefer(struct proposal *proposal)
{
	sweep_all((struct sweep){proposal, NO_BROKER, prefer});
}

void elections_review_topic(struct proposal *proposal, struct uuid topic_id)
{
	sweep_topic(&(struct sweep){proposal, NO_BROKER, NULL}, topic_id);
}

void elections_review(struct proposal *proposal)
{
	sweep_all((struct sweep){proposal, NO_BROKER, NULL});
}

/* The in-sync set may be out of date too, so every replica's log is compared. */
static void skip_epochs(struct partition_edit *edit, int32_t id UNUSED)
{
	edit->next.leader_epoch += EPOCHS_SKIPPED;
	edit->next.isr.count = edit->next.eligible.count = edit->next.former.count = 0;
}

void elections_skip_epochs(struct proposal *proposal)
{
	sweep_all((struct sweep){proposal, NO_BROKER, skip_epochs});
}
