#include "control/controller/partition_edit.h"

#include <stdlib.h>

bool broker_is_active(const struct image *image, int32_t broker_id)
{
	const struct broker_image *broker = image_broker(image, broker_id);

	return broker && !broker->fenced;
}

void ids_add(struct broker_ids *ids, int32_t id)
{
	if (!broker_ids_contain(*ids, id))
		((int32_t *)ids->items)[ids->count++] = id;
}

bool ids_remove(struct broker_ids *ids, int32_t id)
{
	size_t count = ids->count;

	ids->count = 0;
	for (size_t i = 0; i < count; i++)
		if (ids->items[i] != id)
			((int32_t *)ids->items)[ids->count++] = ids->items[i];
	return ids->count != count;
}

struct partition_edit partition_edit_begin(struct proposal *proposal,
					   const struct topic_image *topic,
					   const struct partition_image *partition)
{
	struct partition_edit edit = {
		proposal,  topic->id,  (size_t)topic->config.min_insync_replicas,
		partition, *partition, false};
	struct broker_ids *lists[] = {&edit.next.isr, &edit.next.eligible, &edit.next.former,
				      &edit.next.offline};
	int32_t *space =
		must_allocate(ARRAY_SIZE(lists) * partition->replicas.count, sizeof(*space));

	edit.min_isr = MIN(edit.min_isr, partition->replicas.count);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++, space += partition->replicas.count) {
		if (lists[i]->count)
			memcpy(space, lists[i]->items, lists[i]->count * sizeof(*space));
		lists[i]->items = space;
	}
	return edit;
}

void partition_edit_drop(struct partition_edit *edit, int32_t id)
{
	if (ids_remove(&edit->next.isr, id) && edit->next.isr.count < edit->min_isr)
		ids_add(&edit->next.eligible, id);
}

void partition_edit_crown(struct partition_edit *edit, int32_t id, bool unclean)
{
	edit->next.leader = id;
	ids_add(&edit->next.isr, id);
	if (unclean)
		edit->next.eligible.count = edit->next.former.count = 0;
}

void partition_edit_prefer(struct partition_edit *edit)
{
	if (broker_ids_contain(edit->next.isr, edit->next.replicas.items[0]))
		edit->next.leader = edit->next.replicas.items[0];
}

/* The replicas' order decides. */
static int32_t first_active(const struct partition_edit *edit, struct broker_ids among)
{
	for (size_t i = 0; i < edit->next.replicas.count; i++) {
		int32_t id = edit->next.replicas.items[i];

		if (broker_ids_contain(among, id) && !broker_ids_contain(edit->next.offline, id) &&
		    broker_is_active(edit->proposal->draft.image, id))
			return id;
	}
	return NO_BROKER;
}

static void elect(struct partition_edit *edit)
{
	struct partition_image *next = &edit->next;

	next->leader = first_active(edit, next->isr);
	if (next->leader != NO_BROKER)
		return;

	/* An only replica has no other to be compared with. */
	int32_t id =
		first_active(edit, next->replicas.count == 1 ? next->replicas : next->eligible);

	if (id != NO_BROKER)
		partition_edit_crown(edit, id, false);
}

static void tidy_lists(struct partition_edit *edit)
{
	struct partition_image *next = &edit->next;

	if (next->isr.count >= edit->min_isr)
		next->eligible.count = next->former.count = 0;
	for (size_t i = 0; i < next->isr.count; i++) {
		ids_remove(&next->eligible, next->isr.items[i]);
		ids_remove(&next->former, next->isr.items[i]);
	}
	/* Every complete replica has lost its folder, so the best of all will have to do. */
	if (!next->isr.count && !next->eligible.count && !next->former.count)
		for (size_t i = 0; i < next->replicas.count; i++)
			ids_add(&next->former, next->replicas.items[i]);
}

void partition_edit_commit(struct partition_edit *edit)
{
	struct partition_image *next = &edit->next;

	if (!broker_ids_contain(next->isr, next->leader))
		elect(edit);
	tidy_lists(edit);
	if (edit->forced || !partition_images_equal(edit->before, next)) {
		next->leader_epoch += next->leader != edit->before->leader;
		next->partition_epoch++;

		struct partition_record record = partition_record_of(edit->topic_id, next);

		proposal_add(edit->proposal, RECORD_PARTITION, &record);
	}
	free((void *)next->isr.items);
}
