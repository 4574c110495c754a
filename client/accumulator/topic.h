/*
 * The topics that a producer has been given records for. All of it is under the producer's lock.
 * A topic stays while it has users or batches, and its partitions stay as long as it does.
 */
#pragma once

#include "base/hash_table.h"
#include "base/random.h"
#include "base/uuid.h"
#include "client/accumulator/batch.h"
#include "protocol/topic_name.h"

#define NO_LEADER (-1)

struct partition {
	struct topic *topic;
	int32_t index;
	int32_t leader_id, leader_epoch;
	struct list batches; /* the oldest first */
	uint32_t batch_count;
	struct link active; /* while it has batches */

	uint32_t in_flight;
	const struct node *flying_to; /* while it has batches in flight */
	struct link offered;	      /* to its leader, during one round of sending */

	/* See sender/sequence.h. */
	struct stamp next_stamp;
	bool in_sequence;
	uint64_t acknowledged_ns; /* under the present epoch and leader; 0 if never */
};

struct topic {
	struct hash_link link;
	struct partition **partitions;
	int32_t partition_count; /* 0 while it is not known */
	int32_t partitions_made; /* more than the count if it has been made again with fewer */
	struct uuid id;

	uint32_t holds; /* by calls and by batches */
	bool used;	/* since the sender last looked */
	bool wanted;	/* a call has lacked its metadata since that was last asked for */
	uint64_t used_ns;
	uint64_t answers; /* how many replies have described it */
	int16_t error;	  /* in the last of them */

	struct partition *sticky;
	size_t sticky_bytes;

	size_t name_size;
	char name[];
};

static inline struct slice topic_name(const struct topic *topic)
{
	return (struct slice){(const uint8_t *)topic->name, topic->name_size};
}

static inline struct batch *batch_at(struct link *queued)
{
	return queued ? CONTAINER_OF(queued, struct batch, queued) : NULL;
}

static inline struct batch *partition_first(const struct partition *partition)
{
	return batch_at(list_first(&partition->batches));
}

static inline struct batch *partition_last(const struct partition *partition)
{
	return batch_at(list_last(&partition->batches));
}

/* The neighbours of a batch in its partition, or NULL. */
static inline struct batch *batch_after(const struct batch *batch)
{
	return batch == partition_last(batch->partition) ? NULL : batch_at(batch->queued.next);
}

static inline struct batch *batch_before(const struct batch *batch)
{
	return batch == partition_first(batch->partition) ? NULL : batch_at(batch->queued.previous);
}

struct topic *topic_find(const struct hash_table *topics, struct slice name);

/* NULL, with the failure set, for a name that no topic can have or without memory. */
struct topic *topic_create(struct hash_table *topics, struct slice name, struct failure *failure);
void topic_destroy(struct hash_table *topics, struct topic *topic);

/* Partitions beyond the count lose their leaders. False without memory. */
bool topic_resize(struct topic *topic, int32_t partition_count) MUST_USE;

/* Where records without a key go. For a topic whose partitions are known. */
struct partition *topic_sticky(struct topic *topic, struct random *random);
void topic_move_sticky(struct topic *topic, struct random *random);
