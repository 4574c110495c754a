#include "dataplane/partition/replication/dispatch.h"

#include "dataplane/partition/replication/peer.h"

/* Fewer than a connection takes at once, so that each one's time starts when it is sent. */
#define IN_FLIGHT_MAX 96

static struct dispatch *pop(struct list *dispatches)
{
	struct link *link = list_pop(dispatches);

	return link ? CONTAINER_OF(link, struct dispatch, link) : NULL;
}

void dispatch_start(struct dispatch *dispatch, struct partition_table *table, int32_t broker_id,
		    enum peer_lane lane)
{
	struct peer *peer = peer_find_or_add(table, broker_id, lane);

	list_append(&peer->unsent, &dispatch->link);
	shard_defer(table->shard, &peer->send);
}

static bool answered(struct peer *peer, struct call *call UNUSED, struct reader *reply)
{
	struct dispatch *dispatch = pop(&peer->sent);
	void *response = arena_allocate(reply->arena, 1, dispatch->response_type->struct_size);
	bool sound = response && dispatch->response_type->decode(response, reply, 0);

	dispatch->done(dispatch, sound ? response : NULL);
	return sound;
}

static void send_one(struct peer *peer, struct dispatch *dispatch)
{
	struct call *call = heap_allocate_zeroed(&peer->table->replication.heap, sizeof(*call));

	if (!call) {
		dispatch->done(dispatch, NULL);
		return;
	}
	call->answered = answered;
	list_append(&peer->sent, &dispatch->link);
	peer_call(peer, call, dispatch->key, dispatch->request_type, dispatch->request);
}

void dispatches_send(struct peer *peer)
{
	if (!peer->proved && !peer_reach(peer))
		dispatches_fail(peer);
	while (peer->proved && peer->call_count < IN_FLIGHT_MAX && !list_empty(&peer->unsent))
		send_one(peer, pop(&peer->unsent));
}

void dispatches_fail(struct peer *peer)
{
	struct list failed;

	list_init(&failed);
	list_move_all(&failed, &peer->sent);
	list_move_all(&failed, &peer->unsent);
	for (struct dispatch *dispatch; (dispatch = pop(&failed));)
		dispatch->done(dispatch, NULL);
}
