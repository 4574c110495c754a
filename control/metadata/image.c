#include "control/metadata/image.h"

#include <stdlib.h>

#include "base/check.h"
#include "control/metadata/keys.h"
#include "control/metadata/named.h"
#include "control/metadata/topic_configs.h"

const struct image *image_create_empty(const struct settings *settings)
{
	struct image *image = must_allocate(1, sizeof(*image));

	image->controller_id = NO_BROKER;
	image->settings = settings;
	image->references = 1;
	image->topic_defaults = topic_configs_defaults(image);
	return image;
}

const struct image *image_retain(const struct image *image)
{
	((struct image *)image)->references++;
	return image;
}

void image_release(const struct image *image)
{
	struct image *owned = (struct image *)image;

	if (!owned || --owned->references)
		return;
	image_each_map(owned, map_release);
	free(owned);
}

static const void *find_by_id(const struct map *map, struct uuid id)
{
	return map_find(map, id_hash(id), id_key(&id));
}

static const void *find_by_number(const struct map *map, int32_t number)
{
	return map_find(map, number_hash(number), MAP_NO_KEY);
}

const struct topic_image *image_topic_by_name(const struct image *image, struct slice name)
{
	const struct map_entry *entry = named_find(&image->topic_names, name);

	return entry ? CONTAINER_OF(entry, struct topic_image, by_name) : NULL;
}

const struct topic_image *image_topic_by_id(const struct image *image, struct uuid id)
{
	return find_by_id(&image->topics, id);
}

const struct topic_image *image_topic_by_similar_name(const struct image *image, struct slice name)
{
	uint8_t space[TOPIC_NAME_MAX];

	if (name.size > TOPIC_NAME_MAX)
		return NULL;

	struct slice plain = name_without_dots(name, space);
	const struct dotted_name *dotted = named_find(&image->dotted_names, plain);

	return dotted ? image_topic_by_id(image, dotted->topic_id)
		      : image_topic_by_name(image, plain);
}

bool image_topic_was_deleted(const struct image *image, struct uuid id)
{
	return find_by_id(&image->deleted_topics, id) != NULL;
}

const struct partition_image *topic_partition(const struct topic_image *topic, int32_t index)
{
	return find_by_number(&topic->partitions, index);
}

const struct broker_image *image_broker(const struct image *image, int32_t id)
{
	return find_by_number(&image->brokers, id);
}

const struct broker_endpoint *broker_endpoint(const struct broker_image *broker,
					      const char *listener)
{
	for (size_t i = 0; i < broker->endpoint_count; i++)
		if (strcmp(broker->endpoints[i].listener, listener) == 0)
			return &broker->endpoints[i];
	return NULL;
}

int16_t image_feature_level(const struct image *image, const char *name)
{
	const struct feature_image *feature = named_find(&image->features, slice_of(name));

	return feature ? feature->level : 0;
}

const struct map *image_broker_configs(const struct image *image, int32_t broker_id)
{
	static const struct map none;
	const struct broker_configs *found = find_by_number(&image->broker_configs, broker_id);

	return found ? &found->configs : &none;
}

const char *configs_find(const struct map *configs, const char *name)
{
	const struct config_image *config = named_find(configs, slice_of(name));

	return config ? config->value : NULL;
}

bool broker_ids_contain(struct broker_ids ids, int32_t id)
{
	for (size_t i = 0; i < ids.count; i++)
		if (ids.items[i] == id)
			return true;
	return false;
}

bool broker_ids_equal(struct broker_ids a, struct broker_ids b)
{
	return a.count == b.count &&
	       (!a.count || memcmp(a.items, b.items, a.count * sizeof(*a.items)) == 0);
}

bool partition_images_equal(const struct partition_image *a, const struct partition_image *b)
{
	const struct broker_ids *first[] = PARTITION_LISTS(a), *second[] = PARTITION_LISTS(b);

	if (a->leader != b->leader || a->leader_epoch != b->leader_epoch ||
	    a->partition_epoch != b->partition_epoch || a->move_rate != b->move_rate)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		if (!broker_ids_equal(*first[i], *second[i]))
			return false;
	return true;
}

bool topic_name_is_internal(struct slice name)
{
	return slice_equal(name, SLICE("__consumer_offsets")) ||
	       slice_equal(name, SLICE("__transaction_state")) ||
	       slice_equal(name, SLICE("__share_group_state"));
}

bool broker_is_cordoned(const struct image *image, int32_t id)
{
	const struct broker_image *broker = image_broker(image, id);

	return broker && broker->cordoned;
}
