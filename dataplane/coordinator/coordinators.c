#include "dataplane/coordinator/coordinator.h"

#include <stdlib.h>

#define RELOAD_PAUSE_NS (250 * NS_PER_MS)

DEFINE_COUNTER_TABLE(coordinator_counter_table, "coordinators", COORDINATOR_COUNTERS);

static void unload(struct coordinator *coordinator, int16_t error)
{
	coordinator->started = false;
	coordinator_load_abandon(coordinator);
	coordinator_writes_abandon(coordinator, error);
	coordinator_calls_fail(coordinator, error);
	if (coordinator->machine)
		coordinator->type->destroy(coordinator->machine);
	coordinator->machine = NULL;
}

void coordinator_restart(struct coordinator *coordinator, int16_t error)
{
	unload(coordinator, error);
	coordinator->awaits_replicas = true;
	coordinator_load_begin(coordinator, RELOAD_PAUSE_NS);
}

static struct coordinator *create(struct coordinators *coordinators, struct partition *partition,
				  size_t type_index)
{
	struct coordinator *coordinator = must_allocate(1, sizeof(*coordinator));
	struct partition_table *table = coordinators->table;

	coordinator->coordinators = coordinators;
	coordinator->partition = partition;
	coordinator->type = coordinators->types[type_index];
	coordinator->host = (struct machine_host){
		.clock = &table->shard->clock,
		.timers = &table->shard->timers,
		.settings = table->settings,
		.image = &table->image,
		.memory = &coordinators->memories[type_index],
		.epoch = partition->leader_epoch,
		.outlet = coordinators->outlets[type_index],
	};
	coordinator_writes_init(coordinator);
	coordinator_calls_init(coordinator);
	list_append(&coordinators->all, &coordinator->link);
	coordinator_load_begin(coordinator, 0);
	return coordinator;
}

static void ending(struct partition_observer *observer UNUSED, struct partition *partition)
{
	struct coordinator *coordinator = partition->resident;

	partition->resident = NULL;
	unload(coordinator, KAFKA_NOT_COORDINATOR);
	link_remove(&coordinator->link);
	free(coordinator);
}

/* Another broker may have led between two epochs of this one's, so no state outlives an epoch. */
static void updated(struct partition_observer *observer, struct partition *partition)
{
	struct coordinators *coordinators = CONTAINER_OF(observer, struct coordinators, observer);
	const struct coordinator *coordinator = partition->resident;
	const struct topic_image *topic =
		image_topic_by_id(coordinators->table->image, partition->key.topic_id);

	if (coordinator &&
	    (!partition->leading || coordinator->host.epoch != partition->leader_epoch))
		ending(observer, partition);
	for (size_t i = 0; partition->leading && i < coordinators->type_count; i++)
		if (!partition->resident &&
		    slice_equal(topic->name, slice_of(coordinators->types[i]->topic)))
			partition->resident = create(coordinators, partition, i);
}

static void applied(struct partition_observer *observer, const struct delta *delta)
{
	struct coordinators *coordinators = CONTAINER_OF(observer, struct coordinators, observer);

	list_for_each(link, &coordinators->all) {
		struct coordinator *coordinator = CONTAINER_OF(link, struct coordinator, link);

		if (coordinator->started && coordinator->type->follow)
			coordinator->type->follow(coordinator->machine, delta);
	}
}

void coordinators_init(struct coordinators *coordinators, struct partition_table *table)
{
	*coordinators = (struct coordinators){
		.observer = {.updated = updated, .ending = ending, .applied = applied},
		.table = table,
	};
	list_init(&coordinators->all);
	heap_init(&coordinators->replies, table->shard->budget.coordinator_bytes);
	heap_init(&coordinators->batches, SIZE_MAX / 2);
	codecs_init(&coordinators->codecs, &coordinators->batches);
	table->observer = &coordinators->observer;
}

void coordinators_add_type(struct coordinators *coordinators, const struct machine_type *type,
			   void *outlet)
{
	ASSERT(coordinators->type_count < MACHINE_TYPES_MAX);
	machine_memory_init(&coordinators->memories[coordinators->type_count],
			    coordinators->table->shard->budget.coordinator_bytes);
	coordinators->outlets[coordinators->type_count] = outlet;
	coordinators->types[coordinators->type_count++] = type;
}

void coordinators_destroy(struct coordinators *coordinators)
{
	for (size_t i = 0; i < coordinators->type_count; i++)
		heap_trim(&coordinators->memories[i].heap);
	codecs_trim(&coordinators->codecs);
	heap_trim(&coordinators->batches);
	heap_trim(&coordinators->replies);
}

void *coordinators_next_machine(struct coordinators *coordinators, const struct machine_type *type,
				int32_t *index)
{
	const struct coordinator *next = NULL;

	list_for_each(link, &coordinators->all) {
		const struct coordinator *at = CONTAINER_OF(link, struct coordinator, link);

		if (at->type == type && at->started && at->partition->key.index >= *index &&
		    (!next || at->partition->key.index < next->partition->key.index))
			next = at;
	}
	if (!next)
		return NULL;
	*index = next->partition->key.index;
	return next->machine;
}
