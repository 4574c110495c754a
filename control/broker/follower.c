#include "control/broker/follower.h"

#include <stdlib.h>

#include "base/clock.h"
#include "control/controller/api/exchange.h"
#include "control/peer/messages.h"

static void drop_snapshot(struct follower *follower)
{
	free(follower->snapshot);
	follower->snapshot = NULL;
	follower->snapshot_size = 0;
}

static int take_entries(struct follower *follower, struct slice entries)
{
	struct reader reader = reader_of(entries, NULL);
	int result = 0;

	while (!result && reader_left(&reader))
		result = follower->machine.apply(follower->machine.context,
						 read_raw(&reader, read_uint32(&reader)),
						 &follower->failure);
	return result;
}

static int take_snapshot_part(struct follower *follower, const struct follow_response *response)
{
	struct slice part = response->snapshot_part;

	if (response->snapshot_position == 0)
		drop_snapshot(follower);
	if ((size_t)response->snapshot_position != follower->snapshot_size)
		return 0;
	follower->snapshot =
		must_resize(follower->snapshot, follower->snapshot_size + part.size, 1);
	memcpy(follower->snapshot + follower->snapshot_size, part.data, part.size);
	follower->snapshot_size += part.size;
	follower->snapshot_offset = response->snapshot_offset;
	if (follower->snapshot_size < (size_t)response->snapshot_size)
		return 0;

	int result = follower->machine.restore(
		follower->machine.context,
		(struct slice){follower->snapshot, follower->snapshot_size}, &follower->failure);

	drop_snapshot(follower);
	return result;
}

static void on_answer(struct remote_call *call, const struct frame *answer)
{
	struct follower *follower = CONTAINER_OF(call, struct follower, call);
	struct reader reader =
		reader_of(answer && !answer->code ? answer->body : (struct slice){0}, NULL);
	struct follow_response response;

	timer_cancel(&follower->deadline);
	free((void *)call->request.body.data);
	if (!follow_response_decode(&response, &reader, 0)) {
		/* Another voter's snapshot of the same offset has its records in another order. */
		drop_snapshot(follower);
		uplink_doubt(follower->uplink, follower->remote);
	} else if (response.snapshot_part.size ? take_snapshot_part(follower, &response)
					       : take_entries(follower, response.entries)) {
		follower->failed = true;
		error_prefix(&follower->failure, "the metadata log of node %d",
			     follower->remote->node_id);
	}
}

static void on_deadline(struct timer *timer)
{
	remote_hang_up(CONTAINER_OF(timer, struct follower, deadline)->remote);
}

void follower_init(struct follower *follower, struct uplink *uplink, struct quorum_machine machine)
{
	*follower = (struct follower){.uplink = uplink,
				      .machine = machine,
				      .call.done = on_answer,
				      .deadline.fire = on_deadline};
}

void follower_destroy(struct follower *follower)
{
	drop_snapshot(follower);
}

void follower_advance(struct follower *follower, int64_t offset)
{
	struct remote *remote = uplink_controller(follower->uplink);

	if (!remote || remote_call_is_out(&follower->call) || follower->failed)
		return;
	if (remote != follower->remote)
		drop_snapshot(follower);

	struct follow_request request = {offset, follower->snapshot_offset,
					 (int64_t)follower->snapshot_size};
	uint64_t patience_ns =
		2 * (uint64_t)follower->uplink->settings->election_timeout_ms * NS_PER_MS;

	follower->remote = remote;
	follower->call.request = (struct frame){
		.code = PEER_FOLLOW, .body = message_encode(&follow_request_type, &request, 0)};
	timer_arm(follower->uplink->timers, &follower->deadline,
		  clock_monotonic_ns() + patience_ns);
	remote_send(remote, &follower->call);
}
