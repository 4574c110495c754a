#include "client/sender/sequence.h"

#include "client/sender/sender.h"
#include "protocol/errors.h"
#include "protocol/messages/init_producer_id.h"

/* How long an acknowledgement shows that the leader knows us. It forgets after a day by default. */
#define TRUST_NS (10 * NS_PER_S)
#define LAST_EPOCH (INT16_MAX - 1)

void identity_init(struct identity *identity)
{
	*identity = (struct identity){.producer_id = NO_PRODUCER_ID};
}

void identity_forget(struct identity *identity, int64_t producer_id)
{
	if (identity->producer_id == producer_id)
		identity->producer_id = NO_PRODUCER_ID;
}

static void back_off(struct sender *sender)
{
	struct identity *identity = &sender->identity;

	identity->in_flight = false;
	identity->not_before_ns =
		sender_now_ns(sender) + sender_backoff_ns(sender, ++identity->failures);
}

static bool on_answered(struct exchange *exchange, struct connection *connection, const void *body)
{
	struct sender *sender = CONTAINER_OF(exchange, struct sender, identity.exchange);
	struct identity *identity = &sender->identity;
	const struct init_producer_id_response *reply = body;

	connection_throttle(connection, reply->throttle_time_ms);
	if (reply->error_code) {
		failure_from_broker(&identity->failure, reply->error_code,
				    SLICE("it gives no producer id"));
		identity->refused = !kafka_error_retriable(reply->error_code);
		back_off(sender);
		return true;
	}
	if (reply->producer_id < 0 || reply->producer_epoch < 0)
		return false;
	*identity = (struct identity){.producer_id = reply->producer_id,
				      .epoch = reply->producer_epoch};
	return true;
}

static void on_dropped(struct exchange *exchange, const struct failure *cause)
{
	struct sender *sender = CONTAINER_OF(exchange, struct sender, identity.exchange);

	sender->identity.failure = *cause;
	back_off(sender);
}

void identity_advance(struct sender *sender, uint64_t *due_ns)
{
	struct identity *identity = &sender->identity;
	const struct init_producer_id_request request = {
		.transaction_timeout_ms = INT32_MAX,
		.producer_id = NO_PRODUCER_ID,
		.producer_epoch = NO_PRODUCER_EPOCH,
	};

	if (identity->producer_id != NO_PRODUCER_ID || identity->in_flight)
		return;
	if (sender_now_ns(sender) >= identity->not_before_ns) {
		struct node *node = nodes_any(sender, identity->failures > 1, due_ns);

		if (!node)
			return;
		identity->exchange =
			(struct exchange){.answered = on_answered, .dropped = on_dropped};
		identity->in_flight = connection_send(&node->connection, &identity->exchange,
						      API_INIT_PRODUCER_ID, &request, true);
		if (identity->in_flight)
			return;
		back_off(sender);
	}
	*due_ns = MIN(*due_ns, identity->not_before_ns);
}

bool sequence_allows(const struct identity *identity, const struct batch *batch, uint64_t now_ns)
{
	const struct partition *partition = batch->partition;

	if (partition->in_flight)
		return partition->in_sequence && partition->acknowledged_ns &&
		       now_ns - partition->acknowledged_ns < TRUST_NS;
	return batch_is_stamped(batch) || partition->in_sequence ||
	       identity->producer_id != NO_PRODUCER_ID;
}

void sequence_stamp(const struct identity *identity, struct batch *batch)
{
	struct partition *partition = batch->partition;
	struct stamp *next = &partition->next_stamp;

	if (batch_is_stamped(batch))
		return;
	if (!partition->in_sequence) {
		*next = (struct stamp){identity->producer_id, identity->epoch, 0};
		partition->in_sequence = true;
		partition->acknowledged_ns = 0;
	}
	batch->stamp = *next;
	next->sequence = sequence_add(next->sequence, batch_count(batch));
}

/*
 * A broker that took this one has those before it, whatever it said of them. If this is a piece of
 * a batch, it does not have the whole; and the later pieces, which go one at a time, are unsent.
 */
void sequence_acknowledge(struct batch *batch, uint64_t now_ns)
{
	if (!batch_is_stamped(batch))
		return;
	batch->partition->acknowledged_ns = now_ns;
	for (struct batch *piece = batch;
	     (piece = batch_after(piece)) && piece->serial == batch->serial;)
		piece->maybe_written = false;
	while ((batch = batch_before(batch)))
		batch->maybe_written = true;
}

void sequence_break(struct identity *identity, struct partition *partition)
{
	const struct stamp *used = &partition->next_stamp;

	partition->in_sequence = false;
	if (used->producer_id != identity->producer_id || used->epoch != identity->epoch)
		return;
	if (identity->epoch < LAST_EPOCH)
		identity->epoch++;
	else
		identity_forget(identity, used->producer_id);
}

void sequence_give_up(struct identity *identity, struct batch *batch)
{
	if (!batch_is_stamped(batch))
		return;
	sequence_break(identity, batch->partition);
	if (batch->maybe_written)
		return;
	for (; batch && batch->tried; batch = batch_after(batch)) {
		if (batch->state != BATCH_DONE) {
			batch->stamp = NO_STAMP;
			batch->maybe_written = false;
		}
	}
}
