/*
 * Encodes snapshots on a worker thread, since a large one would hold up the loop's heartbeats.
 *
 * The library wants a snapshot's bytes at once, but reads them only as it stores them. So it is
 * given an empty buffer, and its request to store that is held back until the buffer is filled. It
 * takes and installs no other snapshot until that request is done.
 */
#pragma once

#include <raft.h>
#include <uv.h>

#include "base/bytes.h"

struct quorum;

struct encoder {
	uv_work_t work;
	uv_sem_t encoded;
	bool working;		    /* the loop has yet to hear that the work is done */
	const void *state;	    /* the machine's */
	struct raft_buffer *buffer; /* the library's; NULL unless it is still to be stored */

	/* The request that is held back, and the library's function that it was meant for. */
	unsigned trailing;
	struct raft_io_snapshot_put *request;
	const struct raft_snapshot *snapshot;
	raft_io_snapshot_put_cb done;
	int (*put)(struct raft_io *io, unsigned trailing, struct raft_io_snapshot_put *request,
		   const struct raft_snapshot *snapshot, raft_io_snapshot_put_cb done);
};

/* Once the quorum's `io` is set up. */
void encoder_init(struct quorum *quorum);

/* Gives the buffer for a snapshot of the machine as it is now. */
struct raft_buffer *encoder_begin(struct quorum *quorum);

/* Waits for any snapshot that is held back, and passes it on. Call it before the library closes. */
void encoder_flush(struct quorum *quorum);
