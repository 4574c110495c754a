#include "control/controller/balance/layout.h"

#include <stdlib.h>

#include "base/check.h"
#include "base/random.h"

struct host *layout_host(const struct layout *layout, int32_t id)
{
	struct hash_link *link = hash_table_find(&layout->by_id, (uint32_t)id);

	return link ? CONTAINER_OF(link, struct host, link) : NULL;
}

static struct host *find_or_add(struct layout *layout, const struct image *image, int32_t id)
{
	struct host *host = layout_host(layout, id);

	if (host)
		return host;

	const struct broker_image *broker = image_broker(image, id);

	host = must_allocate(1, sizeof(*host));
	*host = (struct host){.id = id,
			      .rack = broker && broker->rack ? broker->rack : "",
			      .open = broker && !broker->fenced && !broker->cordoned};
	hash_table_insert(&layout->by_id, &host->link, (uint32_t)id);
	layout->hosts = must_resize(layout->hosts, layout->host_count + 1, sizeof(struct host *));
	layout->hosts[layout->host_count++] = host;
	return host;
}

static void hold(struct host *host, struct place *place)
{
	size_t count = host->load.replicas++;

	if (!(count & (count - 1)))
		host->places = must_resize(host->places, 2 * count + 1, sizeof(struct place *));
	host->places[count] = place;
	host->load.leaders += place->hosts[0] == host;
}

static void add_place(struct layout *layout, const struct image *image,
		      const struct topic_image *topic, const struct partition_image *partition)
{
	struct broker_ids target = partition_target(partition);
	struct place *place = &layout->places[layout->place_count++];

	*place = (struct place){topic, partition, layout->slots + layout->replica_count,
				target.count};
	layout->replica_count += target.count;
	for (size_t i = 0; i < target.count; i++) {
		place->hosts[i] = find_or_add(layout, image, target.items[i]);
		hold(place->hosts[i], place);
	}
}

/* Always in the same way, so that a dry run shows what a real one will do. */
static void shuffle(struct host *host)
{
	struct random random = {(uint64_t)host->id};

	for (size_t left = host->load.replicas; left > 1; left--) {
		struct place **chosen = &host->places[random_below(&random, left)],
			     *place = *chosen;

		*chosen = host->places[left - 1];
		host->places[left - 1] = place;
	}
}

static int by_id(const void *first, const void *second)
{
	int32_t a = (*(struct host *const *)first)->id, b = (*(struct host *const *)second)->id;

	return (a > b) - (a < b);
}

void layout_read(struct layout *layout, const struct image *image)
{
	size_t replicas = 0;

	image_for_each_topic(topic, image)
		image_for_each(struct partition_image, partition, &topic->partitions)
			replicas += partition->replicas.count;
	*layout = (struct layout){
		.hosts = must_allocate(1, sizeof(struct host *)),
		.places = must_allocate(image->partition_count + 1, sizeof(struct place)),
		.slots = must_allocate(replicas + 1, sizeof(struct host *))};
	image_for_each_broker(broker, image)
		find_or_add(layout, image, broker->id);
	image_for_each_topic(topic, image)
		for (int32_t index = 0; index < topic->partition_count; index++)
			add_place(layout, image, topic, topic_partition(topic, index));
	qsort(layout->hosts, layout->host_count, sizeof(struct host *), by_id);
	for (size_t i = 0; i < layout->host_count; i++) {
		layout->hosts[i]->before = layout->hosts[i]->load;
		shuffle(layout->hosts[i]);
	}
}

size_t place_find(const struct place *place, const struct host *host)
{
	size_t index = 0;

	while (index < place->count && place->hosts[index] != host)
		index++;
	return index;
}

struct place *host_search(struct host *host, bool (*wanted)(struct place *place, void *context),
			  void *context)
{
	for (size_t left = host->load.replicas; left; left--, host->cursor++) {
		host->cursor %= host->load.replicas;
		if (wanted(host->places[host->cursor], context))
			return host->places[host->cursor];
	}
	return NULL;
}

static bool is_same(struct place *place, void *other)
{
	return place == other;
}

void layout_move(struct place *place, struct host *from, struct host *to)
{
	ASSERT(host_search(from, is_same, place));
	from->places[from->cursor] = from->places[--from->load.replicas];
	from->load.leaders -= place->hosts[0] == from;
	place->hosts[place_find(place, from)] = to;
	hold(to, place);
}

static void add_move(struct plan *plan, const struct place *place, int32_t *ids)
{
	struct broker_ids before = partition_target(place->partition), to = {ids, place->count};

	for (size_t i = 0; i < place->count; i++) {
		ids[i] = place->hosts[i]->id;
		plan->copy_count += !broker_ids_contain(before, ids[i]);
	}
	if (!broker_ids_equal(before, to) || partition_is_moving(place->partition))
		plan->moves[plan->move_count++] =
			(struct planned_move){place->topic, place->partition, to};
}

void layout_finish(struct layout *layout, struct plan *plan)
{
	*plan = (struct plan){.moves = must_allocate(layout->place_count + 1, sizeof(*plan->moves)),
			      .brokers =
				      must_allocate(layout->host_count + 1, sizeof(*plan->brokers)),
			      .broker_count = layout->host_count,
			      .ids = must_allocate(layout->replica_count + 1, sizeof(*plan->ids))};
	for (const struct place *place = layout->places;
	     place < layout->places + layout->place_count; place++)
		add_move(plan, place, plan->ids + (place->hosts - layout->slots));
	for (size_t i = 0; i < layout->host_count; i++) {
		struct host *host = layout->hosts[i];

		plan->brokers[i] = (struct planned_broker){host->id, host->before, host->load};
		free(host->places);
		free(host);
	}
	hash_table_destroy(&layout->by_id);
	free(layout->hosts);
	free(layout->places);
	free(layout->slots);
}
