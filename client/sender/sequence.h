/*
 * Idempotence. A batch is stamped when it is first sent, and a broker takes a partition's stamps
 * only in sequence, answering one that it already has with its offset. So a retry keeps its stamp,
 * and these rules cover what happens when a stamped batch is given up:
 *
 * 1. The partition's sequence is broken. New stamps wait until every stamped batch is settled, and
 *    then start from 0 under a higher epoch, which also fences any request that is still about.
 * 2. If every attempt at that batch was clearly refused, nothing after it can have been written, so
 *    those batches lose their stamps.
 * 3. Otherwise they keep them, and each is sent again until the broker says which it was. One that
 *    is out of sequence at the front of its queue, and may have been written, fails: a new stamp
 *    could write it twice.
 *
 * The pieces of a batch that is split share out its sequence numbers. So if an earlier attempt
 * wrote the whole, they are out of sequence, and fail by rule 3.
 *
 * A broker that knows nothing of a producer takes any sequence, and so could take a second batch
 * after refusing the first. Until it has lately acknowledged one, it gets one at a time.
 *
 * As in Java, a producer without transactions raises its own epoch. All under the producer's lock.
 */
#pragma once

#include "client/accumulator/topic.h"
#include "client/network/connection.h"

struct sender;

/* What a partition starts its sequence with. No partition has used a higher epoch of this id. */
struct identity {
	int64_t producer_id; /* NO_PRODUCER_ID until a broker has given one */
	int16_t epoch;

	struct exchange exchange;
	bool in_flight;
	uint32_t failures;
	uint64_t not_before_ns;
	struct failure failure; /* why there is no id */
	bool refused;		/* for good, so the batches that wait for one are to fail */
};

void identity_init(struct identity *identity);

/* Asks for an id if there is none, or lowers `due_ns` to when it may. */
void identity_advance(struct sender *sender, uint64_t *due_ns);

/* Whether a waiting batch, with only batches in flight before it, may be sent now. */
bool sequence_allows(const struct identity *identity, const struct batch *batch, uint64_t now_ns);

/* Before such a batch is sent. */
void sequence_stamp(const struct identity *identity, struct batch *batch);

void sequence_acknowledge(struct batch *batch, uint64_t now_ns);

/* For a batch that will not be sent under its stamp again. */
void sequence_give_up(struct identity *identity, struct batch *batch);

/* Rule 1 alone. */
void sequence_break(struct identity *identity, struct partition *partition);

/* For an id that a broker has disowned. */
void identity_forget(struct identity *identity, int64_t producer_id);
