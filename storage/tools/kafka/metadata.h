/* What Kafka's metadata log (KRaft) says of its topics: the newest snapshot, and then the log. */
#pragma once

#include "base/hash_table.h"
#include "base/uuid.h"
#include "storage/tools/tool.h"

struct kafka_config {
	char *name, *value;
};

struct kafka_configs {
	struct kafka_config *items;
	size_t count;
};

struct kafka_topic {
	struct hash_link by_id, by_name;
	struct uuid id;
	char *name;
	struct kafka_configs configs;
	int32_t partition_count;
	int32_t *leader_epochs; /* of each partition */
};

struct kafka_metadata {
	struct hash_table ids, names;
	int32_t node_id;
	struct kafka_configs node_configs, cluster_configs; /* those that were set live */
	int64_t next_producer_id;
	bool has_access_rules; /* ACLs or credentials, now or once */
};

/* `node_id` is the broker whose own configs to keep. Free it even if this fails. */
int kafka_metadata_read(struct tool *tool, const struct found_log *log, int32_t node_id,
			struct kafka_metadata *metadata) MUST_USE;
void kafka_metadata_free(struct kafka_metadata *metadata);

/* Each gives NULL when there is none. */
struct kafka_topic *kafka_topic_by_name(const struct kafka_metadata *metadata, struct slice name);
const char *kafka_config_find(const struct kafka_configs *configs, const char *name);

/* Sorted by name. The caller frees the array, of metadata->ids.count. */
const struct kafka_topic **kafka_topics_sorted(const struct kafka_metadata *metadata);
