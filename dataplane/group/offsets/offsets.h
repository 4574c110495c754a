/*
 * A group's offsets. A partition has at most one that is committed, and one that is pending for
 * each producer with an open transaction. All are in the group's table, under the same hash.
 */
#pragma once

#include "dataplane/group/group.h"
#include "dataplane/group/record_types.h"

#define NO_EXPIRY (-1)

struct offset {
	struct hash_link link;
	struct hash_link by_producer; /* while it is pending */
	struct group *group;
	int64_t producer_id; /* NO_PRODUCER_ID once it is committed */
	uint64_t sequence;
	struct slice topic;
	int32_t partition;
	struct offset_value value; /* its topic id is zero if it was written without one */
	uint8_t text[];		   /* the topic and the metadata */
};

static inline bool offset_is_pending(const struct offset *offset)
{
	return offset->producer_id != NO_PRODUCER_ID;
}

struct offset *offset_find(const struct group *group, struct slice topic, int32_t partition,
			   int64_t producer_id);
bool offset_has_pending(const struct group *group, struct slice topic, int32_t partition);

/* Only changes memory. */
void offset_put(struct group *group, const struct offset_key *key, const struct offset_value *value,
		int64_t producer_id);

/* Writes its tombstone, and frees it. */
void offset_delete(struct offset *offset);

/* Frees a partition's offsets, pending ones too, as a tombstone does. */
void offsets_forget(struct group *group, struct slice topic, int32_t partition);
void offsets_clear(struct group *group);

void offset_replay(struct groups *groups, const struct offset_key *key,
		   const struct offset_value *value, int64_t producer_id);

/* What a transaction's marker does to the offsets that its producer has pending. */
void offsets_end_transaction(void *machine, int64_t producer_id, bool committed);

void offsets_expire(struct group *group);

/* Deletes the offsets of topics that have gone since `before`, which is NULL after a load. */
void offsets_follow_deletions(struct groups *groups, const struct image *before);
