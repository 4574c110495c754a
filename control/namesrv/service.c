#include "control/namesrv/service.h"

#include <inttypes.h>

#include "base/logger.h"
#include "control/namesrv/handlers/handlers.h"

/* The heap holds these, and a reply of the largest size as it doubles. */
#define DECODED_BYTES_MAX (16 * MIB)
#define HEAP_BYTES (96 * MIB)

#define LOG_LINES_PER_S 20

DEFINE_COUNTER_TABLE(namesrv_counter_table, "namesrv", NAMESRV_COUNTERS);

static void refuse_settings(struct name_request *request)
{
	reply_error(request, REMOTING_NO_PERMISSION,
		    "this name server is Millrace, whose settings are in its own file");
}

static void refuse_unknown(struct name_request *request)
{
	request->service->counters.bad_requests++;
	reply_error(request, REMOTING_NOT_SUPPORTED, " request type %d not supported",
		    request->command.code);
}

static name_handler *handler_for(int32_t code)
{
	static const struct {
		int32_t code;
		name_handler *handler;
	} handlers[] = {
		{105, handle_route},
		{100, handle_put_value},
		{101, handle_get_value},
		{102, handle_delete_value},
		{103, handle_register_broker},
		{104, handle_unregister_broker},
		{106, handle_cluster_info},
		{205, handle_wipe_write_permission},
		{206, handle_all_topics},
		{216, handle_delete_topic},
		{217, handle_register_topic},
		{219, handle_list_values},
		{224, handle_cluster_topics},
		{304, handle_system_topics},
		{311, handle_unit_topics},
		{312, handle_unit_subscribed_topics},
		{313, handle_unit_subscribed_only_topics},
		{318, refuse_settings},
		{319, refuse_settings},
		{322, handle_data_version},
		{327, handle_add_write_permission},
		{901, handle_member_group},
		{904, handle_broker_heartbeat},
	};

	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++)
		if (handlers[i].code == code)
			return handlers[i].handler;
	return refuse_unknown;
}

/* None of these passes over a table. */
static bool is_cheap(name_handler *handler)
{
	return handler == handle_route || handler == handle_get_value ||
	       handler == handle_broker_heartbeat || handler == handle_data_version ||
	       handler == handle_member_group;
}

static void serve(struct name_request *request)
{
	name_handler *handler = handler_for(request->command.code);

	if (request->client->screened && !is_cheap(handler)) {
		request->put_off = true;
		return;
	}
	handler(request);
	reply_finish(request);
	request->service->counters.requests += !request->put_off;
}

enum frame_outcome name_service_take(struct name_service *service, struct name_client *client,
				     struct slice frame, struct byte_vector *output)
{
	struct name_request request = {.service = service, .client = client, .output = output};
	uint64_t space[4 * KIB / sizeof(uint64_t)];

	arena_init(&request.arena, &service->heap, DECODED_BYTES_MAX, space, sizeof(space));

	bool readable = remoting_decode(&request.command, frame, &request.arena);

	/* A response is to nothing that was asked, and is dropped. */
	if (readable && !(request.command.flags & REMOTING_RESPONSE))
		serve(&request);
	arena_release(&request.arena);
	if (!readable)
		return FRAME_UNREADABLE;
	return request.put_off ? FRAME_PUT_OFF : FRAME_TAKEN;
}

bool name_service_may_log(struct name_service *service)
{
	uint64_t second = service->routes.now_ns / NS_PER_S;

	if (second != service->log_second)
		service->log_lines = 0;
	service->log_second = second;
	if (++service->log_lines == LOG_LINES_PER_S + 1)
		logger_warn("more of RocketMQ's brokers come and go than are logged");
	return service->log_lines <= LOG_LINES_PER_S;
}

static void log_member(struct routes *routes, const struct route_group *group,
		       const struct route_member *member, const char *event)
{
	if (name_service_may_log(CONTAINER_OF(routes, struct name_service, routes)))
		logger_info("RocketMQ broker %.*s, id %" PRId64 " at %.*s, %s",
			    SLICE_ARGS(group->key.name), member->id,
			    SLICE_ARGS(member->broker->address), event);
}

void name_service_init(struct name_service *service, const struct namesrv_settings *settings,
		       uint64_t now_ns)
{
	*service = (struct name_service){.settings = settings};
	heap_init(&service->heap, HEAP_BYTES);
	list_init(&service->decoder.waiters);
	routes_init(&service->routes, (size_t)settings->max_routes, now_ns);
	service->routes.report = log_member;
}

void name_service_destroy(struct name_service *service)
{
	routes_destroy(&service->routes);
	heap_trim(&service->heap);
}

void name_client_begin(struct name_client *client)
{
	*client = (struct name_client){0};
	list_init(&client->session.brokers);
}

void name_client_end(struct name_service *service, struct name_client *client)
{
	decoder_leave(service, client);
	routes_end_session(&client->session);
	if (client->write)
		store_write_abandon(client->write);
}
