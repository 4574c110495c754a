/* One simulated partition: it does at random all that a broker may do to a log, and checks it. */
#pragma once

#include "tests/unit/storage/model.h"
#include "tests/unit/storage/rig.h"

/* An operation that is out. */
struct errand {
	struct actor *actor;
	bool out;
	int64_t offset;
};

struct actor {
	struct owner owner;
	struct model model;
	struct random *random;
	const char *failure; /* the first thing that was wrong */
	uint32_t topic_id;
	bool checked; /* since the log opened */
	bool reborn;  /* with the id of a log whose deletion may not be durable yet */
	int32_t epoch;
	int64_t timestamp;
	unsigned appetite; /* picks the sizes of its batches */

	struct errand cut, advance, seek, aborts;
	struct log_op cut_op, advance_op;
	bool cut_restarts, cut_in_doubt;
	struct log_search search;
	struct log_aborted aborted;
	uint64_t digest;
	struct gathering gathering;
	bool reading;
	unsigned keys; /* 0 unless it is compacted */
};

void actor_init(struct actor *actor, struct rig *rig, int32_t partition, struct random *random);
void actor_destroy(struct actor *actor);
void actor_open(struct actor *actor);

/* Does one thing, if the log is ready. */
void actor_act(struct actor *actor);

/* After each turn: notes what has been promised, and checks what has finished. */
void actor_observe(struct actor *actor);

/* Whether it has opened, has nothing out, and has had all that it appended made durable. */
bool actor_is_quiet(const struct actor *actor);

/* With no faults: reads the whole log, and checks that its producers are remembered. */
void actor_verify(struct actor *actor);

/* After a stop that finished with no failure, everything counts as promised. */
void actor_note_clean_stop(struct actor *actor);
