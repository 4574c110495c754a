/*
 * What is left of one batch after compaction.
 *
 * A record goes if its key has a later one, or its transaction was aborted. A tombstone, or a
 * marker whose transaction has no batches left, stays for delete.retention.ms from the pass that
 * first keeps it; that time is written into its batch (KIP-534). A batch that loses every record
 * stays as a bare header if it is its producer's last, so that a replica learns the sequence from
 * it, or the last of the pass, so that a consumer reaches the end.
 */
#pragma once

#include "protocol/batch_builder.h"
#include "storage/compaction/source.h"

struct sieved {
	struct slice batch; /* empty if nothing is left; it may be the one that was given */
	bool rebuilt;
	struct batch_builder builder;
};

/* Batches must come in order, from the start of the log. Release the result even on failure. */
int sieve_batch(struct pass *pass, const struct source_batch *batch,
		struct sieved *sieved) MUST_USE;
void sieved_release(struct sieved *sieved);

/* At the end of the pass. */
void sieve_forget(struct pass *pass);
