#include "perf/kafka/admin.h"

#include <stdio.h>

#include "protocol/errors.h"
#include "protocol/messages/create_topics.h"
#include "protocol/messages/delete_topics.h"
#include "protocol/messages/init_producer_id.h"

#define LEADER_POLL_NS (20 * NS_PER_MS)

struct topic_call {
	struct call call;
	int harmless; /* the code which says that an earlier try succeeded */
	char message[256];
};

static int note_outcome(struct call *call, int code, struct slice message)
{
	struct topic_call *topic_call = CONTAINER_OF(call, struct topic_call, call);

	snprintf(topic_call->message, sizeof(topic_call->message), "%s%.*s",
		 message.size ? ": " : "", SLICE_ARGS(message));
	return code == topic_call->harmless ? KAFKA_NONE : code;
}

static bool call_about_topic(struct cluster *cluster, struct topic_call *call, const char *verb,
			     const char *name)
{
	if (cluster_call(cluster, &call->call) && cluster->call_result != KAFKA_NONE)
		loop_fail(cluster->loop, "cannot %s topic '%s': %s%s", verb, name,
			  kafka_error_name(cluster->call_result), call->message);
	return !cluster->loop->failed;
}

static int32_t timeout_ms(const struct cluster *cluster)
{
	return (int32_t)(cluster->timeout_ns / NS_PER_MS);
}

static int created(struct call *call, const void *response)
{
	const struct create_topics_response *reply = response;

	if (reply->topic_count != 1)
		return KAFKA_UNKNOWN_SERVER_ERROR;
	return note_outcome(call, reply->topics[0].error_code, reply->topics[0].error_message);
}

bool admin_create_topic(struct cluster *cluster, const char *name, const struct topic_shape *shape)
{
	struct create_topics_request_config configs[ADMIN_MAX_CONFIGS];
	struct create_topics_request_topic topic = {
		.name = slice_of(name),
		.partition_count = (int32_t)shape->partitions,
		.replication_factor = (int16_t)(shape->replicas ? (int)shape->replicas : -1),
		.configs = configs,
		.config_count = (int32_t)shape->config_count,
	};
	struct create_topics_request request = {
		.topics = &topic, .topic_count = 1, .timeout_ms = timeout_ms(cluster)};
	struct topic_call call = {.call = {API_CREATE_TOPICS, &request, created},
				  .harmless = KAFKA_TOPIC_ALREADY_EXISTS};

	ASSERT(shape->config_count <= ADMIN_MAX_CONFIGS);
	for (size_t i = 0; i < shape->config_count; i++) {
		const char *text = shape->configs[i];
		size_t key_size = strcspn(text, "=");

		configs[i].name = (struct slice){(const uint8_t *)text, key_size};
		configs[i].value = slice_of(text + key_size + 1);
	}
	return call_about_topic(cluster, &call, "create", name);
}

static int deleted(struct call *call, const void *response)
{
	const struct delete_topics_response *reply = response;

	if (reply->topic_count != 1)
		return KAFKA_UNKNOWN_SERVER_ERROR;
	return note_outcome(call, reply->topics[0].error_code, reply->topics[0].error_message);
}

bool admin_delete_topic(struct cluster *cluster, const char *name)
{
	struct delete_topics_request_topic topic = {.name = slice_of(name)};
	struct delete_topics_request request = {
		.topics = &topic,
		.topic_count = 1,
		.names = &topic.name,
		.name_count = 1,
		.timeout_ms = timeout_ms(cluster),
	};
	struct topic_call call = {.call = {API_DELETE_TOPICS, &request, deleted},
				  .harmless = KAFKA_UNKNOWN_TOPIC_OR_PARTITION};

	return call_about_topic(cluster, &call, "delete", name);
}

static bool fully_led(const struct cluster *cluster, const struct topic *topic)
{
	for (uint32_t i = 0; i < topic->partition_count; i++)
		if (!cluster_leader(cluster, topic, i))
			return false;
	return topic->partition_count > 0;
}

bool admin_await_leaders(struct cluster *cluster, struct topic *topic)
{
	struct loop *loop = cluster->loop;
	uint64_t deadline_ns = loop->clock.now_ns + cluster->timeout_ns;

	while (cluster_refresh(cluster) && !fully_led(cluster, topic)) {
		int code = topic->error_code ?: KAFKA_LEADER_NOT_AVAILABLE;

		if (loop->clock.now_ns >= deadline_ns || !kafka_error_retriable(code))
			loop_fail(loop, "topic '%s' is not ready: %s", topic->name,
				  kafka_error_name(code));
		if (!loop_sleep(loop, LEADER_POLL_NS))
			break;
	}
	return !loop->failed;
}

struct identity_call {
	struct call call;
	struct producer_identity *identity;
};

static int identified(struct call *call, const void *response)
{
	const struct init_producer_id_response *reply = response;

	*CONTAINER_OF(call, struct identity_call, call)->identity =
		(struct producer_identity){reply->producer_id, reply->producer_epoch};
	return reply->error_code;
}

bool admin_new_producer(struct cluster *cluster, struct producer_identity *identity)
{
	struct init_producer_id_request request;
	struct identity_call call = {{API_INIT_PRODUCER_ID, &request, identified}, identity};

	init_producer_id_request_init(&request);
	if (cluster_call(cluster, &call.call) && cluster->call_result != KAFKA_NONE)
		loop_fail(cluster->loop, "cannot get a producer id: %s",
			  kafka_error_name(cluster->call_result));
	return !cluster->loop->failed;
}
