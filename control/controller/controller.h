/*
 * The one place where changes are decided, on whichever node leads the quorum.
 *
 * One entry is on its way at a time. Calls that come meanwhile are decided together, in order, and
 * share the next entry. None is answered before that entry is applied, not even a refusal, since
 * it may rest on an earlier decision in the same entry.
 */
#pragma once

#include "base/list.h"
#include "control/controller/api/exchange.h"
#include "control/quorum/quorum.h"

struct controller_call {
	struct link link;
	struct control_request request;
	void (*done)(struct controller_call *call);

	/* If it is not `decided`, there is no response, and it may or may not take effect. */
	bool decided;
	struct control_response response;
	int64_t offset; /* of the first image that shows the outcome */
};

struct controller {
	struct quorum *quorum;
	int32_t node_id;
	int64_t term; /* in which it last took office, or 0 */
	struct list queued, proposed;
	struct sessions sessions;
};

void controller_init(struct controller *controller, struct quorum *quorum, int32_t node_id);
void controller_destroy(struct controller *controller);

/* The call waits until this node leads. */
void controller_submit(struct controller *controller, struct controller_call *call);

/* Lets go of a call that is not done. It may still take effect. */
void controller_withdraw(struct controller_call *call);

/* Answers what has been applied, and proposes more. Returns whether it did anything. */
bool controller_advance(struct controller *controller, struct quorum_state state,
			const struct image *image);
