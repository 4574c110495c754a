/*
 * Finishes the deletion of topics, and tells the controller once their data is gone from this
 * broker. The cluster remembers a deleted topic until then, so a crash cannot strand its files.
 */
#include <stdlib.h>

#include "base/check.h"
#include "dataplane/crew/errand.h"

/* With a log folder offline it never ends, and the next start takes it up again. */
#define PATIENCE_NS (60 * NS_PER_S)

struct purge {
	int64_t offset;
	const struct image
		*sweep_by; /* at a start, for what was deleted while the broker was down */
	atomic_bool incomplete;
};

/* A replica that has moved away is as unwanted as a deleted one. An unknown topic is neither. */
static bool is_unwanted(void *context, struct uuid topic_id, int32_t index)
{
	const struct image *image = context;
	const struct topic_image *topic = image_topic_by_id(image, topic_id);
	const struct partition_image *partition = topic ? topic_partition(topic, index) : NULL;

	if (partition)
		return !broker_ids_contain(partition->replicas, image->settings->node_id) &&
		       partition->leader != NO_BROKER;
	return image_topic_was_deleted(image, topic_id);
}

static void begin(struct errand *errand)
{
	const struct purge *purge = errand->round->context;

	if (purge->sweep_by && errand->post->index == 0)
		store_delete_unwanted(errand->worker->shard.store, is_unwanted,
				      (void *)purge->sweep_by);
}

static bool is_done(struct errand *errand)
{
	struct purge *purge = errand->round->context;

	if (!store_deleting(errand->worker->shard.store))
		return true;
	if (!errand->worker->closing && errand_age_ns(errand) < PATIENCE_NS)
		return false;
	atomic_store(&purge->incomplete, true);
	return true;
}

static void finished(struct crew *crew, void *context)
{
	struct purge *purge = context;

	if (!atomic_load(&purge->incomplete) && !crew->closing)
		control_report_purged(crew->options.control, purge->offset);
	free(purge);
}

void crew_purge(struct crew *crew, const struct delta *delta)
{
	static const struct round_type purging = {begin, is_done, finished};
	bool starting = !crew->first_image;
	bool deletes = delta->topic_count > 0 && !delta->topics[0].after;

	/* A topic may have been made and deleted between two images, and so be in no delta. */
	if (!starting && !deletes &&
	    delta->after->deleted_topics.count <= delta->before->deleted_topics.count)
		return;

	struct purge *purge = must_allocate(1, sizeof(*purge));

	purge->offset = delta->after->offset;
	if (starting)
		purge->sweep_by = crew->first_image = image_retain(delta->after);
	round_start(crew, &purging, purge);
}
