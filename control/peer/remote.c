#include "control/peer/remote.h"

void remote_init(struct remote *remote, struct peers *peers, int32_t node_id)
{
	*remote = (struct remote){.peers = peers, .node_id = node_id};
	list_init(&remote->calls);
}

void remote_hang_up(struct remote *remote)
{
	struct list failed;

	if (remote->dial)
		dial_cancel(remote->dial);
	if (remote->channel)
		channel_close(remote->channel);
	remote->dial = NULL;
	remote->channel = NULL;
	list_init(&failed);
	list_move_all(&failed, &remote->calls);
	for (struct link *link; (link = list_pop(&failed));) {
		struct remote_call *call = CONTAINER_OF(link, struct remote_call, link);

		call->done(call, NULL);
	}
}

static void on_frame(void *context, const struct frame *frame)
{
	list_for_each(at, &((struct remote *)context)->calls) {
		struct remote_call *call = CONTAINER_OF(at, struct remote_call, link);

		if (call->request.id == frame->id) {
			link_remove(at);
			call->done(call, frame);
			return;
		}
	}
}

static void on_broken(void *context)
{
	remote_hang_up(context);
}

static void transmit(struct remote *remote, struct remote_call *call)
{
	call->sent = true;
	channel_send(remote->channel, &call->request);
}

static void on_dialled(void *context, struct uv_stream_s *stream, const struct hello *peer UNUSED)
{
	static const struct channel_handlers handlers = {on_frame, on_broken};
	struct remote *remote = context;

	remote->dial = NULL;
	if (!stream) {
		remote_hang_up(remote);
		return;
	}
	remote->channel = channel_open(stream, &handlers, remote);
	list_for_each(at, &remote->calls)
		transmit(remote, CONTAINER_OF(at, struct remote_call, link));
}

void remote_send(struct remote *remote, struct remote_call *call)
{
	call->request.id = ++remote->last_id;
	call->sent = false;
	list_append(&remote->calls, &call->link);
	if (remote->channel)
		transmit(remote, call);
	else if (!remote->dial)
		remote->dial = peers_dial(remote->peers, remote->node_id, PURPOSE_CALLS, on_dialled,
					  remote);
}
