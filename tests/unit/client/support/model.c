#include "tests/unit/client/support/model.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/network/greeting.h"
#include "protocol/api.h"
#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/metadata.h"
#include "protocol/messages/produce.h"

void model_init(struct model *model)
{
	*model = (struct model){.last_batch.heap = &model->heap};
	heap_init(&model->heap, GIB);
	codecs_init(&model->codecs, &model->heap);
	for (int topic = 0; topic < MODEL_TOPICS; topic++)
		for (int i = 0; i < MODEL_PARTITIONS; i++)
			model->logs[topic][i].leader = i % MODEL_BROKERS;
}

void model_destroy(struct model *model)
{
	for (int topic = 0; topic < MODEL_TOPICS; topic++)
		for (int i = 0; i < MODEL_PARTITIONS; i++)
			free(model->logs[topic][i].ids);
	byte_vector_release(&model->last_batch);
	codecs_trim(&model->codecs);
	heap_trim(&model->heap);
}

int model_topic_index(struct slice name)
{
	return slice_equal(name, SLICE("t")) ? 0 : slice_equal(name, SLICE("u")) ? 1 : -1;
}

struct fault model_next_fault(struct model *model, struct slice request)
{
	if (load_be16(request.data) != API_PRODUCE)
		return (struct fault){0};
	if (model->script_next < model->script_count)
		return model->script[model->script_next++];
	return model->choose ? model->choose(&model->random) : model->usual;
}

static void list_versions(const struct model *model, struct api_versions_response *reply,
			  struct arena *arena)
{
	reply->apis = arena_allocate(arena, API_KEY_LIMIT, sizeof(*reply->apis));
	for (int key = 0; key < API_KEY_LIMIT; key++)
		if (api_find(key))
			reply->apis[reply->api_count++] = (struct api_versions_response_api){
				key, 0,
				MIN(api_infos[key].max_version, model->newest_version ?: 99)};
}

static void describe_topic(const struct model *model, struct slice name,
			   struct metadata_response_topic *topic, struct arena *arena)
{
	int index = model_topic_index(name);

	*topic = (struct metadata_response_topic){.name = name, .id.bytes = {index + 1}};
	if (index < 0 || model->deleted[index]) {
		topic->error_code = slice_equal(name, SLICE("secret"))
					    ? KAFKA_TOPIC_AUTHORIZATION_FAILED
					    : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
		return;
	}
	topic->partitions = arena_allocate(arena, MODEL_PARTITIONS, sizeof(*topic->partitions));
	topic->partition_count = MODEL_PARTITIONS;
	for (int i = 0; i < MODEL_PARTITIONS; i++)
		topic->partitions[i] = (struct metadata_response_partition){
			.index = i,
			.leader_id = model->logs[index][i].leader,
			.leader_epoch = model->logs[index][i].leader_epoch,
		};
}

static void describe(const struct model *model, const struct metadata_request *request,
		     struct metadata_response *reply, struct arena *arena)
{
	reply->brokers = arena_allocate(arena, MODEL_BROKERS, sizeof(*reply->brokers));
	reply->broker_count = MODEL_BROKERS;
	for (int i = 0; i < MODEL_BROKERS; i++)
		reply->brokers[i] = (struct metadata_response_broker){
			.id = i, .host = SLICE("127.0.0.1"), .port = model->ports[i]};
	reply->topics = arena_allocate(arena, request->topic_count, sizeof(*reply->topics));
	reply->topic_count = request->topic_count;
	for (int i = 0; i < request->topic_count; i++)
		describe_topic(model, request->topics[i].name, &reply->topics[i], arena);
}

static void give_id(struct model *model, struct init_producer_id_response *reply)
{
	reply->error_code = model->identity_error;
	reply->producer_id = model->identity_error ? -1 : (int64_t)model->producer_ids++;
	reply->producer_epoch = model->first_epoch;
}

static void log_in(const struct model *model, const struct sasl_authenticate_request *request,
		   struct sasl_authenticate_response *reply)
{
	reply->session_lifetime_ms = model->session_ms;
	if (slice_equal(request->token, SLICE("\0ada\0right")))
		return;
	reply->error_code = KAFKA_SASL_AUTHENTICATION_FAILED;
	reply->error_message = SLICE("wrong\npassword");
}

static void garble(struct model *model, enum fault_kind kind, uint8_t *frame,
		   struct byte_vector *output)
{
	size_t size = load_be32(frame);

	if (kind == FAULT_WRONG_ID)
		frame[FRAME_PREFIX_SIZE] ^= 0x40;
	if (kind == FAULT_HUGE_FRAME)
		store_be32(frame, UINT32_MAX);
	if (kind == FAULT_NOISE)
		random_fill(&model->random, frame + 2 * FRAME_PREFIX_SIZE,
			    size - FRAME_PREFIX_SIZE);
	if (kind == FAULT_TRUNCATED) {
		store_be32(frame, (uint32_t)(size / 2));
		output->size -= size - size / 2;
	}
}

static uint8_t *write_reply(const struct request_header *header, const void *reply,
			    struct byte_vector *output)
{
	const struct message_type *type = api_codecs[header->api_key].response;
	int header_version = response_header_version(header->api_key, header->api_version);
	size_t size = response_header_size(header_version) + type->size(reply, header->api_version);

	ASSERT(byte_vector_reserve(output, FRAME_PREFIX_SIZE + size));

	struct writer writer = writer_of(byte_vector_end(output), FRAME_PREFIX_SIZE + size);
	write_uint32(&writer, (uint32_t)size);
	response_header_encode(header->correlation_id, &writer, header_version);
	type->encode(reply, &writer, header->api_version);
	output->size += FRAME_PREFIX_SIZE + size;
	return writer.start;
}

bool model_answer(struct model *model, int32_t broker, struct slice request, struct fault fault,
		  struct byte_vector *output)
{
	struct request_header header;
	struct arena arena;

	arena_init(&arena, &model->heap, GIB, NULL, 0);

	struct reader reader = reader_of(request, &arena);
	ASSERT(request_header_decode(&header, &reader));

	const struct api_codec *codec = &api_codecs[header.api_key];
	void *body = arena_allocate(&arena, 1, codec->request->struct_size);
	void *reply = arena_allocate(&arena, 1, codec->response->struct_size);

	ASSERT(codec->request->decode(body, &reader, header.api_version) && !reader_left(&reader));
	codec->response->init(reply);
	model->requests[header.api_key]++;
	snprintf(model->client_id, sizeof(model->client_id), "%.*s", SLICE_ARGS(header.client_id));
	if (header.api_key == API_API_VERSIONS)
		list_versions(model, reply, &arena);
	else if (header.api_key == API_METADATA)
		describe(model, body, reply, &arena);
	else if (header.api_key == API_INIT_PRODUCER_ID)
		give_id(model, reply);
	else if (header.api_key == API_SASL_AUTHENTICATE)
		log_in(model, body, reply);
	else if (header.api_key == API_PRODUCE && fault.kind != FAULT_CUT_BEFORE)
		model_produce(model, broker, body, fault, reply, &arena);

	bool stays = fault.kind != FAULT_CUT_BEFORE && fault.kind != FAULT_CUT_AFTER;
	if (stays && (header.api_key != API_PRODUCE || ((struct produce_request *)body)->acks))
		garble(model, fault.kind, write_reply(&header, reply, output), output);
	arena_release(&arena);
	return stays;
}
