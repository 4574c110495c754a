/*
 * Turns a peer's due followers into requests. Only a few are out at once, so under load each
 * carries whatever the partitions gathered meanwhile, and costs the follower one synced write.
 */
#pragma once

#include "dataplane/partition/replication/peer.h"

void sender_run(struct peer *peer);

/* Disowns the follower's read, if it has one. */
void sender_abandon_feed(struct progress *progress);
