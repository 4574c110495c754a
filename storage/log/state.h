/*
 * Inside a log. Places in the active segment, in the order that they keep:
 *
 *   durable <= journaled <= the end     by commit rounds
 *   tail.written <= the end             by writes to the segment
 *
 * Whatever changes the log's files is a *job*, and a log runs one at a time. Whatever reads them is
 * a *query*, and any number run beside the job. Nothing is started directly: code records what it
 * wants and pokes the log, and log_attend then starts what can be started.
 */
#pragma once

#include "storage/store/state.h"

/* In order of priority. */
enum job {
	JOB_DELETE,
	JOB_OPEN,
	JOB_COMMIT_FILES, /* after a roll or a cut, before the next append */
	JOB_REPLACE,
	JOB_CHECKPOINT, /* lets go of the lap that is over */
	JOB_SAVE,
	JOB_RETAIN,
	JOB_WRITE_BULK,
	JOB_WRITE_BACK,
	JOB_CUT,
	JOB_ROLL,
	JOB_MOVE,
	JOB_CLOSE,
	JOB_NONE,
};

#define WANT(job) (1U << (job))

/* Appends wait for these, and all that was appended is committed at once. */
#define GATING_JOBS                                                                   \
	(WANT(JOB_DELETE) | WANT(JOB_OPEN) | WANT(JOB_COMMIT_FILES) | WANT(JOB_CUT) | \
	 WANT(JOB_ROLL) | WANT(JOB_MOVE) | WANT(JOB_CLOSE))

enum log_event {
	EVENT_OPENED = 1,
	EVENT_ADVANCED = 2,
	EVENT_FAILED = 4,
};

/* Where a read from disk ended, which is likely to be where another starts. */
struct bookmark {
	uint64_t segment_id;
	struct mark mark;
};

#define BOOKMARKS 4

struct log {
	/* What an append and a round touch comes first. */
	struct log_offsets offsets;
	struct store *store;
	struct volume *volume; /* NULL until it is known where the log is */
	unsigned wants;	       /* jobs, apart from the three that follow from the state */
	int error;
	struct link dirty, poked, unsaved;
	uint32_t unsaved_bytes;
	uint32_t roll_bytes;
	int64_t roll_ms;
	struct tail tail;
	struct log_files files;

	struct mark journaled, durable;
	uint64_t last_round;
	struct pin pins[2];
	uint32_t bulk_to;	/* bulk writes have begun up to here */
	struct mark bulk_end;	/* the end when the last began, which needs an entry of its own */
	struct mark held;	/* journaled durably, but after a bulk write that is still out */
	uint32_t bulk_from;	/* what was journaled before that write */
	struct mark due;	/* with write_caching, commit only as far as this */
	bool caching, draining; /* draining: it is writing because the store needs its pages */
	bool refused;		/* its owner is owed `writable` */
	bool admitted;		/* it has waited its turn for pages */
	bool given_up;		/* by its owner */
	bool changed;		/* since its generation began */
	uint8_t events;
	const struct log_handler *handler;
	void *owner;

	uint32_t stored;    /* the active segment's bytes that take up space on disk */
	uint32_t allocated; /* its file's length */
	bool unsynced;
	struct link waiting; /* for pages, or for its volume to be measured */
	size_t wanted_bytes;
	struct timer flush, retry;
	uint64_t earlier_bytes; /* what log_bytes_below adds to a position */

	struct task job;
	bool backing_off, retried, creating, claimed, opening;
	struct slice capture; /* an encoded ledger, to be saved once `capture_end` is durable */
	uint32_t capture_end;
	uint64_t captures;
	struct log_offsets captured, saved;
	struct list saves; /* operations that wait for a save */
	struct list cuts;
	struct replacement *replacement;
	struct cleaning cleaning;
	struct move *move;

	unsigned holds;	 /* queries and other tasks, which keep it from closing */
	unsigned inside; /* queries that have begun */
	bool reshaping;	 /* segments are going, so queries must leave and then wait */
	struct list queries_waiting;
	struct bookmark bookmarks[BOOKMARKS];
	unsigned next_bookmark;
	uint64_t damaged_segment; /* the last damage that a read met, from one place to another */
	struct mark damage_from, damage_to;

	struct link in_store;
	struct log_config config;
	struct uuid topic_id;
	bool is_new;
	uint16_t name_size;
	char name[]; /* its folder's */
};

static inline struct mark log_end_mark(const struct log *log)
{
	return (struct mark){log->offsets.end, log->tail.end};
}

static inline bool log_is_saved(const struct log *log)
{
	return !log->changed && log->offsets.start == log->saved.start &&
	       log->offsets.committed == log->saved.committed;
}

static inline void log_poke(struct log *log)
{
	if (!link_listed(&log->poked))
		list_append(&log->store->poked, &log->poked);
}

static inline void log_want(struct log *log, enum job job)
{
	log->wants |= WANT(job);
	log_poke(log);
}

/* log.c */
void log_attend(struct log *log);
void log_fail(struct log *log, int error);
void log_finish_op(struct log *log, struct log_op *op, int result);
/* Takes up the ledger in `files`, all of which is durable. */
void log_adopt_ledger(struct log *log, const uint8_t *partial);
void log_set_start(struct log *log, int64_t offset);

/* jobs.c */
void log_start_job(struct log *log);

/* commit.c */
enum entry_result {
	ENTRY_WRITTEN,
	ENTRY_NOT_NEEDED,
	ENTRY_TOO_LARGE,
};

enum entry_result log_write_entry(struct log *log, struct writer *writer, struct mark *mark);
void log_committed_to(struct log *log, struct mark mark);
void log_set_durable(struct log *log, struct mark mark);
void log_request_entry(struct log *log);
/* With write_caching, has everything so far committed now. */
void log_flush_now(struct log *log);
bool log_may_write(const struct log *log);
bool log_bulk_ready(const struct log *log);

static inline bool log_bulk_out(const struct log *log)
{
	return log->bulk_to > log->tail.written;
}

/* write.c */
int log_write_bulk(struct task *task, struct log *log) MUST_USE;
int log_write_back(struct task *task, struct log *log) MUST_USE;
int log_checkpoint(struct task *task, struct log *log) MUST_USE;
/* With everything durable: makes the segment's file exact and synced, and drops both pins. */
int log_settle(struct task *task, struct log *log) MUST_USE;
void log_drain(struct log *log);
void log_end_draining(struct log *log);
void log_set_stored(struct log *log, uint32_t position);

/* save.c */
void log_want_save(struct log *log);
void log_count_as_saved(struct log *log);
void log_capture(struct log *log);
void log_abandon_saves(struct log *log, int result);
int log_save(struct task *task, struct log *log) MUST_USE;
int log_commit_files(struct task *task, struct log *log) MUST_USE;
int log_roll(struct task *task, struct log *log) MUST_USE;
int log_close_files(struct task *task, struct log *log) MUST_USE;

/* place.c */
int log_open_files(struct task *task, struct log *log) MUST_USE;
int log_delete_files(struct task *task, struct log *log) MUST_USE;

/* cut.c */
int log_cut(struct task *task, struct log *log) MUST_USE;
/* Gives `result` to the cuts that have been made, or to all if it is a failure. */
void log_finish_cuts(struct log *log, int result);

/* retention.c */
void log_review(struct log *log);
int log_retain(struct task *task, struct log *log) MUST_USE;

/* replace.c */
int log_replace(struct task *task, struct log *log) MUST_USE;
void log_end_replacement(struct log *log, int result);

/* In storage/move/. */
int log_switch_folders(struct task *task, struct log *log) MUST_USE;
void log_abandon_move(struct log *log);
