/* Follows the metadata log on a broker that is no voter. It keeps nothing on disk. */
#pragma once

#include "control/broker/uplink.h"

struct follower {
	struct uplink *uplink;
	struct quorum_machine machine;
	struct remote *remote; /* that the call went to */
	struct remote_call call;
	struct timer deadline;

	uint8_t *snapshot; /* as much as has come */
	size_t snapshot_size;
	int64_t snapshot_offset;

	bool failed;
	struct error failure;
};

void follower_init(struct follower *follower, struct uplink *uplink, struct quorum_machine machine);
void follower_destroy(struct follower *follower);

/* Asks for what comes after this offset, unless it is asking already. */
void follower_advance(struct follower *follower, int64_t offset);
