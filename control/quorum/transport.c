#include "control/quorum/transport.h"

#include "base/common.h"

static int identify(struct raft_uv_transport *transport UNUSED, raft_id id UNUSED,
		    const char *address UNUSED)
{
	return 0;
}

static int listen_for_nobody(struct raft_uv_transport *transport UNUSED,
			     raft_uv_accept_cb accepted UNUSED)
{
	return 0;
}

static int refuse_to_connect(struct raft_uv_transport *transport UNUSED,
			     struct raft_uv_connect *request UNUSED, raft_id id UNUSED,
			     const char *address UNUSED, raft_uv_connect_cb connected UNUSED)
{
	return RAFT_NOCONNECTION;
}

static void close_at_once(struct raft_uv_transport *transport, raft_uv_transport_close_cb closed)
{
	closed(transport);
}

void quorum_transport_init(struct quorum_transport *transport)
{
	transport->base = (struct raft_uv_transport){
		.version = 1,
		.init = identify,
		.listen = listen_for_nobody,
		.connect = refuse_to_connect,
		.close = close_at_once,
	};
}
