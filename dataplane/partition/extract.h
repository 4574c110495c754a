/*
 * Reading whole batches out of a partition for a reply.
 *
 * Large runs of bytes are lent from the store's buffers. Small ones are copied, as is everything
 * while the store will lend no more, so a slow reader cannot take the room that appends need.
 */
#pragma once

#include "dataplane/partition/watch.h"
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
	struct partition_table *owner;
	unsigned owner_shard;
	struct message release;
};

/* Accepts NULL. */
void extract_release(struct extract *extract, struct partition_table *holder);

struct partition_read {
	struct visit visit;
	struct log_read read; /* set its offset, max_bytes and at_least_one */
	bool read_committed;

	/* Results. */
	struct partition_view view;
	struct extract *extract; /* NULL if there were no records */
	bool starved;		 /* memory ran short, so there may be more */

	struct piece **end;
	struct log *log;
	struct log_aborted aborted;
	bool aborted_incomplete;
};

void partition_read_start(struct partition_read *read, struct partition_table *home);
