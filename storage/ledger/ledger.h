/*
 * A log's ledger: all that is known of it at one place in its last segment, the *active* one. An
 * append and a recovery advance it by the same function, so a saved ledger and the batches after it
 * always give the present one.
 */
#pragma once

#include "storage/ledger/epochs.h"
#include "storage/ledger/producers.h"

/* What must still be removed from the folder, which a crash leaves for the next open to finish. */
enum ledger_cut {
	CUT_NOTHING,
	CUT_TAIL, /* all that follows the ledger's place */
	CUT_ALL,  /* that, and every earlier segment */
};

struct ledger {
	struct index_builder active;
	struct epochs epochs;
	struct producers producers;
	uint64_t generation; /* journal entries of any other are void; it starts at random */
	struct uuid topic_id;
	int64_t start;
	int64_t committed;
	int64_t last_abort_offset; /* of any abort marker, or -1 */
	enum ledger_cut cut;
};

/* Of an empty log that starts at `offset`. */
struct ledger *ledger_create(int64_t offset, int64_t now_ms);
void ledger_destroy(struct ledger *ledger); /* accepts NULL */

struct ledger_step {
	struct slice batch;
	int64_t base_offset;
	int32_t leader_epoch;
	struct producer *producer; /* the batch's, if it is known */
};

static inline struct producer *ledger_producer_of(const struct ledger *ledger, const uint8_t *batch)
{
	int64_t id = batch_producer_id(batch);

	return id < 0 ? NULL : producers_find(&ledger->producers, id);
}

static inline void ledger_apply(struct ledger *ledger, const struct ledger_step *step,
				uint32_t index_interval_bytes, int64_t now_ms)
{
	const uint8_t *header = step->batch.data;
	uint32_t aborted_before = ledger->active.summary.aborted_count;

	if (unlikely(step->leader_epoch != epochs_latest(&ledger->epochs)))
		epochs_begin(&ledger->epochs, step->leader_epoch, step->base_offset);
	index_add_batch(&ledger->active, header, step->base_offset, index_interval_bytes);
	if (batch_producer_id(header) >= 0)
		producers_apply(&ledger->producers, step->producer, step->batch, step->base_offset,
				now_ms, &ledger->active);
	if (unlikely(ledger->active.summary.aborted_count != aborted_before))
		ledger->last_abort_offset = step->base_offset;
}

/* For a batch that already has its offset and leader epoch. */
static inline struct ledger_step ledger_step_of(const struct ledger *ledger, struct slice batch)
{
	return (struct ledger_step){batch, batch_base_offset(batch.data),
				    batch_leader_epoch(batch.data),
				    ledger_producer_of(ledger, batch.data)};
}

/* Seals the active segment's index at `path`, leaving the ledger on that segment. */
int ledger_seal(struct task *task, struct ledger *ledger, const char *path, int64_t now_ms,
		struct segment_summary *sealed) MUST_USE;

/* Moves on to a new, empty segment. */
void ledger_begin_segment(struct ledger *ledger, int64_t base_offset, int64_t now_ms);

/*
 * A saved ledger carries the active segment's last, partial block: an open then needs no read of
 * the segment, and a cut has a second copy of the block that it must rewrite.
 */
static inline size_t ledger_partial_size(const struct ledger *ledger)
{
	return ledger->active.summary.size % BLOCK_BYTES;
}

/* The caller frees the bytes. Save them only after index_write_pages. */
struct slice ledger_encode(const struct ledger *ledger, const uint8_t *partial);

/* `partial` has room for a block, or is NULL. 0; -EBADMSG; or -EPROTONOSUPPORT. */
int ledger_decode(struct slice bytes, struct ledger **ledger, uint8_t *partial) MUST_USE;
