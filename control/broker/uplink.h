/*
 * A node's way to the controller when that is another node. A voter learns from the quorum who
 * leads. Anyone who does not know surveys all the voters, which is also how an empty voter claims
 * its seat, and how the founder learns whether to found.
 */
#pragma once

#include "base/timer.h"
#include "control/peer/remote.h"
#include "control/quorum/quorum.h"

/* For a timer that only marks a pause. Its firing brings another turn, which sees that it is over.
 */
static inline void timer_idle(struct timer *timer UNUSED)
{
}

struct voter_link {
	struct uplink *uplink;
	struct remote remote;
	struct remote_call survey;
	uint64_t asked_ns;
	bool answered, empty; /* by its last survey */
};

struct uplink {
	const struct settings *settings;
	struct timers *timers;
	struct voter_link links[VOTERS_MAX]; /* the other voters */
	size_t link_count;
	struct voter_link *controller; /* or NULL */
	int32_t quorum_leader_id;
	struct timer round; /* armed between rounds of surveys */
	struct timer doubt; /* armed while a refusal is fresh */
	bool lists_differ;
};

void uplink_init(struct uplink *uplink, const struct settings *settings, struct peers *peers,
		 struct timers *timers);
void uplink_close(struct uplink *uplink);

/* `quorum` is NULL on a node that is no voter. */
void uplink_advance(struct uplink *uplink, struct quorum *quorum, struct quorum_state state);

/* Where calls go, or NULL while that is not known. */
struct remote *uplink_controller(struct uplink *uplink);

/* That node has said that it is not the controller, or has failed to answer. */
void uplink_doubt(struct uplink *uplink, const struct remote *remote);

/* Logs which voters do not answer. */
void uplink_complain(const struct uplink *uplink);
