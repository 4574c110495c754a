#include "control/broker/member.h"

#include "base/clock.h"
#include "base/logger.h"
#include "control/controller/broker_messages.h"
#include "storage/store.h"

#define RETRY_NS (100 * NS_PER_MS)

static void on_pause_over(struct timer *timer UNUSED)
{
}

void member_init(struct member *member, struct calls *calls, const struct control_options *options)
{
	*member = (struct member){.calls = calls,
				  .options = options,
				  .incarnation = uuid_random(),
				  .pause.fire = on_pause_over};
}

/* Returns whether the call succeeded. One that may succeed later is tried again after a pause. */
static bool settle(struct member *member, int16_t code, struct slice message)
{
	member->asking = false;
	if (code == KAFKA_REQUEST_TIMED_OUT)
		logger_warn("The metadata log is not taking writes; is the disk of %s full?",
			    folders_metadata_path(member->options->folders));
	if (kafka_error_retriable(code)) {
		timer_arm(member->calls->timers, &member->pause, clock_monotonic_ns() + RETRY_NS);
	} else if (code) {
		member->failed = true;
		error_format(&member->failure, "the controller refused broker %d: %.*s",
			     member->options->settings->node_id, SLICE_ARGS(message));
	}
	return !code;
}

static void on_registered(void *context, const void *answer)
{
	struct member *member = context;
	const struct register_response *response = answer;

	if (settle(member, response->error_code, response->error_message))
		member->epoch = response->broker_epoch;
}

static void send_registration(struct member *member)
{
	const struct control_options *options = member->options;
	struct register_request_endpoint endpoints[LISTENERS_MAX];
	struct register_request request = {
		.cluster_id = folders_cluster_id(options->folders),
		.broker_id = options->settings->node_id,
		.incarnation = member->incarnation,
		.folder_id = folders_metadata_id(options->folders),
		.rack = slice_of(options->settings->rack),
		.endpoints = endpoints,
		.endpoint_count = (int32_t)options->endpoint_count,
	};

	ASSERT(options->endpoint_count <= LISTENERS_MAX);
	for (size_t i = 0; i < options->endpoint_count; i++) {
		const struct broker_endpoint *from = &options->endpoints[i];

		endpoints[i] = (struct register_request_endpoint){slice_of(from->listener),
								  slice_of(from->host), from->port,
								  (int8_t)from->protocol};
	}
	calls_ask(member->calls, &register_api, &request, on_registered, member);
}

static void on_beat(void *context, const void *answer)
{
	struct member *member = context;
	int16_t code = ((const struct beat_response *)answer)->error_code;

	if (settle(member, code, slice_of(kafka_error_name(code))))
		member->reported_purged_offset = member->sent_purged_offset;
}

static void send_beat(struct member *member, const struct image *image)
{
	struct beat_request request = {member->options->settings->node_id, member->epoch,
				       image->offset, member->purged_offset};

	member->sent_purged_offset = member->purged_offset;
	calls_ask(member->calls, &beat_api, &request, on_beat, member);
}

bool member_is_active(const struct member *member, const struct image *image)
{
	const struct broker_image *broker = image_broker(image, member->options->settings->node_id);

	return broker && broker->epoch == member->epoch && !broker->fenced;
}

/* The folders join the cluster before the broker can lead, and so before they hold any data. */
static bool stamp_folders(struct member *member, const struct image *image)
{
	struct folders *folders = member->options->folders;

	if (!uuid_equal(folders_cluster_id(folders), image->cluster_id) &&
	    folders_set_cluster_id(folders, image->cluster_id, &member->failure))
		member->failed = true;
	return !member->failed;
}

bool member_advance(struct member *member, const struct image *image)
{
	bool has_purged = image->deleted_topics.count &&
			  member->purged_offset > member->reported_purged_offset;

	if (member->asking || member->failed || timer_armed(&member->pause) ||
	    (member_is_active(member, image) && !has_purged))
		return false;
	member->asking = true;
	if (!member->epoch)
		send_registration(member);
	else if (stamp_folders(member, image))
		send_beat(member, image);
	return true;
}

static void on_id_block(void *context, const void *answer)
{
	struct producer_id_call *call = context;
	const struct id_block_response *response = answer;

	/* What Kafka tells a producer while it has no ids, and which every client tries again on.
	 */
	call->error = response->error_code ? KAFKA_COORDINATOR_LOAD_IN_PROGRESS : KAFKA_NONE;
	call->first = response->first;
	call->count = response->count;
	call->done(call);
}

void member_allocate_producer_ids(struct member *member, struct producer_id_call *call)
{
	struct id_block_request request = {member->options->settings->node_id, member->epoch};

	calls_ask(member->calls, &id_block_api, &request, on_id_block, call);
}
