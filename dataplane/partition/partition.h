/* One partition on the shard that owns it: its log, its role, and the visits that wait on it. */
#pragma once

#include "dataplane/partition/table.h"

enum partition_state {
	PARTITION_OPENING,
	PARTITION_OPEN,
	PARTITION_FAILED,
};

struct partition {
	struct hash_link link;
	struct partition_key key;
	struct partition_table *table;
	struct log *log;
	const struct log_offsets *offsets; /* once it is open */
	enum partition_state state;
	bool leading;
	int32_t leader_epoch;

	/* Visits, each list in the order of arrival. */
	struct list blocked;	    /* until the log is open, or has room for an append */
	struct list unacknowledged; /* appends, until their records are committed */
	struct list watches;	    /* until the offsets move */
};

enum partition_ending {
	PARTITION_CLOSED,  /* the broker is stopping */
	PARTITION_MOVED,   /* this broker is no longer a replica */
	PARTITION_DELETED, /* with its topic */
};

struct partition *partition_open(struct partition_table *table, const struct topic_image *topic,
				 int32_t index);
void partition_update(struct partition *partition, const struct partition_image *state);
void partition_configure(struct partition *partition, const struct topic_config *config);

/* Fails every visit that waits, gives up the log, and frees the partition. */
void partition_end(struct partition *partition, enum partition_ending ending);

/* After the log's offsets have moved: commits what can be, and wakes those who waited for it. */
void partition_advance(struct partition *partition);
