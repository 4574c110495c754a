/* One partition's coordinator. Private to this folder. */
#pragma once

#include "dataplane/coordinator/coordinators.h"
#include "dataplane/partition/replication/leader.h"

struct coordinator {
	struct link link;
	struct coordinators *coordinators;
	struct partition *partition;
	const struct machine_type *type;
	struct machine_host host;
	void *machine; /* NULL between a failure and the next load */
	bool started;
	bool awaits_replicas; /* a write has failed, and the next load waits until one could succeed
			       */

	/* See load.c. */
	struct load *load;
	struct timer load_timer;

	/* See write.c. */
	struct list queued;    /* of batches, the last of which may still grow */
	struct list in_flight; /* of those that the partition has */
	size_t queued_bytes;
	struct chore flush;

	/* Visits. */
	struct list waiting;  /* the machine has them */
	struct list answered; /* until what they need is committed, in that order */
};

/* Fewer replicas are in sync than min.insync.replicas, so the partition refuses every write. */
static inline bool coordinator_lacks_replicas(const struct coordinator *coordinator)
{
	const struct leadership *leadership = coordinator->partition->leadership;

	return leadership && leadership_is_short(leadership);
}

/* Fails every visit, destroys the machine, and loads another after a pause. */
void coordinator_restart(struct coordinator *coordinator, int16_t error);

void coordinator_load_begin(struct coordinator *coordinator, uint64_t delay_ns);
void coordinator_load_abandon(struct coordinator *coordinator);

void coordinator_writes_init(struct coordinator *coordinator);
void coordinator_writes_abandon(struct coordinator *coordinator, int16_t error);

/* Called between operations, so that one operation's records share a batch if they can. */
void coordinator_writes_mark_boundary(struct coordinator *coordinator);

void coordinator_calls_init(struct coordinator *coordinator);
void coordinator_calls_release(struct coordinator *coordinator);
void coordinator_calls_fail(struct coordinator *coordinator, int16_t error);
