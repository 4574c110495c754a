/* The machine's life, its table of ids, and what each does unasked. */
#include "dataplane/txn/state/txn.h"
#include "protocol/messages/add_offsets_to_txn.h"
#include "protocol/messages/end_txn.h"
#include "protocol/messages/init_producer_id.h"

/* How long after a decision calls may wait for its markers. Later ones are told to try again. */
#define PATIENCE_MS 100

static uint64_t id_hash(struct slice id)
{
	return hash_bytes(id.data, id.size);
}

struct txn *txn_find(const struct txns *txns, struct slice id)
{
	hash_table_for_each_match(link, &txns->by_id, id_hash(id)) {
		struct txn *txn = CONTAINER_OF(link, struct txn, by_id);

		if (slice_equal(txn->id, id))
			return txn;
	}
	return NULL;
}

static void time_is_up(struct timer *timer)
{
	struct txn *txn = CONTAINER_OF(timer, struct txn, timer);
	struct txn_counters *counters = &txn->txns->outlet->counters;

	if (txn_is_ending(txn)) {
		txn_release_waiters(txn);
	} else if (txn->value.state == TXN_ONGOING) {
		counters->timeouts++;
		txn_decide(txn, false, true);
	} else {
		counters->expired_ids++;
		txn_write(txn, true);
		txn_free(txn);
	}
}

struct txn *txn_add(struct txns *txns, struct slice id)
{
	struct txn *txn = machine_allocate(txns->host, 1, sizeof(*txn));

	txn->txns = txns;
	txn->last_epoch = NO_PRODUCER_EPOCH;
	txn->timer.fire = time_is_up;
	txn_value_init(&txn->value);
	txn->value.topic_count = 0;
	list_init(&txn->waiters);
	machine_keep(txns->host, &txn->id, id);
	hash_table_insert(&txns->by_id, &txn->by_id, id_hash(id));
	return txn;
}

void txn_free(struct txn *txn)
{
	struct txns *txns = txn->txns;

	if (txn->ordered)
		txns->outlet->cancel(txns->outlet, &txn->order);
	timer_cancel(&txn->timer);
	txn_release_waiters(txn);
	link_remove(&txn->deciding);
	txn_clear_partitions(txn);
	hash_table_remove(&txns->by_id, &txn->by_id);
	machine_free(txns->host, txn->id.data);
	machine_free(txns->host, txn);
}

/* `since_ms` may be by another broker's clock, so the wait is never more than the whole period. */
static void arm_for_rest(struct txn *txn, int64_t since_ms, int32_t period_ms)
{
	int64_t now_ms = txn_host(txn)->clock->wall_ms;
	int64_t passed_ms = now_ms - MIN(MAX(since_ms, 0), now_ms);

	machine_arm(txn_host(txn), &txn->timer, period_ms - passed_ms);
}

static void txn_arm(struct txn *txn)
{
	if (txn_is_ending(txn))
		machine_arm(txn_host(txn), &txn->timer, PATIENCE_MS);
	else if (txn->value.state == TXN_ONGOING)
		arm_for_rest(txn, txn->value.started_ms, txn->value.timeout_ms);
	else
		arm_for_rest(txn, txn->value.updated_ms,
			     txn_host(txn)->settings->transactions.id_expiration_ms);
}

void txn_save(struct txn *txn)
{
	txn->value.updated_ms = txn_host(txn)->clock->wall_ms;
	txn_write(txn, false);
	txn_arm(txn);
}

/* The clock keeps serials rising when a machine is loaded again within one leader epoch. */
void txn_renew_serial(struct txn *txn)
{
	struct txns *txns = txn->txns;

	txn->serial = txns->last_serial = MAX(txns->last_serial + 1, txns->host->clock->now_ns);
}

void txn_rotate(struct txn *txn, int64_t producer_id)
{
	txn->value.previous_producer_id = txn->value.producer_id;
	txn->value.producer_id = producer_id;
	txn->value.next_producer_id = NO_PRODUCER_ID;
	txn->value.producer_epoch = 0;
	txn->last_epoch = LAST_PRODUCER_EPOCH;
}

int16_t txn_check_producer(const struct txn *txn, int64_t producer_id, int16_t epoch)
{
	if (!txn || txn->value.producer_id != producer_id)
		return KAFKA_INVALID_PRODUCER_ID_MAPPING;
	return txn->value.producer_epoch == epoch && epoch <= LAST_PRODUCER_EPOCH
		       ? KAFKA_NONE
		       : KAFKA_PRODUCER_FENCED;
}

static void *create(struct machine_host *host)
{
	struct txns *txns = machine_allocate(host, 1, sizeof(*txns));

	txns->host = host;
	txns->outlet = host->outlet;
	list_init(&txns->deciding);
	return txns;
}

static void destroy(void *machine)
{
	struct txns *txns = machine;

	hash_table_for_each(link, &txns->by_id)
		txn_free(CONTAINER_OF(link, struct txn, by_id));
	hash_table_destroy(&txns->by_id);
	machine_free(txns->host, txns);
}

static void start(void *machine)
{
	struct txns *txns = machine;

	hash_table_for_each(link, &txns->by_id) {
		struct txn *txn = CONTAINER_OF(link, struct txn, by_id);

		txn_renew_serial(txn);
		txn_arm(txn);
		if (txn_is_ending(txn))
			txn_send_markers(txn);
	}
}

/* That of the empty id. */
static const uint8_t unused_key[] = {0, 0, 0, 0};

static bool writes(int16_t api_key)
{
	return api_key == INIT_PRODUCER_ID_API_KEY || api_key == ADD_OFFSETS_TO_TXN_API_KEY ||
	       api_key == END_TXN_API_KEY;
}

const struct machine_type txns_machine = {
	.topic = TRANSACTIONS_TOPIC,
	.unused_key = {unused_key, sizeof(unused_key)},
	.writes = writes,
	.create = create,
	.destroy = destroy,
	.replay = txns_replay,
	.start = start,
	.committed = txns_committed,
};
