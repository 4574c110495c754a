#include "client/accumulator/topic.h"

#include <stdlib.h>

struct topic *topic_find(const struct hash_table *topics, struct slice name)
{
	hash_table_for_each_match(at, topics, hash_bytes(name.data, name.size))
		if (slice_equal(topic_name(CONTAINER_OF(at, struct topic, link)), name))
			return CONTAINER_OF(at, struct topic, link);
	return NULL;
}

struct topic *topic_create(struct hash_table *topics, struct slice name, struct failure *failure)
{
	if (!topic_name_is_legal(name)) {
		name.size = MIN(name.size, 100);
		failure_set(failure, MILLRACE_INVALID_ARGUMENT,
			    "'%.*s' cannot be a topic's name: use 1 to %d letters, digits, dots, "
			    "dashes and underscores",
			    SLICE_ARGS(name), TOPIC_NAME_MAX);
		return NULL;
	}
	struct topic *topic = calloc(1, sizeof(*topic) + name.size + 1);
	if (!topic) {
		failure_set(failure, MILLRACE_NO_MEMORY, "no memory for a topic");
		return NULL;
	}
	topic->name_size = name.size;
	memcpy(topic->name, name.data, name.size);
	hash_table_insert(topics, &topic->link, hash_bytes(name.data, name.size));
	return topic;
}

void topic_destroy(struct hash_table *topics, struct topic *topic)
{
	hash_table_remove(topics, &topic->link);
	for (int32_t i = 0; i < topic->partitions_made; i++)
		free(topic->partitions[i]);
	free(topic->partitions);
	free(topic);
}

static bool make_partitions(struct topic *topic, int32_t count)
{
	struct partition **grown = reallocarray(topic->partitions, count, sizeof(*grown));

	if (!grown)
		return false;
	topic->partitions = grown;
	while (topic->partitions_made < count) {
		struct partition *partition = malloc(sizeof(*partition));

		if (!partition)
			return false;
		*partition = (struct partition){
			.topic = topic,
			.index = topic->partitions_made,
			.leader_id = NO_LEADER,
			.leader_epoch = NO_LEADER_EPOCH,
			.next_stamp = NO_STAMP,
		};
		list_init(&partition->batches);
		grown[topic->partitions_made++] = partition;
	}
	return true;
}

bool topic_resize(struct topic *topic, int32_t partition_count)
{
	if (partition_count > topic->partitions_made && !make_partitions(topic, partition_count))
		return false;
	for (int32_t i = partition_count; i < topic->partition_count; i++) {
		topic->partitions[i]->leader_id = NO_LEADER;
		topic->partitions[i]->leader_epoch = NO_LEADER_EPOCH;
		topic->sticky = NULL;
	}
	topic->partition_count = partition_count;
	return true;
}
