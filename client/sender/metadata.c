#include "client/sender/metadata.h"

#include "client/producer.h"
#include "protocol/errors.h"
#include "protocol/messages/metadata.h"

#define BROKERS_MAX 10000
#define PARTITIONS_MAX 1000000 /* of one topic */
#define FIRST_VERSION_WITH_SOUND_EPOCHS 9
/* After this many fruitless replies, the brokers that we reach may be the ones that are cut off. */
#define STREAK_TO_WIDEN 3

static struct sender *sender_of(struct exchange *exchange)
{
	return CONTAINER_OF(exchange, struct sender, metadata.exchange);
}

void metadata_want(struct sender *sender)
{
	if (!sender->metadata.wanted)
		producer_schedule(sender->producer, 0);
	sender->metadata.wanted = true;
}

void metadata_want_now(struct sender *sender)
{
	sender->metadata.wanted = true;
	sender->metadata.not_before_ns = 0;
	producer_schedule(sender->producer, 0);
}

bool metadata_set_leader(struct partition *partition, int32_t leader_id, int32_t epoch)
{
	bool changed = partition->leader_id != MAX(leader_id, NO_LEADER);

	if (epoch >= 0 && epoch < partition->leader_epoch)
		return false;
	partition->leader_id = MAX(leader_id, NO_LEADER);
	partition->leader_epoch = MAX(epoch, partition->leader_epoch);
	if (changed)
		partition->acknowledged_ns = 0;
	return changed;
}

static bool makes_sense(const struct metadata_response *reply)
{
	for (int32_t i = 0; i < reply->broker_count; i++)
		if (!nodes_address_is_valid(reply->brokers[i].id, reply->brokers[i].host,
					    reply->brokers[i].port))
			return false;
	for (int32_t i = 0; i < reply->topic_count; i++) {
		const struct metadata_response_topic *topic = &reply->topics[i];

		if (topic->partition_count > PARTITIONS_MAX)
			return false;
		for (int32_t j = 0; j < topic->partition_count; j++)
			if ((uint32_t)topic->partitions[j].index >=
			    (uint32_t)topic->partition_count)
				return false;
	}
	return reply->broker_count <= BROKERS_MAX;
}

/* A topic of the same id never loses partitions, so a reply with fewer is only out of date. */
static bool resize(struct topic *topic, const struct metadata_response_topic *given)
{
	bool is_same = !uuid_is_zero(given->id) && uuid_equal(given->id, topic->id);

	if (!is_same && !uuid_is_zero(topic->id) && !topic_resize(topic, 0))
		return false;
	topic->id = given->id;
	return topic_resize(topic,
			    MAX(given->partition_count, is_same ? topic->partition_count : 0));
}

static bool learn_topic(struct topic *topic, const struct metadata_response_topic *given,
			bool has_epochs)
{
	bool changed = false;

	topic->answers++;
	topic->error = given->error_code;
	if (given->error_code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION)
		return topic->partition_count && topic_resize(topic, 0);
	if (given->error_code || !resize(topic, given))
		return false;
	for (int32_t i = 0; i < given->partition_count; i++) {
		const struct metadata_response_partition *partition = &given->partitions[i];

		changed |= metadata_set_leader(
			topic->partitions[partition->index], partition->leader_id,
			has_epochs ? partition->leader_epoch : NO_LEADER_EPOCH);
	}
	return changed;
}

static void learn(struct sender *sender, const struct metadata_response *reply, int16_t version)
{
	for (int32_t i = 0; i < reply->broker_count; i++)
		nodes_learn(sender, reply->brokers[i].id, reply->brokers[i].host,
			    reply->brokers[i].port);
	nodes_retire_unlisted(&sender->nodes);
	for (int32_t i = 0; i < reply->topic_count; i++) {
		const struct metadata_response_topic *given = &reply->topics[i];
		struct topic *topic =
			given->name.size ? topic_find(&sender->accumulator->topics, given->name)
					 : NULL;

		if (topic && learn_topic(topic, given, version >= FIRST_VERSION_WITH_SOUND_EPOCHS))
			sender->metadata.streak = 0;
	}
	sender->trouble.status = MILLRACE_OK;
	sender->trouble.text[0] = '\0';
}

static bool on_answered(struct exchange *exchange, struct connection *connection, const void *body)
{
	struct sender *sender = sender_of(exchange);
	const struct metadata_response *reply = body;

	if (!makes_sense(reply))
		return false;
	connection_throttle(connection, reply->throttle_time_ms);
	producer_lock(sender->producer);
	/* A broker that is only starting knows of none, and what we have is better than that. */
	if (reply->error_code || reply->broker_count == 0)
		sender->metadata.wanted = true;
	else
		learn(sender, reply, connection->greeting.versions[API_METADATA]);
	sender->metadata.in_flight = false;
	sender->metadata.answered_ns = sender_now_ns(sender);
	producer_announce(sender->producer);
	producer_unlock(sender->producer);
	return true;
}

static void on_dropped(struct exchange *exchange, const struct failure *cause UNUSED)
{
	struct sender *sender = sender_of(exchange);

	producer_lock(sender->producer);
	sender->metadata.in_flight = false;
	sender->metadata.wanted = true;
	producer_unlock(sender->producer);
}

static void forget_idle_topics(struct sender *sender)
{
	uint64_t now_ns = sender_now_ns(sender);

	hash_table_for_each(at, &sender->accumulator->topics) {
		struct topic *topic = CONTAINER_OF(at, struct topic, link);

		if (topic->used || topic->holds || topic->wanted) {
			topic->used = false;
			topic->used_ns = now_ns;
		} else if (now_ns - topic->used_ns >=
			   ms_to_ns(sender->tuning->metadata_max_idle_ms)) {
			for (int32_t i = 0; i < topic->partitions_made; i++)
				sequence_break(&sender->identity, topic->partitions[i]);
			topic_destroy(&sender->accumulator->topics, topic);
		}
	}
}

/* A topic that was not found is asked about again only when a record needs it. */
static void list_topics(struct sender *sender, struct metadata_request *request)
{
	hash_table_for_each(at, &sender->accumulator->topics) {
		struct topic *topic = CONTAINER_OF(at, struct topic, link);

		if (topic->partition_count || topic->holds || topic->wanted)
			request->topics[request->topic_count++] =
				(struct metadata_request_topic){.name = topic_name(topic)};
		topic->wanted = false;
	}
}

static void ask(struct sender *sender, struct node *node)
{
	struct metadata *metadata = &sender->metadata;
	struct metadata_request request = {
		.topics = heap_allocate(&sender->network.heap, sender->accumulator->topics.count *
								       sizeof(*request.topics)),
		.allow_auto_create = sender->tuning->creates_topics,
	};

	if (!request.topics)
		return;
	list_topics(sender, &request);
	metadata->exchange = (struct exchange){.answered = on_answered, .dropped = on_dropped};
	metadata->in_flight = connection_send(&node->connection, &metadata->exchange, API_METADATA,
					      &request, true);
	metadata->wanted = !metadata->in_flight;
	heap_free(&sender->network.heap, request.topics);
}

static uint64_t next_request_ns(const struct sender *sender)
{
	const struct metadata *metadata = &sender->metadata;
	uint64_t stale_ns = metadata->answered_ns + ms_to_ns(sender->tuning->metadata_max_age_ms);

	if (metadata->in_flight || sender->accumulator->topics.count == 0)
		return TIMER_NEVER;
	return MAX(metadata->wanted ? 0 : stale_ns, metadata->not_before_ns);
}

void metadata_advance(struct sender *sender, uint64_t *due_ns)
{
	struct metadata *metadata = &sender->metadata;
	uint64_t now_ns = sender_now_ns(sender);

	if (now_ns >= next_request_ns(sender))
		forget_idle_topics(sender);
	if (now_ns < next_request_ns(sender)) {
		*due_ns = MIN(*due_ns, next_request_ns(sender));
		return;
	}
	if (now_ns - metadata->answered_ns > 2 * ms_to_ns(sender->tuning->retry_backoff_max_ms))
		metadata->streak = 0;

	struct node *node = nodes_any(sender, metadata->streak >= STREAK_TO_WIDEN, due_ns);
	if (!node)
		return;
	metadata->not_before_ns = now_ns + sender_backoff_ns(sender, ++metadata->streak);
	ask(sender, node);
	*due_ns = MIN(*due_ns, next_request_ns(sender));
}
