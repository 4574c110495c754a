/* A leader's steps for this broker's replicas. */
#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/request.h"
#include "dataplane/partition/replication/follower.h"

struct replicate_part {
	struct follower_step step;
	struct request *request;
};

static void stepped(struct visit *visit)
{
	struct replicate_part *part = CONTAINER_OF(visit, struct replicate_part, step.visit);

	part->step.result->error_code = visit->error;
	request_part_done(part->request);
}

void handle_replicate(struct request *request, const void *body)
{
	const struct replicate_request *asked = body;
	struct service *service = request->service;
	struct replicate_response *response =
		request_allocate(request, struct replicate_response, 1);
	struct replicate_response_result *results =
		request_allocate(request, struct replicate_response_result, asked->step_count);
	struct replicate_part *parts =
		request_allocate(request, struct replicate_part, asked->step_count);

	if (!response || !results || !parts) {
		request_out_of_memory(request);
		return;
	}
	const struct broker_image *self =
		image_broker(request_image(request), service->settings->node_id);

	*response =
		(struct replicate_response){self ? self->epoch : -1, results, asked->step_count};
	request_gather(request, response);
	for (int32_t i = 0; i < asked->step_count; i++) {
		parts[i] = (struct replicate_part){
			.step.visit.finished = stepped,
			.step.leader = request->connection->handshake.caller_id,
			.step.asked = &asked->steps[i],
			.step.result = &results[i],
			.request = request,
		};
		request_add_part(request);
		follower_step_start(&parts[i].step, service->partitions);
	}
	request_part_done(request);
}
