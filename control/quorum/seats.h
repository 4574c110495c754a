/*
 * Which folder holds each listed voter's seat. A node with an empty folder is added with no vote,
 * gets one when it has caught up, and only then is its old folder's taken away. Private to this
 * folder.
 */
#pragma once

#include <raft.h>

#include "base/settings/settings.h"

struct seats {
	struct raft *raft;
	const struct settings *settings;
	raft_id claims[VOTERS_MAX]; /* by place in the settings; 0 for none */
	struct raft_change change;
	bool changing;
};

/* Whether that node has a vote and no second folder. With an `id` of 0, any folder will do. */
bool seats_is_held(const struct seats *seats, int32_t node_id, raft_id id);
bool seats_are_all_held(const struct seats *seats);

void seats_claim(struct seats *seats, int32_t node_id, raft_id id);

/* On the leader, while the log is quiet. Starts at most one change. */
void seats_advance(struct seats *seats);
