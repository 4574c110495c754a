/*
 * The replicated log of metadata entries, and the only code that knows the raft library. Entries
 * and snapshots are opaque here. A lone broker is a quorum of one.
 *
 * The owner polls for what has happened, so none of its own work runs inside the library.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/uuid.h"

struct quorum;
struct uv_loop_s;

/* What the log drives. A failure is final: nothing more is applied, and no snapshot is taken. */
struct quorum_machine {
	void *context;
	int (*apply)(void *context, struct slice entry, struct error *error);
	int (*restore)(void *context, struct slice snapshot, struct error *error);
	/* Of all that has been applied. The caller frees it. */
	struct slice (*snapshot)(void *context);
};

struct quorum_options {
	struct uv_loop_s *loop;
	const char *path; /* a folder for the log alone, which is created if it is missing */
	int32_t node_id;
	struct uuid folder_id;	   /* a voter that loses its folder comes back as another */
	bool must_exist;	   /* an empty folder is a loss, and not a first start */
	unsigned snapshot_entries; /* how many come between snapshots; 0 for the default */
	struct quorum_machine machine;
	void (*wake)(void *owner); /* asks for quorum_poll */
	void *owner;
};

/* May restore and apply before it returns. If it fails, it runs the loop to close what it opened.
 */
int quorum_open(struct quorum **quorum, const struct quorum_options *options,
		struct error *error) MUST_USE;

/* Runs the loop until the log is closed, so it is not for a callback. */
void quorum_close(struct quorum *quorum);

struct quorum_state {
	/* The term in which this node leads and has applied all that came before; else 0. */
	int64_t leading_term;
	bool proposing;		   /* the last proposal is neither applied nor lost yet */
	const struct error *fatal; /* or NULL */
};

struct quorum_state quorum_poll(struct quorum *quorum);

/*
 * Copies the entry. Only while leading, and one at a time. If leadership ends before it is
 * applied, it may still be applied later.
 */
void quorum_propose(struct quorum *quorum, struct slice entry);
