/* Every batch that a producer holds, and the pool that they come from. Under the producer's lock.
 */
#pragma once

#include "client/accumulator/topic.h"
#include "client/settings.h"

struct accumulator {
	const struct tuning *tuning;
	struct heap
		pool; /* of buffer.memory. It keeps freed blocks, so a steady load allocates none */
	struct hash_table topics;
	struct list active;	 /* partitions that have batches */
	struct list outstanding; /* batches, by serial */
	struct list done;	 /* batches to report, in order. The sender alone touches it */
	struct list starved;	 /* calls that wait for memory, in the order of their turns */
	uint64_t next_serial;
	uint64_t hurried_below; /* batches with a lower serial do not linger */
	struct random random;
};

void accumulator_init(struct accumulator *accumulator, const struct tuning *tuning);

/* When it holds no batch. */
void accumulator_destroy(struct accumulator *accumulator);

/*
 * Adds an empty batch of at least `needed` bytes to the end of a partition. NULL when the pool is
 * full, or the system has no memory: then the accumulator holds no batch.
 */
struct batch *accumulator_open(struct accumulator *accumulator, struct partition *partition,
			       size_t needed);

/*
 * Puts two halves in the place of a sealed batch that is waiting. They keep its serial, and its
 * records keep their sequence numbers. False without memory.
 */
bool accumulator_split(struct accumulator *accumulator, struct batch *batch,
		       struct codecs *codecs) MUST_USE;

/* Marks a batch done, and moves those that can now be reported to `done`. */
void accumulator_finish(struct accumulator *accumulator, struct batch *batch);

/* Frees a batch that has been reported. */
void accumulator_release(struct accumulator *accumulator, struct batch *batch);

/* Whether every batch with a lower serial has been released. */
bool accumulator_reached(const struct accumulator *accumulator, uint64_t serial);
