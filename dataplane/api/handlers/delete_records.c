/* DeleteRecords. */
#include "protocol/messages/delete_records.h"

#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/topics.h"
#include "dataplane/partition/offsets.h"

struct deleting {
	struct request *request;
	struct delete_records_response response;
	struct deleting_part *parts;
	unsigned unfinished;
};

struct deleting_part {
	struct record_deletion deletion;
	struct deleting *deleting;
	struct delete_records_response_partition *response;
};

static void one_finished(struct deleting *deleting)
{
	if (--deleting->unfinished == 0)
		request_reply(deleting->request, &deleting->response);
}

static void deleted(struct visit *visit)
{
	struct deleting_part *part = CONTAINER_OF(visit, struct deleting_part, deletion.visit);

	part->response->error_code = visit->error;
	if (!visit->error)
		part->response->low_watermark = part->deletion.offset;
	one_finished(part->deleting);
}

static int16_t refusal(const struct topic_image *topic, int32_t index)
{
	int16_t absence = partition_absence(topic, false, index);

	if (absence)
		return absence;
	if (topic->internal)
		return KAFKA_INVALID_TOPIC_EXCEPTION;
	return topic->config.log.cleanup_delete ? KAFKA_NONE : KAFKA_POLICY_VIOLATION;
}

static void start_topic(struct deleting *deleting, const struct delete_records_request_topic *asked,
			struct delete_records_response_partition *answers)
{
	struct request *request = deleting->request;
	const struct topic_image *topic = image_topic_by_name(request_image(request), asked->name);

	for (int32_t i = 0; i < asked->partition_count; i++) {
		const struct delete_records_request_partition *wanted = &asked->partitions[i];
		struct deleting_part *part = deleting->parts++;

		answers[i] = (struct delete_records_response_partition){
			.index = wanted->index,
			.low_watermark = -1,
			.error_code = refusal(topic, wanted->index),
		};
		if (answers[i].error_code)
			continue;
		*part = (struct deleting_part){
			.deletion.visit = {.key = {topic->id, wanted->index}, .finished = deleted},
			.deletion.offset = wanted->offset,
			.deleting = deleting,
			.response = &answers[i],
		};
		deleting->unfinished++;
		record_deletion_start(&part->deletion, request->service->partitions);
	}
}

/* Makes room for the whole reply before anything is deleted. */
static struct deleting *prepare(struct request *request, const struct delete_records_request *asked)
{
	struct deleting *deleting = request_allocate(request, struct deleting, 1);
	struct delete_records_response_topic *topics =
		request_allocate(request, struct delete_records_response_topic, asked->topic_count);
	size_t part_count = 0;

	if (!deleting || !topics)
		return NULL;
	for (int32_t i = 0; i < asked->topic_count; i++) {
		int32_t count = asked->topics[i].partition_count;

		topics[i] = (struct delete_records_response_topic){
			.name = asked->topics[i].name,
			.partitions = request_allocate(
				request, struct delete_records_response_partition, count),
			.partition_count = count,
		};
		if (!topics[i].partitions)
			return NULL;
		part_count += (size_t)count;
	}
	*deleting = (struct deleting){
		.request = request,
		.response = {.topics = topics, .topic_count = asked->topic_count},
		.parts = request_allocate(request, struct deleting_part, part_count),
		.unfinished = 1,
	};
	return deleting->parts ? deleting : NULL;
}

void handle_delete_records(struct request *request, const void *body)
{
	const struct delete_records_request *asked = body;
	struct deleting *deleting = prepare(request, asked);

	if (!deleting) {
		request_out_of_memory(request);
		return;
	}
	for (int32_t i = 0; i < asked->topic_count; i++)
		start_topic(deleting, &asked->topics[i], deleting->response.topics[i].partitions);
	one_finished(deleting);
}
