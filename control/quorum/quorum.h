/*
 * The replicated log of metadata entries, and the only code that knows the raft library. Entries
 * and snapshots are opaque here. A lone broker is a quorum of one.
 *
 * The owner polls for what has happened, so none of its own work runs inside the library.
 */
#pragma once

#include "base/settings/settings.h"
#include "base/uuid.h"

struct peers;
struct quorum;
struct uv_loop_s;

/* What the log drives. A failure is final: nothing more is applied, and no snapshot is taken. */
struct quorum_machine {
	void *context;
	int (*apply)(void *context, struct slice entry, struct error *error);
	int (*restore)(void *context, struct slice snapshot, struct error *error);

	/*
	 * A snapshot. `retain` gives the state as of all that has been applied, which must not
	 * change until it is released. `encode` runs on a worker thread, and its caller frees the
	 * result.
	 */
	const void *(*retain)(void *context);
	struct slice (*encode)(const void *state);
	void (*release)(const void *state);
};

struct quorum_options {
	struct uv_loop_s *loop;
	const char *path; /* a folder for the log alone, which is created if it is missing */
	const struct settings *settings;
	struct peers *peers;	   /* NULL for a lone broker */
	struct uuid folder_id;	   /* a voter that loses its folder comes back as another */
	bool must_exist;	   /* an empty folder is a loss, and not a first start */
	unsigned snapshot_entries; /* how many come between snapshots; 0 for the default */
	struct quorum_machine machine;
	void (*wake)(void *owner); /* asks for quorum_poll */
	void *owner;
};

/* May restore and apply before it returns. If it fails, it runs the loop to close what it opened.
 */
int quorum_open(struct quorum **opened, const struct quorum_options *options,
		struct error *error) MUST_USE;

/* Runs the loop until the log is closed, so it is not for a callback. */
void quorum_close(struct quorum *quorum);

/* The library's name for the node that has this metadata folder. Never 0. */
uint64_t quorum_voter_id(struct uuid folder_id);

struct quorum_state {
	int32_t leader_id; /* or -1 */
	/* The term in which this node leads and has applied all that came before; else 0. */
	int64_t leading_term;
	bool proposing; /* the last proposal, or a change of voters, is neither applied nor lost yet
			 */
	bool empty;	/* it has never been part of a cluster */
	bool undecided; /* it waits for quorum_decide */
	bool seated;	/* it is a voter, and no older folder of this node's is */
	bool complete;	/* so is every node that the settings list */
	const struct error *fatal; /* or NULL */
};

struct quorum_state quorum_poll(struct quorum *quorum);

/*
 * Copies the entry. Only while leading, and one at a time. If leadership ends before it is
 * applied, it may still be applied later.
 */
void quorum_propose(struct quorum *quorum, struct slice entry);

/* Says that no proposal is coming, with which the other voters would learn of the last commit. */
void quorum_rest(struct quorum *quorum);

/*
 * A cluster is founded by the listed voter with the lowest id, as a quorum of one that the others
 * then join. It may do so only when all of them are empty. Otherwise it joins like any other.
 */
void quorum_decide(struct quorum *quorum, bool found);

/* On the leader: a listed voter asks for its seat. It repeats this until it is seated. */
void quorum_claim_seat(struct quorum *quorum, int32_t node_id, uint64_t voter_id);

/* Asks another voter to take over, if this one leads. False once there is nothing to wait for. */
bool quorum_abdicate(struct quorum *quorum);

struct quorum_member {
	int32_t node_id;
	bool votes;
	int64_t last_index; /* in the library's log; -1 unless this node leads or is that member */
};

#define QUORUM_MEMBERS_MAX (2 * VOTERS_MAX)

struct quorum_description {
	int64_t term, commit_index;
	struct quorum_member members[QUORUM_MEMBERS_MAX];
	size_t member_count;
};

struct quorum_description quorum_describe(struct quorum *quorum);

/* With the broker stopped, makes its log that of a quorum of one, which other voters can join. */
int quorum_recover(const struct quorum_options *options, struct error *error) MUST_USE;
