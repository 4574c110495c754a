/*
 * A record's value is a frame version, a kind and the kind's version, each a uvarint, and then a
 * message in the flexible encoding. Only the leading fields of each are needed.
 */
#include "storage/tools/kafka/records.h"

#include <stdlib.h>

#include "base/check.h"
#include "protocol/reader.h"

#define FRAME_VERSION 1
#define RESOURCE_TOPIC 2
#define RESOURCE_BROKER 4
#define TAG_LEADER 1
#define PARTITIONS_LIMIT (1 << 20)

enum kind {
	KIND_TOPIC = 2,
	KIND_PARTITION = 3,
	KIND_CONFIG = 4,
	KIND_PARTITION_CHANGE = 5,
	KIND_REMOVE_TOPIC = 9,
	KIND_CREDENTIAL = 11,
	KIND_PRODUCER_IDS = 15,
	KIND_ACL = 18,
};

static char *copy_of(struct slice text)
{
	char *copy = must_allocate(text.size + 1, 1);

	return text.size ? memcpy(copy, text.data, text.size) : copy;
}

static struct kafka_topic *topic_by_id(const struct kafka_metadata *metadata, struct uuid id)
{
	hash_table_for_each_match(link, &metadata->ids, hash_bytes(&id, sizeof(id)))
		if (uuid_equal(CONTAINER_OF(link, struct kafka_topic, by_id)->id, id))
			return CONTAINER_OF(link, struct kafka_topic, by_id);
	return NULL;
}

struct kafka_topic *kafka_topic_by_name(const struct kafka_metadata *metadata, struct slice name)
{
	hash_table_for_each_match(link, &metadata->names, hash_bytes(name.data, name.size))
		if (slice_equal(slice_of(CONTAINER_OF(link, struct kafka_topic, by_name)->name),
				name))
			return CONTAINER_OF(link, struct kafka_topic, by_name);
	return NULL;
}

const char *kafka_config_find(const struct kafka_configs *configs, const char *name)
{
	for (size_t i = 0; i < configs->count; i++)
		if (!strcmp(configs->items[i].name, name))
			return configs->items[i].value;
	return NULL;
}

/* A null value removes it. */
static void set_config(struct kafka_configs *configs, struct slice name, struct slice value)
{
	for (size_t i = 0; i < configs->count; i++)
		if (slice_equal(slice_of(configs->items[i].name), name)) {
			free(configs->items[i].name);
			free(configs->items[i].value);
			configs->items[i] = configs->items[--configs->count];
			break;
		}
	if (!value.data)
		return;
	configs->items = must_resize(configs->items, configs->count + 1, sizeof(*configs->items));
	configs->items[configs->count++] = (struct kafka_config){copy_of(name), copy_of(value)};
}

static void free_configs(struct kafka_configs *configs)
{
	for (size_t i = 0; i < configs->count; i++) {
		free(configs->items[i].name);
		free(configs->items[i].value);
	}
	free(configs->items);
}

static void remove_topic(struct kafka_metadata *metadata, struct kafka_topic *topic)
{
	if (!topic)
		return;
	hash_table_remove(&metadata->ids, &topic->by_id);
	hash_table_remove(&metadata->names, &topic->by_name);
	free_configs(&topic->configs);
	free(topic->leader_epochs);
	free(topic->name);
	free(topic);
}

static bool apply_topic(struct kafka_metadata *metadata, struct reader *reader)
{
	struct slice name = read_string(reader, true, false);
	struct uuid id = read_uuid(reader);
	struct partition_name unused;

	if (!reader_ok(reader) || !partition_name_format(name, 0, &unused))
		return false;
	remove_topic(metadata, topic_by_id(metadata, id));
	remove_topic(metadata, kafka_topic_by_name(metadata, name));

	struct kafka_topic *topic = must_allocate(1, sizeof(*topic));
	*topic = (struct kafka_topic){.id = id, .name = copy_of(name)};
	hash_table_insert(&metadata->ids, &topic->by_id, hash_bytes(&id, sizeof(id)));
	hash_table_insert(&metadata->names, &topic->by_name, hash_bytes(name.data, name.size));
	return true;
}

static bool apply_partition(struct kafka_metadata *metadata, struct reader *reader)
{
	int32_t index = read_int32(reader);
	struct kafka_topic *topic = topic_by_id(metadata, read_uuid(reader));

	/* The replicas, those in sync, those leaving and those joining; and then the leader. */
	for (int list = 0; list < 4; list++)
		read_raw(reader, sizeof(int32_t) * (size_t)(read_uvarint(reader) - 1));
	read_int32(reader);

	int32_t epoch = read_int32(reader);
	if (!topic || index < 0 || index >= PARTITIONS_LIMIT)
		return false;
	if (index >= topic->partition_count)
		topic->leader_epochs = must_resize(topic->leader_epochs, index + 1, sizeof(epoch));
	while (topic->partition_count <= index)
		topic->leader_epochs[topic->partition_count++] = 0;
	topic->leader_epochs[index] = epoch;
	return true;
}

/* The record does not give the epoch, which rises whenever a leader is named. */
static bool apply_partition_change(struct kafka_metadata *metadata, struct reader *reader)
{
	int32_t index = read_int32(reader);
	struct kafka_topic *topic = topic_by_id(metadata, read_uuid(reader));

	if (!topic || index < 0 || index >= topic->partition_count)
		return false;
	for (uint32_t left = read_uvarint(reader); left > 0 && reader_ok(reader); left--) {
		struct tagged_field field = reader_open_tag(reader);

		if (field.tag == TAG_LEADER && topic->leader_epochs[index] < INT32_MAX)
			topic->leader_epochs[index]++;
		reader_close_tag(reader, field);
	}
	return true;
}

static void apply_config(struct kafka_metadata *metadata, struct reader *reader)
{
	int8_t type = read_int8(reader);
	struct slice resource = read_string(reader, true, false);
	struct slice name = read_string(reader, true, false);
	struct slice value = read_string(reader, true, true);
	struct kafka_topic *topic = kafka_topic_by_name(metadata, resource);
	char node[16];

	snprintf(node, sizeof(node), "%d", metadata->node_id);
	if (type == RESOURCE_TOPIC && topic)
		set_config(&topic->configs, name, value);
	else if (type == RESOURCE_BROKER && resource.size == 0)
		set_config(&metadata->cluster_configs, name, value);
	else if (type == RESOURCE_BROKER && slice_equal(resource, slice_of(node)))
		set_config(&metadata->node_configs, name, value);
}

static bool apply_body(struct kafka_metadata *metadata, uint32_t kind, uint32_t version,
		       struct reader *reader)
{
	switch (kind) {
	case KIND_TOPIC:
		return version == 0 && apply_topic(metadata, reader);
	case KIND_PARTITION:
		return version <= 2 && apply_partition(metadata, reader);
	case KIND_PARTITION_CHANGE:
		return version <= 2 && apply_partition_change(metadata, reader);
	case KIND_CONFIG:
		apply_config(metadata, reader);
		return version == 0;
	case KIND_REMOVE_TOPIC:
		remove_topic(metadata, topic_by_id(metadata, read_uuid(reader)));
		return version == 0;
	case KIND_PRODUCER_IDS:
		read_raw(reader, sizeof(int32_t) + sizeof(int64_t)); /* the broker and its epoch */
		metadata->next_producer_id = read_int64(reader);
		return version == 0;
	default:
		metadata->has_access_rules |= kind == KIND_ACL || kind == KIND_CREDENTIAL;
		return true;
	}
}

bool kafka_record_apply(struct kafka_metadata *metadata, struct slice value)
{
	struct reader reader = reader_of(value, NULL);
	uint32_t frame = read_uvarint(&reader);
	uint32_t kind = read_uvarint(&reader);
	uint32_t version = read_uvarint(&reader);

	return frame == FRAME_VERSION && apply_body(metadata, kind, version, &reader) &&
	       reader_ok(&reader);
}

static int compare_topics(const void *left, const void *right)
{
	return strcmp((*(struct kafka_topic *const *)left)->name,
		      (*(struct kafka_topic *const *)right)->name);
}

const struct kafka_topic **kafka_topics_sorted(const struct kafka_metadata *metadata)
{
	const struct kafka_topic **topics = must_allocate(metadata->ids.count + 1, sizeof(*topics));
	size_t count = 0;

	hash_table_for_each(link, &metadata->ids)
		topics[count++] = CONTAINER_OF(link, struct kafka_topic, by_id);
	qsort(topics, count, sizeof(*topics), compare_topics);
	return topics;
}

void kafka_metadata_free(struct kafka_metadata *metadata)
{
	const struct kafka_topic **topics = kafka_topics_sorted(metadata);

	for (size_t i = 0; topics[i]; i++)
		remove_topic(metadata, (struct kafka_topic *)topics[i]);
	free(topics);
	hash_table_destroy(&metadata->ids);
	hash_table_destroy(&metadata->names);
	free_configs(&metadata->node_configs);
	free_configs(&metadata->cluster_configs);
}
