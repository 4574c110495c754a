#include "client/intake.h"

#include <inttypes.h>

#include "protocol/errors.h"

/* One call's state. Its functions hold the lock, and return a status with `failure` set. */
struct intake {
	struct millrace_producer *producer;
	struct failure *failure;
	struct patience patience;
	struct topic *topic;
	struct link starved;
};

static int check_open(struct intake *intake)
{
	if (likely(intake->producer->state == PRODUCER_OPEN))
		return MILLRACE_OK;
	return failure_refuse(intake->failure, MILLRACE_CLOSED, "the producer is closed");
}

static int hold_topic(struct intake *intake, const char *name)
{
	struct millrace_producer *producer = intake->producer;
	struct topic *topic = topic_find(&producer->accumulator.topics, slice_of(name));

	if (unlikely(!topic)) {
		topic = topic_create(&producer->accumulator.topics, slice_of(name),
				     intake->failure);
		if (!topic)
			return intake->failure->status;
		metadata_want_now(&producer->sender);
	}
	topic->holds++;
	topic->used = true;
	intake->topic = topic;
	return MILLRACE_OK;
}

static void give_up_turn(struct intake *intake)
{
	if (unlikely(link_listed(&intake->starved))) {
		link_remove(&intake->starved);
		producer_announce(intake->producer);
	}
}

static void leave(struct intake *intake)
{
	if (intake->topic)
		intake->topic->holds--;
	give_up_turn(intake);
	producer_unlock(intake->producer);
}

static const char *patience_text(const struct intake *intake)
{
	return producer_is_sender(intake->producer) ? "yet, and a callback cannot wait"
						    : "within max.block.ms";
}

static int blame_topic(struct intake *intake)
{
	const struct topic *topic = intake->topic;
	struct failure answer;

	failure_from_broker(&answer, topic->error, (struct slice){0});
	failure_set(intake->failure, answer.status, "topic '%s' %s: %s", topic->name,
		    answer.status == MILLRACE_UNKNOWN_TOPIC ? "does not exist" : "cannot be used",
		    answer.text);
	intake->failure->broker_error = topic->error;
	return answer.status;
}

static int give_up_on_metadata(struct intake *intake, int32_t partition)
{
	const struct topic *topic = intake->topic;
	const struct failure *trouble = &intake->producer->sender.trouble;

	if (topic->partition_count)
		return failure_refuse(intake->failure, MILLRACE_UNKNOWN_PARTITION,
				      "topic '%s' has %d partitions, so there is no partition %d",
				      topic->name, topic->partition_count, partition);
	if (topic->error)
		return blame_topic(intake);
	return failure_refuse(intake->failure, status_after_waiting(trouble),
			      "no metadata for topic '%s' %s%s%s", topic->name,
			      patience_text(intake), trouble->status ? ": " : "", trouble->text);
}

/* Until the topic is known to have this partition. What waiting cannot mend ends it at once. */
static int await_metadata(struct intake *intake, int32_t partition)
{
	struct sender *sender = &intake->producer->sender;
	struct topic *topic = intake->topic;
	uint64_t answers = topic->answers, refusals = sender->refusals;

	while (unlikely(topic->partition_count <= partition)) {
		if (topic->answers != answers && topic->error &&
		    !kafka_error_retriable(topic->error))
			return blame_topic(intake);
		if (sender->refusals != refusals)
			return failure_refuse(intake->failure, sender->refusal.status, "%s",
					      sender->refusal.text);
		/* It could not use memory now, and those behind it can. */
		give_up_turn(intake);
		topic->wanted = true;
		metadata_want(sender);
		if (!producer_wait(intake->producer, &intake->patience))
			return give_up_on_metadata(intake, partition);
		if (check_open(intake))
			return MILLRACE_CLOSED;
	}
	return MILLRACE_OK;
}

static int ask_partitioner(struct intake *intake, const struct millrace_record *given,
			   int32_t count, int32_t *index)
{
	struct millrace_producer *producer = intake->producer;

	producer_unlock(producer);
	*index = producer->hooks.partition(producer->hooks.partitioner_context, given, count);
	producer_lock(producer);
	if (*index < MILLRACE_ANY_PARTITION || *index >= count)
		return failure_refuse(intake->failure, MILLRACE_UNKNOWN_PARTITION,
				      "the partitioner chose %d, but topic '%s' has %d partitions",
				      *index, intake->topic->name, count);
	return check_open(intake);
}

/* Leaves MILLRACE_ANY_PARTITION for a record that goes to the sticky one. */
static int choose(struct intake *intake, const struct millrace_record *given, int32_t *index)
{
	const struct millrace_producer *producer = intake->producer;
	int status = await_metadata(intake, MAX(given->partition, 0));
	int32_t count = intake->topic->partition_count;

	*index = given->partition;
	if (!status && *index < 0 && producer->hooks.partition)
		status = ask_partitioner(intake, given, count, index);
	if (!status && *index < 0 && given->key && !producer->tuning.ignores_keys)
		*index = millrace_partition_for_key(given->key, given->key_size, count);
	return status;
}

/* While the batch before it waits, the sender has to come back to the partition anyway. */
static void schedule(struct millrace_producer *producer, const struct batch *batch, uint64_t due_ns)
{
	const struct batch *before = batch_before(batch);

	if (!before || before->state != BATCH_WAITING)
		producer_schedule(producer, due_ns);
}

static void close_batch(struct millrace_producer *producer, struct batch *batch)
{
	batch->open = false;
	schedule(producer, batch, 0);
}

static bool append_to_last(struct millrace_producer *producer, struct partition *partition,
			   struct record *record, void *tag)
{
	struct batch *batch = partition_last(partition);

	if (!batch || !batch->open)
		return false;

	size_t before = batch_bytes(batch);
	bool appended = batch_append(batch, record, tag);

	if (partition == partition->topic->sticky)
		partition->topic->sticky_bytes += batch_bytes(batch) - before;
	if (!appended || batch_bytes(batch) == batch->limit)
		close_batch(producer, batch);
	return appended;
}

/* Memory goes to calls in the order in which they came, so that large records get their turn. */
static bool open_batch(struct intake *intake, struct partition *partition, size_t needed)
{
	struct millrace_producer *producer = intake->producer;
	const struct link *first = list_first(&producer->accumulator.starved);

	if (first && first != &intake->starved && !producer_is_sender(producer))
		return false;

	struct batch *batch = accumulator_open(&producer->accumulator, partition, needed);
	if (!batch)
		return false;
	batch->created_ns = clock_monotonic_ns();
	schedule(producer, batch, batch->created_ns + ms_to_ns(producer->tuning.linger_ms));
	return true;
}

static int await_memory(struct intake *intake)
{
	struct millrace_producer *producer = intake->producer;
	struct accumulator *accumulator = &producer->accumulator;

	if (!link_listed(&intake->starved))
		list_append(&accumulator->starved, &intake->starved);
	if (list_empty(&accumulator->outstanding) &&
	    list_first(&accumulator->starved) == &intake->starved)
		return failure_refuse(intake->failure, MILLRACE_NO_MEMORY, "no memory for a batch");
	producer_hurry(producer);
	if (producer_wait(producer, &intake->patience))
		return check_open(intake);
	return failure_refuse(intake->failure, MILLRACE_BUFFER_FULL,
			      "buffer.memory (%" PRId64 ") is full, and no room came %s%s%s",
			      producer->tuning.buffer_memory, patience_text(intake),
			      producer->sender.trouble.status ? ": " : "",
			      producer->sender.trouble.text);
}

/* It moves on between batches, once it has had a fair part of one or has lost its leader. */
static struct partition *next_sticky(struct millrace_producer *producer, struct topic *topic)
{
	if (topic->sticky_bytes >= (size_t)producer->tuning.batch_size / 2 ||
	    topic->sticky->leader_id == NO_LEADER)
		topic_move_sticky(topic, &producer->accumulator.random);
	return topic->sticky;
}

/* Returns 1 if the record is in, 0 if it needs memory, or a status. */
static int try_placing(struct intake *intake, int32_t index, struct record *record, void *tag)
{
	struct millrace_producer *producer = intake->producer;
	struct topic *topic = intake->topic;
	/* The topic may have been deleted while the lock was not held. */
	int status = await_metadata(intake, MAX(index, 0));

	if (status)
		return status;

	struct partition *partition = index >= 0
					      ? topic->partitions[index]
					      : topic_sticky(topic, &producer->accumulator.random);
	if (likely(append_to_last(producer, partition, record, tag)))
		return 1;
	if (index < 0)
		partition = next_sticky(producer, topic);
	return append_to_last(producer, partition, record, tag) ||
	       (open_batch(intake, partition, batch_size_for(record)) &&
		append_to_last(producer, partition, record, tag));
}

static struct intake enter(struct millrace_producer *producer, struct failure *failure)
{
	producer_lock(producer);
	return (struct intake){.producer = producer,
			       .failure = failure,
			       .patience.timeout_ms = producer->tuning.max_block_ms};
}

int intake_append(struct millrace_producer *producer, const struct millrace_record *given,
		  struct record *record, struct failure *failure)
{
	struct intake intake = enter(producer, failure);
	int32_t index = MILLRACE_ANY_PARTITION;
	int result = check_open(&intake) ?: hold_topic(&intake, given->topic);

	if (result == 0)
		result = choose(&intake, given, &index);
	while (result == 0)
		result = try_placing(&intake, index, record, given->tag) ?: await_memory(&intake);
	leave(&intake);
	return MIN(result, MILLRACE_OK);
}

int millrace_partition_count(struct millrace_producer *producer, const char *topic)
{
	struct failure failure;

	if (!producer || !topic)
		return status_report(MILLRACE_INVALID_ARGUMENT, "an argument is NULL");

	struct intake intake = enter(producer, &failure);
	int result = check_open(&intake) ?: hold_topic(&intake, topic);

	if (result == 0 && intake.topic)
		result = await_metadata(&intake, 0) ?: intake.topic->partition_count;
	leave(&intake);
	return result < 0 ? status_report_failure(&failure) : result;
}
