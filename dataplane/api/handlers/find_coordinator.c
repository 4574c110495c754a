/*
 * FindCoordinator. No broker coordinates groups or transactions, and the reply says so. The API is
 * served because librdkafka sends lz4 only to a broker that has it.
 */
#include "protocol/messages/find_coordinator.h"

#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/request.h"

#define NO_COORDINATOR SLICE("This broker serves neither consumer groups nor transactions.")

void handle_find_coordinator(struct request *request, const void *body)
{
	const struct find_coordinator_request *asked = body;
	struct find_coordinator_response response = {
		.error_code = KAFKA_COORDINATOR_NOT_AVAILABLE,
		.error_message = NO_COORDINATOR,
		.node_id = NO_BROKER,
		.port = -1,
		.coordinators = request_allocate(
			request, struct find_coordinator_response_coordinator, asked->key_count),
		.coordinator_count = asked->key_count,
	};

	if (!response.coordinators) {
		request_out_of_memory(request);
		return;
	}
	for (int32_t i = 0; i < asked->key_count; i++)
		response.coordinators[i] = (struct find_coordinator_response_coordinator){
			.key = asked->keys[i],
			.node_id = NO_BROKER,
			.port = -1,
			.error_code = KAFKA_COORDINATOR_NOT_AVAILABLE,
			.error_message = NO_COORDINATOR,
		};
	request_reply(request, &response);
}
