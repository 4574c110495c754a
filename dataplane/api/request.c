#include "dataplane/api/request.h"

#include "base/stages.h"
#include "dataplane/api/access/access.h"
#include "dataplane/api/output.h"
#include "dataplane/api/pressure.h"

/* With this much a small produce needs no second allocation, even to cross shards. */
#define REQUEST_BLOCK_SIZE 1264

bool request_keep(struct request *request, struct slice *bytes)
{
	if (!bytes->data)
		return true;

	uint8_t *copy = request_allocate(request, uint8_t, bytes->size);
	if (!copy)
		return false;
	bytes->data = memcpy(copy, bytes->data, bytes->size);
	return true;
}

static void decode_and_handle(struct request *request, struct slice bytes)
{
	const struct message_type *type = request->api->request_type;
	struct reader reader = reader_of(bytes, &request->arena);
	void *body = NULL;

	if (request_header_decode(&request->header, &reader)) {
		if (unlikely(request_image(request)->quota_count))
			throttle_begin(request, bytes.size);
		request->body = (struct slice){reader.next, reader_left(&reader)};
		body = type ? arena_allocate(&request->arena, 1, type->struct_size) : NULL;
		if (body)
			type->decode(body, &reader, request->header.api_version);
	}
	if (unlikely(reader.status == READER_MALFORMED))
		request_refuse(request, &request->service->counters.closed_malformed);
	else if (unlikely(reader.status == READER_NO_MEMORY || (type && !body)))
		request_out_of_memory(request);
	else if (!access_is_checked(request->connection) || access_admit(request, body))
		request->api->handle(request, body);
}

void request_begin(struct connection *connection, const struct served_api *api, struct slice bytes,
		   struct frame *frame)
{
	struct service *service = connection->service;
	struct heap *heap = &connection->allowance->requests;
	struct request *request = heap_allocate(heap, REQUEST_BLOCK_SIZE);

	if (unlikely(!request)) {
		service->counters.closed_no_memory++;
		connection_finish(connection);
		return;
	}
	/* The next block may have been to another core and back. */
	if (service->shard->count > 1)
		heap_prefetch_next(heap, request);
	request->connection = connection;
	request->service = service;
	request->api = api;
	request->frame = (struct frame){0};
	request->state = REQUEST_WORKING;
	request->reply = (struct parcel){0};
	request->spliced_bytes = 0;
	request->throttle_ms = 0;
	request->hurry = NULL;
	request->began = histogram_stamp(service->shard->clock.now_ns);
	arena_init(&request->arena, heap, heap->limit / 2, request + 1,
		   REQUEST_BLOCK_SIZE - sizeof(*request));

	list_append(&connection->requests, &request->link);
	connection->request_count++;
	connection->unfinished[api->kind]++;
	service->counters.requests++;

	if (frame) {
		request->frame = *frame;
		*frame = (struct frame){0};
	} else if (!api->in_place && !request_keep(request, &bytes)) {
		request->header.api_key = (int16_t)load_be16(bytes.data);
		request_out_of_memory(request);
		return;
	}
	decode_and_handle(request, bytes);
	if (unlikely(connection->throttle.metered))
		throttle_pause_clock(connection);
}

void request_free(struct request *request)
{
	link_remove(&request->link);
	request->connection->request_count--;
	parcel_discard(&request->reply, request->service->shard);
	request->service->reply_bytes -= request->spliced_bytes;
	arena_release(&request->arena);
	heap_free(request->arena.heap, request);
}

void request_may_wait(struct request *request, void (*hurry)(struct request *request))
{
	request->hurry = hurry;
	list_append(&request->service->long_polls, &request->long_poll_link);
}

static void stop_waiting(struct request *request)
{
	request->hurry = NULL;
	link_remove(&request->long_poll_link);
}

void request_hurry(struct request *request)
{
	void (*hurry)(struct request *) = request->hurry;

	if (!hurry)
		return;
	stop_waiting(request);
	hurry(request);
}

static void count_failure(struct request *request, int16_t error)
{
	if (unlikely(error))
		tally_fail(&request->service->tally, tally_api(request->header.api_key), error, 1);
}

static void end(struct request *request, enum request_state state)
{
	struct connection *connection = request->connection;
	struct service *service = request->service;

	histogram_add(&service->tally.durations[tally_api(request->header.api_key)], request->began,
		      service->shard->clock.now_ns);
	if (request->hurry)
		stop_waiting(request);
	if (request->frame.data)
		frame_release(&request->frame);
	request->state = state;
	connection->unfinished[request->api->kind]--;
	output_advance(connection);
}

void request_end_silently(struct request *request)
{
	end(request, REQUEST_ANSWERED);
}

void request_refuse(struct request *request, uint64_t *counter)
{
	++*counter;
	count_failure(request, TALLY_CLOSED);
	connection_finish(request->connection);
	end(request, REQUEST_CLOSES);
}

/* Writes the prefix and the header. Fetched records count in `body_size`, and take no room. */
static bool begin_reply(struct request *request, size_t body_size, struct writer *writer)
{
	const struct request_header *header = &request->header;
	int version = response_header_version(header->api_key, header->api_version);
	size_t size = response_header_size(version) + body_size;
	struct parcel *reply = &request->reply;

	reply->size = FRAME_PREFIX_SIZE + size - request->spliced_bytes;
	reply->bytes = size <= INT32_MAX ? request_allocate(request, uint8_t, reply->size) : NULL;
	if (!reply->bytes) {
		request_out_of_memory(request);
		return false;
	}
	*writer = parcel_writer(reply);
	write_int32(writer, (int32_t)size);
	response_header_encode(header->correlation_id, writer, version);
	return true;
}

/* A copy that tells of the throttle. Without room for one, the muting alone has to do. */
static const void *with_throttle(struct request *request, const void *response, int32_t time_ms)
{
	const struct message_type *type = request->api->response_type;
	void *copy = time_ms && type->set_throttle
			     ? arena_allocate(&request->arena, 1, type->struct_size)
			     : NULL;

	if (!copy)
		return response;
	type->set_throttle(memcpy(copy, response, type->struct_size), time_ms);
	return copy;
}

void request_reply(struct request *request, const void *response)
{
	IN_STAGE(STAGE_REPLY);
	const struct message_type *type = request->api->response_type;
	int16_t version = request->header.api_version;
	size_t size = type->size(response, version);
	struct writer writer;

	if (!begin_reply(request, size, &writer))
		return;
	if (unlikely(request->connection->throttle.metered))
		response = with_throttle(request, response, throttle_settle(request, size));
	type->encode(response, &writer, version);
	if (type->first_error)
		count_failure(request, type->first_error(response));
	end(request, REQUEST_ANSWERED);
}

static const struct message_type *response_type_of(const struct request *request)
{
	return request->api->response_type ? request->api->response_type
					   : api_codecs[request->header.api_key].response;
}

/* Without the memory to decode it, a response counts as a success. */
static int16_t error_in_encoded(const struct request *request, struct slice body)
{
	const struct message_type *type = response_type_of(request);
	struct heap *heap = request->arena.heap;
	_Alignas(16) uint8_t space[512];
	struct arena arena;
	int16_t error = 0;

	arena_init(&arena, heap, heap->limit / 2, space, sizeof(space));

	struct reader reader = reader_of(body, &arena);
	void *response = type->first_error ? arena_allocate(&arena, 1, type->struct_size) : NULL;

	if (response && type->decode(response, &reader, request->header.api_version))
		error = type->first_error(response);
	arena_release(&arena);
	return error;
}

/* The field's place differs from API to API, so the response is decoded. Its size stays. */
static bool write_with_throttle(struct request *request, struct slice body, struct writer *writer)
{
	const struct message_type *type = response_type_of(request);
	int16_t version = request->header.api_version;
	int32_t time_ms = throttle_settle(request, body.size);
	struct reader reader = reader_of(body, &request->arena);
	void *response = time_ms && type->set_throttle
				 ? arena_allocate(&request->arena, 1, type->struct_size)
				 : NULL;

	if (!response || !type->decode(response, &reader, version) ||
	    type->size(response, version) != body.size)
		return false;
	type->set_throttle(response, time_ms);
	type->encode(response, writer, version);
	return true;
}

void request_reply_encoded(struct request *request, struct slice body)
{
	struct writer writer;

	if (!begin_reply(request, body.size, &writer))
		return;
	if (likely(!request->connection->throttle.metered) ||
	    !write_with_throttle(request, body, &writer))
		write_raw(&writer, body);
	count_failure(request, error_in_encoded(request, body));
	end(request, REQUEST_ANSWERED);
}
