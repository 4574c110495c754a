/*
 * What one log knows of its producers: each one's epoch and last few batches, to refuse what is out
 * of order and recognise a resend, and the transactions that hold back the stable offset.
 */
#pragma once

#include "base/hash_table.h"
#include "protocol/record.h"
#include "storage/log.h"
#include "storage/segment/index.h"

/* As many as a producer may have in flight. */
#define PRODUCER_BATCHES 5

struct producer_batch {
	int64_t base_offset;
	int64_t max_timestamp;
	int32_t base_sequence;
	int32_t last_offset_delta;
};

struct transaction {
	struct link by_start, by_end;
	int64_t producer_id;
	int64_t first_offset;
	int64_t marker_offset; /* -1 while it is open */
};

/* What an append touches comes first. */
struct producer {
	struct hash_link by_id;
	int64_t id;
	int64_t active_ms;		 /* by our clock, since a producer's may be far off */
	struct transaction *transaction; /* open */
	int32_t last_sequence;
	int16_t epoch;
	uint8_t batch_count, newest;
	int32_t coordinator_epoch;
	bool used; /* since the budget last passed over it */
	struct producer_batch batches[PRODUCER_BATCHES];
	struct link in_budget;
	struct producers *owner;
};

/* Bounds the producers of all of a shard's logs, by forgetting those that have been quiet. */
struct producer_budget {
	struct list all;
	size_t count, limit;
	uint64_t *evictions;
};

/* It holds lists, so it must not move. */
struct producers {
	struct hash_table table;
	struct list unstable;		/* transactions, open or ended, by first offset */
	struct list ended;		/* those whose markers are not yet committed, in order */
	struct producer_budget *budget; /* NULL while there is no bound */
};

void producers_init(struct producers *producers);
void producers_free(struct producers *producers);
void producers_join_budget(struct producers *producers, struct producer_budget *budget);

static inline uint64_t producer_hash(int64_t id)
{
	return hash_bytes(&id, sizeof(id));
}

static inline struct producer *producers_find(const struct producers *producers, int64_t id)
{
	hash_table_for_each_match(link, &producers->table, producer_hash(id))
		if (CONTAINER_OF(link, struct producer, by_id)->id == id)
			return CONTAINER_OF(link, struct producer, by_id);
	return NULL;
}

/*
 * Judges a batch for the leader, where `producer` is NULL if it is not known. Returns a Kafka error
 * code; with KAFKA_NONE, `original` is set if the batch is a resend.
 */
int producers_check(struct producers *producers, const struct producer *producer,
		    struct slice batch, const struct producer_batch **original) MUST_USE;

/* Notes any batch that has a producer. One that aborts a transaction is added to `index`. */
void producers_apply(struct producers *producers, struct producer *producer, struct slice batch,
		     int64_t base_offset, int64_t now_ms, struct index_builder *index);

/* The first offset of the oldest open transaction, or `otherwise`. */
int64_t producers_open_from(const struct producers *producers, int64_t otherwise);

/* Forgets the transactions that ended below `committed`, and returns the stable offset. */
int64_t producers_commit(struct producers *producers, int64_t committed);

/* Forgets those with no open transaction that have been quiet since before `cutoff_ms`. */
void producers_expire(struct producers *producers, int64_t cutoff_ms);

struct log_producer producer_describe(const struct producer *producer);

size_t producers_size(const struct producers *producers);
void producers_encode(const struct producers *producers, struct writer *writer);
void producers_decode(struct producers *producers, struct reader *reader);
