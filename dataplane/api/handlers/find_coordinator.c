/*
 * FindCoordinator. No broker coordinates groups or transactions, and the reply says so. The API is
 * served because librdkafka sends lz4 only to a broker that has it.
 */
#include "protocol/messages/find_coordinator.h"

#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/request.h"

#define NO_COORDINATOR SLICE("This broker serves neither consumer groups nor transactions.")
#define NO_SUCH_KEY_TYPE SLICE("The key type is not a group, a transaction or a share group.")

enum key_type {
	KEY_GROUP,
	KEY_TRANSACTION,
	KEY_SHARE
};

#define FIRST_SHARE_VERSION 6

static bool is_key_type(int8_t type, int16_t version)
{
	return type == KEY_GROUP || type == KEY_TRANSACTION ||
	       (type == KEY_SHARE && version >= FIRST_SHARE_VERSION);
}

void handle_find_coordinator(struct request *request, const void *body)
{
	const struct find_coordinator_request *asked = body;
	bool valid = is_key_type(asked->key_type, request->header.api_version);
	struct find_coordinator_response response = {
		.error_code = valid ? KAFKA_COORDINATOR_NOT_AVAILABLE : KAFKA_INVALID_REQUEST,
		.error_message = valid ? NO_COORDINATOR : NO_SUCH_KEY_TYPE,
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
			.error_code = response.error_code,
			.error_message = response.error_message,
		};
	request_reply(request, &response);
}
