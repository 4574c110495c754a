/* What the files of this folder share. */
#pragma once

#include "control/quorum/encoder.h"
#include "control/quorum/quorum.h"
#include "control/quorum/seats.h"
#include "control/quorum/transport.h"

struct quorum {
	struct raft raft;
	struct raft_io io;
	struct raft_fsm fsm;
	struct quorum_transport transport;
	struct seats seats;
	struct encoder encoder;
	struct raft_apply proposal;
	struct raft_barrier barrier, notice;
	struct raft_transfer transfer;
	struct quorum_options options;

	bool started, proposing, barrier_out, transferring, closing, closed, failed;
	bool owes_notice, notice_out; /* see quorum_rest */
	raft_term barrier_term, leading_term;
	uint64_t polled_ms, transfer_deadline_ms;
	size_t bytes_since_snapshot, snapshot_size;
	struct error failure;
};

static inline void quorum_wake(struct quorum *quorum)
{
	quorum->options.wake(quorum->options.owner);
}

/* The first is for a failure whose text is already in place. */
void quorum_fail(struct quorum *quorum);
void quorum_fail_with(struct quorum *quorum, int status);

/* The library's view of the machine. */
struct raft_fsm quorum_fsm(struct quorum *quorum);
void quorum_pace_snapshots(struct quorum *quorum);

/* An entry or snapshot as the library holds it, which takes the memory. */
struct raft_buffer quorum_frame(struct slice bytes);
