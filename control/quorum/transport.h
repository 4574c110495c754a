/*
 * How voters reach each other: over connections that have proved the secret. The library's own
 * transport is never used, since it trusts whoever connects.
 */
#pragma once

#include <raft/uv.h>

#include "base/list.h"
#include "control/peer/peers.h"

struct quorum_transport {
	struct raft_uv_transport base;
	const struct settings *settings;
	struct peers *peers; /* NULL for a lone broker */
	raft_uv_accept_cb accepted;
	struct list connects;
};

void quorum_transport_init(struct quorum_transport *transport, const struct settings *settings,
			   struct peers *peers);

/*
 * A voter's address in the log is its node id, so the log holds nothing that a move would make
 * stale. Its own id follows, since the library wants a replacement's address to differ.
 */
struct voter_address {
	char text[32];
};

struct voter_address voter_address(int32_t node_id, uint64_t voter_id);
int32_t voter_node_id(const char *address);
