#include "client/sender/outcome.h"

#include <inttypes.h>

#include "protocol/errors.h"

static void land(struct batch *batch)
{
	link_remove(&batch->flying);
	batch->request = NULL;
	batch->state = BATCH_WAITING;
	batch->partition->in_flight--;
}

static void give_up(struct sender *sender, struct batch *batch)
{
	sequence_give_up(&sender->identity, batch);
	accumulator_finish(sender->accumulator, batch);
}

static void retry(struct sender *sender, struct batch *batch)
{
	if (++batch->failures > (uint32_t)sender->tuning->retries)
		give_up(sender, batch);
	else
		batch->retry_ns =
			sender_now_ns(sender) + sender_backoff_ns(sender, batch->failures);
}

static void succeed(struct sender *sender, struct batch *batch)
{
	batch->failure.status = MILLRACE_OK;
	batch->failure.broker_error = KAFKA_NONE;
	sequence_acknowledge(batch, sender_now_ns(sender));
	accumulator_finish(sender->accumulator, batch);
}

static bool is_about_sequence(int16_t code)
{
	return code == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER || code == KAFKA_UNKNOWN_PRODUCER_ID ||
	       code == KAFKA_INVALID_PRODUCER_EPOCH || code == KAFKA_PRODUCER_FENCED;
}

/* Any other error can come after the append. NOT_LEADER_OR_FOLLOWER does, while replicas copy it.
 */
static bool is_clear_refusal(int16_t code)
{
	switch (code) {
	case KAFKA_CORRUPT_MESSAGE:
	case KAFKA_MESSAGE_TOO_LARGE:
	case KAFKA_RECORD_LIST_TOO_LARGE:
	case KAFKA_INVALID_RECORD:
	case KAFKA_INVALID_TIMESTAMP:
	case KAFKA_INVALID_TOPIC_EXCEPTION:
	case KAFKA_INVALID_REQUIRED_ACKS:
	case KAFKA_NOT_ENOUGH_REPLICAS:
	case KAFKA_TOPIC_AUTHORIZATION_FAILED:
	case KAFKA_CLUSTER_AUTHORIZATION_FAILED:
	case KAFKA_UNSUPPORTED_COMPRESSION_TYPE:
	case KAFKA_UNSUPPORTED_FOR_MESSAGE_FORMAT:
		return true;
	default:
		return is_about_sequence(code);
	}
}

/* Behind another batch, it says only that that one failed, and is not held against this one. */
static void mend_sequence(struct sender *sender, struct batch *batch, int16_t code)
{
	if (!batch->led || !batch_is_stamped(batch))
		return;
	if (code != KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER && code != KAFKA_UNKNOWN_PRODUCER_ID)
		identity_forget(&sender->identity, batch->stamp.producer_id);
	if (batch->maybe_written) {
		give_up(sender, batch);
		return;
	}
	sequence_give_up(&sender->identity, batch);
	retry(sender, batch);
}

/* batch.size may be above the topic's max.message.bytes while each record is below it. */
static void split(struct sender *sender, struct batch *batch)
{
	if (batch_count(batch) == 1 ||
	    !accumulator_split(sender->accumulator, batch, &sender->packer.codecs))
		give_up(sender, batch);
}

static bool is_about_leader(int16_t code)
{
	return code != KAFKA_CORRUPT_MESSAGE && code != KAFKA_NOT_ENOUGH_REPLICAS;
}

/* A broker that names the new leader saves the backoff. */
static void retry_after_error(struct sender *sender, struct batch *batch,
			      const struct produce_response_partition *answer)
{
	const struct produce_response_leader *hint = &answer->current_leader;
	bool redirected = hint->epoch > batch->partition->leader_epoch &&
			  nodes_find(&sender->nodes, hint->id) &&
			  metadata_set_leader(batch->partition, hint->id, hint->epoch);

	if (is_about_leader(answer->error_code))
		metadata_want(sender);
	retry(sender, batch);
	if (redirected)
		batch->retry_ns = 0;
}

static void take_error(struct sender *sender, struct batch *batch,
		       const struct produce_response_partition *answer)
{
	int16_t code = answer->error_code;

	failure_from_broker(&batch->failure, code,
			    answer->record_error_count > 0 && answer->record_errors[0].message.size
				    ? answer->record_errors[0].message
				    : answer->error_message);
	batch->maybe_written |= !is_clear_refusal(code);
	if (sender->tuning->idempotent && is_about_sequence(code))
		mend_sequence(sender, batch, code);
	else if (batch->failure.status == MILLRACE_RECORD_TOO_LARGE)
		split(sender, batch);
	else if (kafka_error_retriable(code))
		retry_after_error(sender, batch, answer);
	else
		give_up(sender, batch);
}

void outcome_answered(struct sender *sender, struct batch *batch,
		      const struct produce_response_partition *answer)
{
	land(batch);
	if (answer && answer->error_code == KAFKA_NONE) {
		batch->base_offset = answer->base_offset;
		batch->append_time_ms = answer->log_append_time_ms;
	}
	if (!answer || answer->error_code == KAFKA_NONE ||
	    answer->error_code == KAFKA_DUPLICATE_SEQUENCE_NUMBER)
		succeed(sender, batch);
	else
		take_error(sender, batch, answer);
}

/* One that lost its stamp while in flight is behind a gap, and so cannot have been written. */
static void lose(const struct sender *sender, struct batch *batch)
{
	land(batch);
	batch->maybe_written |= !sender->tuning->idempotent || batch_is_stamped(batch);
}

void outcome_lost(struct sender *sender, struct batch *batch, const struct failure *cause)
{
	lose(sender, batch);
	batch->failure = *cause;
	retry(sender, batch);
}

void outcome_fail(struct sender *sender, struct batch *batch, const struct failure *cause)
{
	if (batch->state == BATCH_IN_FLIGHT)
		lose(sender, batch);
	batch->failure = *cause;
	give_up(sender, batch);
}

/* The likeliest reason that a batch has not gone. */
static void find_obstacle(const struct sender *sender, const struct batch *batch,
			  struct failure *obstacle)
{
	const struct partition *partition = batch->partition;
	const struct node *leader = nodes_find(&sender->nodes, partition->leader_id);

	if (partition->topic->error)
		failure_from_broker(obstacle, partition->topic->error, (struct slice){0});
	else if (!leader)
		failure_set(obstacle, MILLRACE_TIMED_OUT, "its partition has no leader");
	else if (leader->failure.status)
		*obstacle = leader->failure;
	else if (batch->failure.status)
		*obstacle = batch->failure;
	else if (sender->identity.failure.status)
		*obstacle = sender->identity.failure;
	else
		failure_set(obstacle, MILLRACE_TIMED_OUT, "%s:%u is too slow, or does not answer",
			    leader->connection.host, leader->connection.port);
}

void outcome_expire(struct sender *sender, struct batch *batch)
{
	struct failure obstacle, cause;

	find_obstacle(sender, batch, &obstacle);
	failure_set(&cause, status_after_waiting(&obstacle),
		    "not delivered within delivery.timeout.ms (%" PRId64 "): %s",
		    sender->tuning->delivery_timeout_ms, obstacle.text);
	cause.broker_error = batch->failure.broker_error;
	/* If an epoch that was never true is what holds us to the wrong leader, this lets go. */
	batch->partition->leader_epoch = NO_LEADER_EPOCH;
	metadata_want(sender);
	outcome_fail(sender, batch, &cause);
}

void outcome_fail_all(struct sender *sender, const struct failure *cause)
{
	for (struct link *link; (link = list_first(&sender->accumulator->active));)
		outcome_fail(sender, partition_first(CONTAINER_OF(link, struct partition, active)),
			     cause);
}
