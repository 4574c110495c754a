#include "dataplane/api/handlers/auto_create.h"

#include <stdio.h>

#include "dataplane/api/access/access.h"

/* The rest are reported unknown, and are created when the client asks again. */
#define TOPICS_MAX 256
#define TIMEOUT_MS 5000
#define USE_DEFAULT (-1)
#define VERSION 4 /* the first with defaults, and the last whose reply lists no configs */

static void returned(struct controller_call *call)
{
	struct auto_creation *creation = CONTAINER_OF(call, struct auto_creation, call);
	struct reader reader =
		reader_of((struct slice){call->call.response, call->call.response_size},
			  &call->request->arena);

	if (!create_topics_response_decode(&creation->outcome, &reader, VERSION))
		creation->outcome.topic_count = 0;
	creation->finished(creation);
}

static bool may_create(const struct request *request, struct slice name)
{
	return access_allows(request, ACL_DESCRIBE, ACL_TOPIC, name) &&
	       (access_allows_on_cluster(request, ACL_CREATE) ||
		access_allows(request, ACL_CREATE, ACL_TOPIC, name));
}

static bool submit(struct auto_creation *creation, struct request *request,
		   const struct create_topics_request *wanted)
{
	size_t size = create_topics_request_size(wanted, VERSION);
	uint8_t *body = request_allocate(request, uint8_t, size);

	if (!body)
		return false;

	struct writer writer = writer_of(body, size);
	create_topics_request_encode(wanted, &writer, VERSION);
	creation->call = (struct controller_call){
		.call.api_key = API_CREATE_TOPICS,
		.call.api_version = VERSION,
		.call.request = writer_bytes(&writer),
		.call.deadline_ns = request->service->shard->clock.now_ns + TIMEOUT_MS * NS_PER_MS,
		.request = request,
		.returned = returned,
		.as_broker = true,
	};
	controller_call_start(&creation->call);
	return true;
}

void auto_creation_start(struct auto_creation *creation, struct request *request,
			 const struct topic_reference *topics, size_t count)
{
	struct create_topics_request_topic missing[TOPICS_MAX];
	struct create_topics_request wanted = {.topics = missing, .timeout_ms = TIMEOUT_MS};

	for (size_t i = 0; i < count && wanted.topic_count < TOPICS_MAX; i++)
		if (!image_topic_by_name(request_image(request), topics[i].name) &&
		    topic_name_is_legal(topics[i].name) &&
		    !topic_name_is_internal(topics[i].name) && may_create(request, topics[i].name))
			missing[wanted.topic_count++] = (struct create_topics_request_topic){
				.name = topics[i].name,
				.partition_count = USE_DEFAULT,
				.replication_factor = USE_DEFAULT,
			};
	if (wanted.topic_count == 0 || !submit(creation, request, &wanted))
		creation->finished(creation);
}

void auto_creation_start_internal(struct auto_creation *creation, struct request *request,
				  struct slice name, const struct internal_topic_settings *settings)
{
	char segment_bytes[16], min_isr[16];

	if (image_topic_by_name(request_image(request), name)) {
		creation->finished(creation);
		return;
	}
	snprintf(segment_bytes, sizeof(segment_bytes), "%d", settings->segment_bytes);
	snprintf(min_isr, sizeof(min_isr), "%d", settings->min_isr);

	struct create_topics_request_config configs[] = {
		{SLICE("cleanup.policy"), SLICE("compact")},
		{SLICE("compression.type"), SLICE("producer")},
		{SLICE("segment.bytes"), slice_of(segment_bytes)},
		/* These two only for a topic that has a minimum of its own. */
		{SLICE("min.insync.replicas"), slice_of(min_isr)},
		{SLICE("unclean.leader.election.enable"), SLICE("false")},
	};
	struct create_topics_request_topic topic = {
		.name = name,
		.partition_count = settings->partitions,
		.replication_factor = USE_DEFAULT, /* see control/controller/internal_topics.h */
		.configs = configs,
		.config_count = (int32_t)ARRAY_SIZE(configs) - (settings->min_isr > 0 ? 0 : 2),
	};
	const struct create_topics_request wanted = {
		.topics = &topic, .topic_count = 1, .timeout_ms = TIMEOUT_MS};

	if (!submit(creation, request, &wanted))
		creation->finished(creation);
}

int16_t auto_creation_error(const struct auto_creation *creation, struct slice name)
{
	for (int32_t i = 0; i < creation->outcome.topic_count; i++) {
		const struct create_topics_response_topic *topic = &creation->outcome.topics[i];

		/* Other refusals may pass, and clients keep asking about a topic that is unknown.
		 */
		if (topic->error_code == KAFKA_INVALID_TOPIC_EXCEPTION &&
		    slice_equal(topic->name, name))
			return KAFKA_INVALID_TOPIC_EXCEPTION;
	}
	return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
}
