/*
 * How voters reach each other. A quorum of one has no peer, so this opens no socket. The library's
 * own transport is never used, since it trusts whoever connects.
 */
#pragma once

#include <raft/uv.h>

struct quorum_transport {
	struct raft_uv_transport base;
};

void quorum_transport_init(struct quorum_transport *transport);
