/* The administrative APIs, which the controller decodes and answers. */
#include "dataplane/api/controller_call.h"
#include "dataplane/api/handlers/handlers.h"

static void returned(struct controller_call *call)
{
	struct request *request = call->request;

	if (call->call.error)
		request_refuse(request, &request->service->counters.closed_malformed);
	else
		request_reply_encoded(
			request, (struct slice){call->call.response, call->call.response_size});
}

void handle_by_controller(struct request *request, const void *body UNUSED)
{
	struct controller_call *call = request_allocate(request, struct controller_call, 1);

	if (!call) {
		request_out_of_memory(request);
		return;
	}
	*call = (struct controller_call){
		.call.api_key = request->header.api_key,
		.call.api_version = request->header.api_version,
		.call.request = request->body,
		.request = request,
		.returned = returned,
	};
	controller_call_start(call);
}
