/*
 * What groups of both protocols share: an id, members and offsets. Private to this folder.
 *
 * A group that has only ever held offsets is a classic one with no protocol type. A group changes
 * its protocol only while it has no members, and keeps its offsets when it does.
 */
#pragma once

#include "base/hash_table.h"
#include "dataplane/group/groups.h"

struct groups {
	struct machine_host *host;
	struct hash_table by_id;
	struct list all;

	struct hash_table transactions; /* pending offsets, by producer id */
	uint64_t offset_sequence;	/* orders offsets as the log does */
	uint64_t topics_version;	/* rises when a topic is created, deleted or enlarged */

	struct timer sweep;
	size_t unswept; /* how many groups at the front of `all` this sweep has yet to see */
};

enum classic_state {
	CLASSIC_EMPTY,
	CLASSIC_PREPARING,  /* waits for every member to join */
	CLASSIC_COMPLETING, /* waits for the leader's assignment */
	CLASSIC_STABLE,
};

struct classic_group {
	enum classic_state state;
	int64_t changed_ms; /* when the state last did, or -1 */
	bool recorded;	    /* the log has a record of it */
	int32_t generation;
	struct slice protocol_type, protocol; /* either may be null */
	struct classic_member *leader;
	struct hash_table invited; /* ids that were handed out, and have not yet joined */
	struct hash_table support; /* how many members offer each protocol */
	size_t joined;		   /* members that wait for the next generation */
	size_t record_bytes;	   /* about what the members take in its record */

	struct timer deadline; /* of the joins while preparing, and then of the syncs */
	/* The first rebalance waits until members have stopped coming. */
	bool delaying, grew;
	int32_t delay_left_ms;
};

struct consumer_group {
	int32_t epoch, target_epoch;
	int64_t topics_hash;	 /* of the subscribed topics, as of the epoch */
	uint64_t topics_version; /* the one that the hash was last checked at */
};

struct group {
	struct groups *groups;
	struct hash_link by_id;
	struct link link;
	struct slice id;

	struct list members; /* oldest first */
	struct hash_table members_by_id, members_by_instance;
	struct hash_table offsets;

	bool is_consumer;
	struct classic_group classic;
	struct consumer_group consumer;
};

/* The start of a member of either protocol. */
struct member {
	struct group *group;
	struct link link;
	struct hash_link by_id, by_instance;
	struct slice id;
	struct slice instance_id; /* null unless it is static */
	struct slice client_id, client_host;
	int32_t rebalance_timeout_ms;
	struct timer session;
};

/* For admission: about what a group, a member or an offset takes, apart from its strings. */
#define ENTRY_BYTES 512

static inline struct machine_host *group_host(const struct group *group)
{
	return group->groups->host;
}

static inline size_t group_size(const struct group *group)
{
	return group->members_by_id.count;
}

struct group *group_find(const struct groups *groups, struct slice id);
struct group *group_find_or_add(struct groups *groups, struct slice id);

/* These two only change memory. Resetting leaves a group with nothing but its offsets. */
void group_reset(struct group *group, bool is_consumer);
void group_free(struct group *group);

/* Frees a group that has no offsets, and no record of its own in the log. */
void group_free_if_blank(struct group *group);

/* Writes the tombstone of a group that has no members, and resets it. */
void group_retire(struct group *group, bool is_consumer);

/* The same, and for its offsets. Frees the group. */
void group_delete(struct group *group);

/* Each member and offset repeats the group's id in its records, so it is charged for one. */
static inline void group_charge(struct group *group)
{
	group_host(group)->memory->charged += group->id.size;
}

static inline void group_refund(struct group *group)
{
	group_host(group)->memory->charged -= group->id.size;
}

struct member *member_find(const struct group *group, struct slice id);
struct member *member_find_static(const struct group *group, struct slice instance_id);

/* KAFKA_NONE if the ids name one member. The instance id may be null. */
int16_t member_identify(const struct group *group, struct slice id, struct slice instance_id,
			struct member **member);

/* `size` is that of the struct that starts with the member. */
struct member *member_add(struct group *group, struct slice id, size_t size);
void member_rename(struct member *member, struct slice id);
void member_set_instance(struct member *member, struct slice instance_id);
void member_set_client(struct member *member, struct slice client_id, struct slice client_host);
void member_free(struct member *member);

/* Declares `at`, of a type that starts with a member. The body may free that one, and no other. */
#define group_for_each(type, at, group)                                                   \
	for (type *at = member_after(group, &(group)->members.head), *at##_next;          \
	     at && (at##_next = member_after(group, &((struct member *)at)->link), true); \
	     at = at##_next)

static inline void *member_after(const struct group *group, const struct link *link)
{
	return link->next == &group->members.head ? NULL
						  : CONTAINER_OF(link->next, struct member, link);
}

/* The topics that a group's members read, whose offsets may be neither deleted nor expired. */
struct topic_names {
	bool unknown; /* so any topic may be among them */
	struct slice *names;
	size_t count;
};

struct topic_names group_subscriptions(struct group *group, struct arena *scratch);
bool topic_names_contain(const struct topic_names *topics, struct slice name);

/* "Group ID PREDICATE", for a response's error message. */
struct slice group_complaint(struct arena *scratch, struct slice id, const char *predicate);

/* Unlike slice_equal, tells null from empty. */
static inline bool slice_same(struct slice a, struct slice b)
{
	return a.data && b.data ? slice_equal(a, b) : a.data == b.data;
}

static inline uint64_t slice_hash(struct slice bytes)
{
	return hash_bytes(bytes.data ? bytes.data : (const uint8_t *)"", bytes.size);
}
