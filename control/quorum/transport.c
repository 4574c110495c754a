#include "control/quorum/transport.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/check.h"

struct connect {
	struct link link;
	struct raft_uv_connect *request;
	raft_id id;
	struct dial *dial; /* NULL while it is parked */
};

struct voter_address voter_address(int32_t node_id, uint64_t voter_id)
{
	struct voter_address address;

	snprintf(address.text, sizeof(address.text), "%d/%" PRIx64, node_id, voter_id);
	return address;
}

int32_t voter_node_id(const char *address)
{
	return (int32_t)strtol(address, NULL, 10);
}

static struct quorum_transport *transport_of(struct raft_uv_transport *base)
{
	return CONTAINER_OF(base, struct quorum_transport, base);
}

static void finish(struct connect *connect, uv_stream_t *stream, int status)
{
	struct raft_uv_connect *request = connect->request;

	link_remove(&connect->link);
	free(connect);
	request->cb(request, stream, status);
}

/*
 * Another folder may be at the address now, and must not be taken for the old one. The library
 * would try for ever, so the connect is parked until that voter is heard from.
 */
static void on_dialled(void *context, uv_stream_t *stream, const struct hello *peer)
{
	struct connect *connect = context;

	connect->dial = NULL;
	if (stream && peer->voter_id != connect->id)
		stream_discard(stream);
	else
		finish(connect, stream, stream ? 0 : RAFT_NOCONNECTION);
}

static void on_accepted(void *context, uv_stream_t *stream, const struct hello *peer)
{
	struct quorum_transport *transport = context;

	if (!peer->voter_id || !settings_voter(transport->settings, peer->node_id)) {
		stream_discard(stream);
		return;
	}
	list_for_each(at, &transport->connects) {
		struct connect *connect = CONTAINER_OF(at, struct connect, link);

		if (!connect->dial && connect->id == peer->voter_id)
			finish(connect, NULL, RAFT_NOCONNECTION);
	}

	struct voter_address address = voter_address(peer->node_id, peer->voter_id);

	transport->accepted(&transport->base, peer->voter_id, address.text, stream);
}

static int identify(struct raft_uv_transport *base UNUSED, raft_id id UNUSED,
		    const char *address UNUSED)
{
	return 0;
}

static int start_accepting(struct raft_uv_transport *base, raft_uv_accept_cb accepted)
{
	struct quorum_transport *transport = transport_of(base);

	transport->accepted = accepted;
	if (transport->peers)
		peers_accept(transport->peers, PURPOSE_RAFT, on_accepted, transport);
	return 0;
}

static int start_connect(struct raft_uv_transport *base, struct raft_uv_connect *request,
			 raft_id id, const char *address, raft_uv_connect_cb connected)
{
	struct quorum_transport *transport = transport_of(base);
	struct connect *connect = must_allocate(1, sizeof(*connect));
	int32_t node_id = voter_node_id(address);

	request->cb = connected;
	*connect = (struct connect){.request = request, .id = id};
	list_append(&transport->connects, &connect->link);
	if (transport->peers && settings_voter(transport->settings, node_id))
		connect->dial =
			peers_dial(transport->peers, node_id, PURPOSE_RAFT, on_dialled, connect);
	return 0;
}

static void close_transport(struct raft_uv_transport *base, raft_uv_transport_close_cb closed)
{
	struct quorum_transport *transport = transport_of(base);

	if (transport->peers)
		peers_accept(transport->peers, PURPOSE_RAFT, NULL, NULL);
	list_for_each(at, &transport->connects) {
		struct connect *connect = CONTAINER_OF(at, struct connect, link);

		if (connect->dial)
			dial_cancel(connect->dial);
		finish(connect, NULL, RAFT_CANCELED);
	}
	closed(base);
}

void quorum_transport_init(struct quorum_transport *transport, const struct settings *settings,
			   struct peers *peers)
{
	*transport = (struct quorum_transport){
		.base = {.version = 1,
			 .init = identify,
			 .listen = start_accepting,
			 .connect = start_connect,
			 .close = close_transport},
		.settings = settings,
		.peers = peers,
	};
	list_init(&transport->connects);
}
