/*
 * One shard's journal in one log folder. A *round* is one synced write that carries the new bytes
 * of every log that has some. A few rounds may be out at once, and they complete in order.
 *
 * A log with entries in a lap *pins* it. Once a lap is over, each such log syncs its segment and
 * lets go, and the file is used again. A log writes to its segment only while it has a pin whose
 * round has completed, because the write may tear a block that holds acknowledged bytes.
 */
#pragma once

#include "storage/journal/format.h"
#include "storage/store/tail.h"

struct log;

struct pin {
	struct link link;
	struct log *log;
	uint64_t round; /* with the log's first entry */
};

/* What a round makes durable. */
struct round_mark {
	struct log *log;
	struct mark mark;
};

struct round {
	struct disk_op op;
	struct iovec vector;
	struct journal *journal;
	struct buffer *buffer;
	struct round_mark *marks;
	uint32_t mark_count;
	uint32_t wanted; /* a histogram_stamp of when its oldest entry began to wait */
	bool done;
};

enum lap_state {
	LAP_OVER, /* or not yet created */
	LAP_READY,
	LAP_ACTIVE,
};

struct lap {
	enum lap_state state;
	int file;      /* -1 until it is created */
	bool buffered; /* so only one round may be out */
	uint32_t size;
	struct lap_header header;
	uint64_t last_round;
	uint64_t began_ns;
	bool too_short; /* it filled quickly, or with little for each log */
	struct list pins;
};

struct journal {
	struct volume *volume;
	struct list dirty;    /* logs that need an entry */
	size_t waiting_bytes; /* appended since the last round began */
	uint64_t wanted_ns;   /* since when `dirty` has had any; or 0 */
	uint64_t begun, completed;
	struct round rounds[ROUNDS_OUT];
	struct buffer_pool buffers;
	uint64_t last_round_ns;

	struct lap laps[2];
	unsigned active; /* the slot, even before its lap is ready */
	uint32_t position;
	int retiring; /* the slot whose logs must now let go, or -1 */
	bool stalled; /* it is full */
	bool removed;
	struct task keeper;
};

int journal_init(struct journal *journal, struct volume *volume, struct error *error) MUST_USE;
void journal_destroy(struct journal *journal);

/* Begins a round, if there is something to commit and now is a good time. */
bool journal_commit(struct journal *journal);

void journal_pin(struct journal *journal, struct pin *pin);
void journal_unpin(struct journal *journal, struct pin *pin);

/* Moves to the other file, if that is ready. */
bool journal_next_lap(struct journal *journal, bool full);

/* Has the keeper create, retire or, at a stop, remove the files, if there is any such work. */
void journal_tend(struct journal *journal);

/* Each second: ends a lap that has gone quiet or grown old, so that segments do not lag for long.
 */
void journal_tick(struct journal *journal);
