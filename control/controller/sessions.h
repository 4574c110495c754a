/* What the controller has heard from each broker. It is not in the log, so a new one starts afresh.
 */
#pragma once

#include "base/hash_table.h"

struct session {
	struct hash_link link;
	int64_t purged_offset; /* it holds no data of a topic deleted at or before this */
};

/* A zeroed one is empty. */
struct sessions {
	struct hash_table table;
};

/* Starts one if there is none. */
struct session *sessions_get(struct sessions *sessions, int32_t broker_id);
void sessions_clear(struct sessions *sessions);
