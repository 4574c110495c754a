/* What brokers ask for themselves: registration, heartbeats and producer ids. */
#include "control/controller/api/exchange.h"
#include "control/controller/broker_messages.h"
#include "control/controller/elections.h"

#define PRODUCER_ID_BLOCK 1000

static struct broker_record record_of(struct exchange *exchange,
				      const struct register_request *request)
{
	struct broker_record record = {
		.broker_id = request->broker_id,
		.epoch = exchange->image->offset,
		.incarnation = request->incarnation,
		.folder_id = request->folder_id,
		.fenced = true,
		.rack = request->rack,
		.endpoints = exchange_allocate(exchange, (size_t)request->endpoint_count,
					       sizeof(*record.endpoints)),
		.endpoint_count = request->endpoint_count,
	};

	for (int32_t i = 0; i < request->endpoint_count; i++) {
		const struct register_request_endpoint *from = &request->endpoints[i];

		record.endpoints[i] = (struct broker_record_endpoint){from->listener, from->host,
								      from->port, from->protocol};
	}
	return record;
}

/* A folder is locked by whoever runs on it, so the same folder means that the last run is over. */
static bool is_still_there(struct exchange *exchange, const struct broker_image *known,
			   const struct broker_record *record)
{
	/* An epoch is an entry's offset, so one entry cannot give a broker two. */
	if (known->epoch == record->epoch)
		return true;
	return !uuid_equal(known->folder_id, record->folder_id) &&
	       session_is_live(exchange->sessions, exchange->image, known->id);
}

static struct verdict check_registration(struct exchange *exchange,
					 const struct broker_record *record)
{
	const struct register_request *request = exchange->request;
	const struct broker_image *known = image_broker(exchange->image, request->broker_id);

	if (!uuid_is_zero(request->cluster_id) &&
	    !uuid_equal(request->cluster_id, exchange->image->cluster_id))
		return exchange_verdict(
			exchange, KAFKA_INCONSISTENT_CLUSTER_ID,
			"its folders belong to cluster %s, and the metadata log to cluster %s",
			uuid_format(request->cluster_id).text,
			uuid_format(exchange->image->cluster_id).text);
	if (known && !uuid_equal(known->incarnation, record->incarnation) &&
	    is_still_there(exchange, known, record))
		return VERDICT(KAFKA_DUPLICATE_BROKER_REGISTRATION,
			       "another broker is running with the same node.id");

	struct draft trial = draft_begin(exchange->image);
	const char *refusal = record_apply(&trial, RECORD_BROKER, record);

	draft_abandon(&trial);
	return refusal ? (struct verdict){KAFKA_INVALID_REGISTRATION, slice_of(refusal)} : SUCCESS;
}

static void serve_register(struct exchange *exchange)
{
	struct register_response *response = exchange->response;
	struct broker_record record = record_of(exchange, exchange->request);
	const struct broker_image *known = image_broker(exchange->image, record.broker_id);

	SET_VERDICT(response, check_registration(exchange, &record));
	if (response->error_code)
		return;
	/* The answer to an earlier try was lost. */
	if (known && uuid_equal(known->incarnation, record.incarnation)) {
		response->broker_epoch = known->epoch;
		return;
	}

	bool restarted = known != NULL,
	     wiped = known && !uuid_equal(known->folder_id, record.folder_id);
	struct session *session = sessions_get(exchange->sessions, record.broker_id);

	proposal_add(exchange->proposal, RECORD_BROKER, &record);
	if (restarted)
		elections_restart(exchange->proposal, record.broker_id, wiped);
	*session = (struct session){session->link, exchange->sessions->now_ns, record.epoch, 0};
	response->broker_epoch = record.epoch;
}

int16_t check_broker_epoch(const struct image *image, int32_t broker_id, int64_t epoch)
{
	const struct broker_image *broker = image_broker(image, broker_id);

	/* It has registered with a later controller than this one. */
	if (epoch > image->offset)
		return KAFKA_NOT_CONTROLLER;
	if (!broker)
		return KAFKA_BROKER_ID_NOT_REGISTERED;
	return broker->epoch == epoch ? KAFKA_NONE : KAFKA_STALE_BROKER_EPOCH;
}

static void forget_purged_topics(struct exchange *exchange)
{
	/* A deletion in this very entry is one that no broker has seen. */
	int64_t through = exchange->image->offset - 1;
	bool any = false;

	image_for_each_broker(broker, exchange->image)
		through = MIN(through, sessions_get(exchange->sessions, broker->id)->purged_offset);
	image_for_each(struct deleted_topic, deleted, &exchange->image->deleted_topics)
		any |= deleted->offset <= through;
	if (any)
		proposal_add(exchange->proposal, RECORD_PURGE, &(struct purge_record){through});
}

/*
 * A controller that has been cut off may answer for an election timeout after the next has taken
 * office and begun to count. The sixteenth is for clocks and for the loop's own delays.
 */
static int32_t lease_ms(const struct settings *settings)
{
	return MAX(settings->session_timeout_ms - settings->election_timeout_ms -
			   settings->session_timeout_ms / 16,
		   1);
}

static void serve_beat(struct exchange *exchange)
{
	const struct beat_request *request = exchange->request;
	struct beat_response *response = exchange->response;

	response->error_code =
		check_broker_epoch(exchange->image, request->broker_id, request->broker_epoch);
	if (response->error_code)
		return;

	struct session *session = sessions_get(exchange->sessions, request->broker_id);
	bool active = broker_is_active(exchange->image, request->broker_id);
	/* One that does not follow the log would not learn what it leads, and is as good as silent.
	 */
	bool keeps_up =
		request->metadata_offset >= MAX(session->owed_offset, request->broker_epoch);

	if (keeps_up) {
		session->heard_ns = exchange->sessions->now_ns;
		session->owed_offset = exchange->image->offset - 1;
	}
	if (keeps_up && !request->wants_fence)
		response->lease_ms = lease_ms(exchange->image->settings);
	if (active && request->wants_fence)
		elections_fence(exchange->proposal, request->broker_id);
	else if (!active && response->lease_ms)
		elections_unfence(exchange->proposal, request->broker_id);
	session->purged_offset = request->purged_offset;
	if (exchange->image->deleted_topics.count)
		forget_purged_topics(exchange);
}

static void serve_id_block(struct exchange *exchange)
{
	const struct id_block_request *request = exchange->request;
	struct id_block_response *response = exchange->response;

	response->error_code =
		check_broker_epoch(exchange->image, request->broker_id, request->broker_epoch);
	if (response->error_code)
		return;
	response->first = exchange->image->next_producer_id;
	response->count = PRODUCER_ID_BLOCK;
	proposal_add(exchange->proposal, RECORD_PRODUCER_IDS,
		     &(struct producer_ids_record){response->first + response->count});
}

static size_t outline_register(struct exchange *exchange, struct verdict verdict)
{
	SET_VERDICT((struct register_response *)exchange->response, verdict);
	return 1;
}

static size_t outline_beat(struct exchange *exchange, struct verdict verdict)
{
	((struct beat_response *)exchange->response)->error_code = verdict.code;
	return 1;
}

static size_t outline_id_block(struct exchange *exchange, struct verdict verdict)
{
	((struct id_block_response *)exchange->response)->error_code = verdict.code;
	return 1;
}

const struct control_api register_api = {
	.key = API_REGISTER,
	.request = &register_request_type,
	.response = &register_response_type,
	.outline = outline_register,
	.serve = serve_register,
};

const struct control_api beat_api = {
	.key = API_BEAT,
	.request = &beat_request_type,
	.response = &beat_response_type,
	.outline = outline_beat,
	.serve = serve_beat,
};

const struct control_api id_block_api = {
	.key = API_ID_BLOCK,
	.request = &id_block_request_type,
	.response = &id_block_response_type,
	.outline = outline_id_block,
	.serve = serve_id_block,
};
