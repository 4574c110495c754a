/*
 * The cluster's metadata as of one offset in its log. An image never changes, and shares with the
 * one before it whatever did not change.
 *
 * Any thread may read an image that is retained for it, with no lock. Only the control thread
 * retains and releases. Everything found in an image lives as long as that image does.
 */
#pragma once

#include "base/settings/settings.h"
#include "base/uuid.h"
#include "control/metadata/map.h"
#include "protocol/topic_name.h"
#include "storage/log_config.h"

#define NO_BROKER (-1)
#define ACL_MAPS 12
#define QUOTA_MAPS 9

struct broker_ids {
	const int32_t *items;
	size_t count;
};

/* The same as a message's array and its count, in an initialiser. */
#define IDS_ARRAY(ids) (int32_t *)(ids).items, (int32_t)(ids).count

struct partition_image {
	struct map_entry entry;
	int32_t index;
	int32_t leader;		 /* or NO_BROKER */
	int32_t leader_epoch;	 /* rises when the leader changes or restarts, or a replica goes */
	int32_t partition_epoch; /* rises with every change */
	struct broker_ids replicas;
	struct broker_ids isr; /* empty exactly when there is no leader */

	/*
	 * Those that left while the in-sync set was too small for anything to be committed without
	 * them. The eligible have stayed up since. The former have restarted, and may have lost
	 * data.
	 */
	struct broker_ids eligible, former;
	struct broker_ids offline; /* their disks failed, and they have not restarted since */

	/* While it moves. Those being removed are the last of its replicas. */
	struct broker_ids adding, removing;
	int64_t move_rate; /* in bytes a second; 0 for no limit */
};

#define PARTITION_LISTS(partition)                                                         \
	{                                                                                  \
		&(partition)->replicas, &(partition)->isr, &(partition)->eligible,         \
			&(partition)->former, &(partition)->offline, &(partition)->adding, \
			&(partition)->removing                                             \
	}

static inline bool partition_is_moving(const struct partition_image *partition)
{
	return partition->adding.count || partition->removing.count;
}

/* The replicas that it will have once it has moved. */
static inline struct broker_ids partition_target(const struct partition_image *partition)
{
	return (struct broker_ids){partition->replicas.items,
				   partition->replicas.count - partition->removing.count};
}

/* The fewest in sync with which it commits. Replicas that are being added do not raise that. */
static inline size_t partition_min_isr(const struct partition_image *partition,
				       int32_t min_insync_replicas)
{
	return MIN((size_t)min_insync_replicas,
		   partition->replicas.count - partition->adding.count);
}

/* A topic's own configs, laid over the broker's dynamic and then its static ones. */
struct topic_config {
	struct log_config log;
	int32_t min_insync_replicas;
	bool unclean_leader_election;
};

struct topic_image {
	struct map_entry by_id, by_name;
	struct uuid id;
	struct slice name; /* also terminated */
	bool internal;
	int32_t partition_count, moving_count;
	struct map partitions;
	struct map overrides; /* of struct config_image */
	struct topic_config config;
	uint64_t generation; /* of the image that this copy was made for */
};

struct config_image {
	struct map_entry entry;
	const char *name, *value;
};

/* The dynamic configs of one broker, or with NO_BROKER, the defaults for all. */
struct broker_configs {
	struct map_entry entry;
	int32_t broker_id;
	struct map configs; /* of struct config_image */
};

struct feature_image {
	struct map_entry entry; /* its key is the name */
	int16_t level;
};

struct broker_endpoint {
	const char *listener;
	const char *host;
	uint16_t port;
	enum security_protocol protocol;
};

struct broker_image {
	struct map_entry entry;
	int32_t id;
	int64_t epoch;		 /* rises with each registration */
	struct uuid incarnation; /* new with each start */
	struct uuid folder_id;	 /* of its metadata folder */
	bool fenced;		 /* leads nothing, and clients are not told of it */
	bool cordoned;		 /* is given no more replicas; this outlasts its restarts */
	const char *rack;	 /* or NULL */
	const struct broker_endpoint *endpoints;
	size_t endpoint_count;
};

/* Remembered until every broker has reported that it holds none of the topic's data. */
struct deleted_topic {
	struct map_entry entry;
	struct uuid id;
	int64_t offset; /* of the deletion */
};

struct image {
	int64_t offset; /* of the last log entry that it shows; 0 for none */
	struct uuid cluster_id;
	int32_t controller_id;	  /* or NO_BROKER; it need not be a broker */
	int64_t controller_epoch; /* rises with each new controller */
	int64_t next_producer_id; /* the first that is in no block */
	size_t partition_count;	  /* of all topics */

	struct map features, brokers, broker_configs;
	struct map topics, topic_names, deleted_topics;
	struct map dotted_names; /* the names that have a dot, under their form with underscores */

	/* Each of these has its header in parts/. */
	struct map acls[ACL_MAPS], quotas[QUOTA_MAPS], credentials, tokens, key_values, nodes;
	uint64_t acl_prefix_sizes[ACL_MAPS / 2]; /* a bit for each that has been used, modulo 64 */
	char agreed_min_insync_replicas[12];	 /* empty if no node gives any */
	size_t host_acl_count;			 /* of those that are not for every host */
	size_t acl_count, quota_count, key_value_count;
	size_t key_value_bytes; /* of every pair's namespace, key and value */

	const struct settings *settings; /* this node's, which topics' configs fall back on */
	struct topic_config topic_defaults;
	uint64_t generation;
	uint32_t references;
};

/* Borrows the settings, which outlive it and every image made from it. */
const struct image *image_create_empty(const struct settings *settings);
const struct image *image_retain(const struct image *image);
void image_release(const struct image *image); /* accepts NULL */

/* Each gives NULL when there is none. */
const struct topic_image *image_topic_by_name(const struct image *image, struct slice name);
const struct topic_image *image_topic_by_id(const struct image *image, struct uuid id);
const struct partition_image *topic_partition(const struct topic_image *topic, int32_t index);
const struct broker_image *image_broker(const struct image *image, int32_t id);
const struct broker_endpoint *broker_endpoint(const struct broker_image *broker,
					      const char *listener);

bool broker_is_cordoned(const struct image *image, int32_t id);

/*
 * Data of such a topic is to be removed. Data of a topic that is neither live nor deleted is not
 * recognised, and must be left alone.
 */
bool image_topic_was_deleted(const struct image *image, struct uuid id);

/* A feature's finalized level, or 0. */
int16_t image_feature_level(const struct image *image, const char *name);

/* The topic whose name is this one if dots and underscores are not told apart. */
const struct topic_image *image_topic_by_similar_name(const struct image *image, struct slice name);

/* Never NULL. */
const struct map *image_broker_configs(const struct image *image, int32_t broker_id);

/* A value in a map of struct config_image, or NULL. */
const char *configs_find(const struct map *configs, const char *name);

bool partition_images_equal(const struct partition_image *a, const struct partition_image *b);
bool broker_ids_contain(struct broker_ids ids, int32_t id);
bool broker_ids_equal(struct broker_ids a, struct broker_ids b);

bool topic_name_is_internal(struct slice name);

/*
 * Declares `at`, for each entry of a map whose entries are the first member of `type`. The outer
 * loop runs once, to declare the cursor.
 */
#define image_for_each(type, at, map)                                           \
	for (struct map_cursor at##_cursor = map_begin(map); at##_cursor.depth; \
	     at##_cursor.depth = 0)                                             \
		for (const type *at = (const type *)map_next(&at##_cursor); at; \
		     at = (const type *)map_next(&at##_cursor))

/* In no useful order. There are topics.count and brokers.count of them. */
#define image_for_each_topic(at, image) image_for_each(struct topic_image, at, &(image)->topics)
#define image_for_each_broker(at, image) image_for_each(struct broker_image, at, &(image)->brokers)
