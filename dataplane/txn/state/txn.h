/* One transactional id. Private to this folder. */
#pragma once

#include "base/hash_table.h"
#include "dataplane/txn/txns.h"

/* Kafka's numbers. It never leaves the last two in its log, and here they are only names. */
enum txn_state {
	TXN_EMPTY,
	TXN_ONGOING,
	TXN_PREPARE_COMMIT, /* decided, and its markers are not all written */
	TXN_PREPARE_ABORT,
	TXN_COMPLETE_COMMIT,
	TXN_COMPLETE_ABORT,
	TXN_DEAD,
	TXN_PREPARE_EPOCH_FENCE,
	TXN_STATE_COUNT,
};

struct txns {
	struct machine_host *host;
	struct txn_outlet *outlet;
	struct hash_table by_id;
	struct list deciding; /* until their decisions are committed, in that order */
	uint64_t last_serial;
};

struct txn {
	struct txns *txns;
	struct hash_link by_id;
	struct slice id;
	struct txn_value value; /* as its last record; topics and partitions are in order */
	int16_t last_epoch;	/* what a producer that missed the last raise would have, or -1 */
	uint64_t serial;	/* of its transaction; a later one's is greater */

	/* The timeout while it is ongoing, the waiters' patience while it ends, and else expiry. */
	struct timer timer;
	struct list waiters;

	struct link deciding;
	uint64_t needs; /* how many records must be committed before the markers go */
	struct marker_order order;
	bool ordered;
};

static inline struct machine_host *txn_host(const struct txn *txn)
{
	return txn->txns->host;
}

static inline bool txn_is_ending(const struct txn *txn)
{
	return txn->value.state == TXN_PREPARE_COMMIT || txn->value.state == TXN_PREPARE_ABORT;
}

/* txn.c. Adding and freeing only change memory. */
struct txn *txn_find(const struct txns *txns, struct slice id);
struct txn *txn_add(struct txns *txns, struct slice id);
void txn_free(struct txn *txn);

/* Writes its record, and sets its timer for the state. */
void txn_save(struct txn *txn);
void txn_renew_serial(struct txn *txn);

/* Takes up a new producer id, whose epochs start again. */
void txn_rotate(struct txn *txn, int64_t producer_id);

/* KAFKA_NONE if this is the id's present producer. `txn` may be NULL. */
int16_t txn_check_producer(const struct txn *txn, int64_t producer_id, int16_t epoch);

/* records.c */
void txn_write(const struct txn *txn, bool tombstone);
bool txns_replay(void *machine, const struct record *record, int64_t producer_id);

/* partitions.c */
#define TXN_PARTITION_BYTES_MAX (512 * KIB) /* its record then fits the smallest segment */

struct txn_partition {
	struct slice topic;
	int32_t index;
};

bool txn_has_partition(const struct txn *txn, struct txn_partition partition);
void txn_clear_partitions(struct txn *txn);

/* If it is `limited`, it may return an error code instead, having changed nothing. */
int16_t txn_add_partitions(struct txn *txn, const struct txn_partition *more, size_t count,
			   bool limited);

/* ending.c. Deciding with `raises_epoch` fences the epoch that the transaction had. */
void txn_decide(struct txn *txn, bool commit, bool raises_epoch);
void txn_send_markers(struct txn *txn);
void txns_committed(void *machine);

/* For a call that has to wait for the ending: runs it again afterwards, or refuses it. */
void txn_defer(struct txn *txn, struct call *call, void (*run)(void *machine, struct call *call));
void txn_release_waiters(struct txn *txn);
