/* Calls on one voter, over a connection that is made when it is needed. Answers come in any order.
 */
#pragma once

#include "base/list.h"
#include "control/peer/channel.h"
#include "control/peer/peers.h"

struct remote_call {
	struct link link;
	struct frame request; /* its body is borrowed until the call ends */
	/* Runs later. With no answer the connection failed, and `sent` says whether it may have
	 * arrived. */
	void (*done)(struct remote_call *call, const struct frame *answer);
	bool sent;
};

struct remote {
	struct peers *peers;
	int32_t node_id;
	struct dial *dial;
	struct channel *channel;
	struct list calls;
	uint32_t last_id;
};

void remote_init(struct remote *remote, struct peers *peers, int32_t node_id);
void remote_send(struct remote *remote, struct remote_call *call);

/* Its answer is then ignored. Does nothing to a call that is not out. */
static inline void remote_withdraw(struct remote_call *call)
{
	link_remove(&call->link);
}

static inline bool remote_call_is_out(const struct remote_call *call)
{
	return link_listed(&call->link);
}

/* Drops the connection, and fails every call at once. */
void remote_hang_up(struct remote *remote);
