/*
 * Whole batches, read out of a log to be sent.
 *
 * Large runs of bytes are lent from the store's buffers. Small ones are copied, as is everything
 * while the store will lend no more, so a slow reader cannot take the room that appends need.
 */
#pragma once

#include "dataplane/partition/table.h"
#include "protocol/messages/fetch.h"

struct piece {
	struct piece *next;
	struct loan loan; /* with no buffer, the bytes are `copy` */
	uint8_t copy[];
};

/* Memory of the partition's shard, which any one shard may hold and must release. */
struct extract {
	struct piece *first;
	size_t size;
	/* For a read_committed consumer, which skips these transactions' records itself. */
	struct fetch_response_aborted_transaction *aborted;
	int32_t aborted_count, aborted_capacity;
	struct heap *heap;
	unsigned owner_shard;
	struct message release;
};

/* Accepts NULL. */
void extract_release(struct extract *extract, struct shard *holder);

struct extraction {
	struct log_read read; /* set its offsets and limits */
	void (*done)(struct extraction *extraction, int result);

	/* Results. */
	struct extract *extract; /* NULL if there were no records */
	bool starved;		 /* memory ran short, so there may be more */

	struct partition_table *owner;
	struct piece **end;
};

/* On the log's shard. Returns as log_read does, and calls `done` only after LOG_PENDING. */
int extraction_start(struct extraction *extraction, struct partition *partition,
		     struct heap *heap) MUST_USE;
