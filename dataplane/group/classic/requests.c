/* SyncGroup, Heartbeat and LeaveGroup, and who may commit. */
#include "dataplane/group/classic/classic.h"
#include "protocol/messages/heartbeat.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/sync_group.h"

#define FIRST_VERSION_WITH_MANY_LEAVERS 3

/* The group may be NULL. */
static int16_t identify(struct group *group, struct slice member_id, struct slice instance_id,
			int32_t generation, struct classic_member **found)
{
	struct member *member = NULL;
	int16_t error = group && !group->is_consumer
				? member_identify(group, member_id, instance_id, &member)
				: KAFKA_UNKNOWN_MEMBER_ID;

	*found = classic_member_of(member);
	if (error)
		return error;
	return generation == group->classic.generation ? KAFKA_NONE : KAFKA_ILLEGAL_GENERATION;
}

static void send_assignment(struct classic_member *member, struct call *call)
{
	const struct group *group = member->base.group;

	group_host(group)->reply(group_host(group), call,
				 &(struct sync_group_response){
					 .protocol_type = group->classic.protocol_type,
					 .protocol_name = group->classic.protocol,
					 .assignment = member->assignment,
				 });
	classic_keep_alive(member, member->session_timeout_ms);
}

static bool assignments_fit(const struct group *group, const struct sync_group_request *asked)
{
	size_t wanted = 0, held = 0;

	for (int32_t i = 0; i < asked->member_count; i++)
		wanted += asked->members[i].assignment.size;
	group_for_each(const struct classic_member, member, group)
		held += member->assignment.size;
	return group->classic.record_bytes + wanted <= MACHINE_RECORD_LIMIT &&
	       (wanted <= held || machine_has_reserve(group_host(group), wanted - held));
}

/* A member that the leader leaves out gets an empty assignment. */
static void distribute(struct group *group, const struct sync_group_request *asked)
{
	group_for_each(struct classic_member, member, group)
		classic_set_assignment(member, (struct slice){0});
	for (int32_t i = 0; i < asked->member_count; i++) {
		struct member *member = member_find(group, asked->members[i].id);

		if (member)
			classic_set_assignment(classic_member_of(member),
					       asked->members[i].assignment);
	}
	classic_enter(group, CLASSIC_STABLE);
	classic_record(group);
	group_for_each(struct classic_member, member, group) {
		if (member->sync_call)
			send_assignment(member, member->sync_call);
		else if (member->syncing)
			classic_keep_alive(member, member->session_timeout_ms);
		member->syncing = false;
	}
}

static void await_assignment(struct classic_member *member, struct call *call)
{
	struct group *group = member->base.group;
	struct machine_host *host = group_host(group);

	if (member->sync_call)
		host->refuse(host, member->sync_call, KAFKA_REBALANCE_IN_PROGRESS);
	call_park(call, &member->sync_call);
	member->syncing = true;
	if (member != group->classic.leader)
		return;
	if (assignments_fit(group, call->body)) {
		distribute(group, call->body);
		return;
	}
	/* Kafka's code for a group that is too large to record. */
	host->refuse(host, call, KAFKA_UNKNOWN_SERVER_ERROR);
	classic_begin_rebalance(group);
}

static bool contradicts(struct slice claimed, struct slice actual)
{
	return claimed.data && actual.data && !slice_equal(claimed, actual);
}

void groups_sync(void *machine, struct call *call)
{
	struct groups *groups = machine;
	const struct sync_group_request *asked = call->body;
	struct group *group = group_find(groups, asked->group_id);
	struct classic_member *member;
	int16_t error =
		identify(group, asked->member_id, asked->instance_id, asked->generation, &member);

	if (!error && (contradicts(asked->protocol_type, group->classic.protocol_type) ||
		       contradicts(asked->protocol_name, group->classic.protocol)))
		error = KAFKA_INCONSISTENT_GROUP_PROTOCOL;
	if (!error && group->classic.state == CLASSIC_PREPARING)
		error = KAFKA_REBALANCE_IN_PROGRESS;
	if (error) {
		groups->host->refuse(groups->host, call, error);
		return;
	}
	member->owes_sync = false;
	if (group->classic.state == CLASSIC_STABLE)
		send_assignment(member, call);
	else
		await_assignment(member, call);
}

void groups_heartbeat(void *machine, struct call *call)
{
	struct groups *groups = machine;
	const struct heartbeat_request *asked = call->body;
	struct group *group = group_find(groups, asked->group_id);
	struct classic_member *member;
	int16_t error =
		identify(group, asked->member_id, asked->instance_id, asked->generation, &member);

	if (!error) {
		classic_keep_alive(member, member->session_timeout_ms);
		if (group->classic.state == CLASSIC_PREPARING)
			error = KAFKA_REBALANCE_IN_PROGRESS;
	}
	groups->host->reply(groups->host, call, &(struct heartbeat_response){.error_code = error});
}

int16_t classic_admit_commit(struct group *group, struct slice member_id, struct slice instance_id,
			     int32_t generation)
{
	struct classic_member *member;

	if (generation < 0 && group->classic.state == CLASSIC_EMPTY)
		return KAFKA_NONE;

	int16_t error = identify(group, member_id, instance_id, generation, &member);
	if (error)
		return error;
	if (group->classic.state == CLASSIC_COMPLETING)
		return KAFKA_REBALANCE_IN_PROGRESS;
	classic_keep_alive(member, member->session_timeout_ms);
	return KAFKA_NONE;
}

int16_t classic_check_member(struct group *group, struct slice member_id, struct slice instance_id,
			     int32_t generation)
{
	struct classic_member *member;

	return identify(group, member_id, instance_id, generation, &member);
}

/* An administrator removes a static member by its instance id alone. */
static int16_t leave(struct group *group, const struct leave_group_request_member *leaver)
{
	struct invitation *invitation = invitation_find(group, leaver->id);
	struct member *member;

	if (invitation) {
		invitation_free(invitation);
		return KAFKA_NONE;
	}
	int16_t error = member_identify(group, leaver->id, leaver->instance_id, &member);

	if (!member || (error && leaver->id.size > 0))
		return error;
	classic_dismiss(classic_member_of(member), KAFKA_UNKNOWN_MEMBER_ID);
	classic_free(classic_member_of(member));
	return KAFKA_NONE;
}

void groups_leave(void *machine, struct call *call)
{
	struct groups *groups = machine;
	const struct leave_group_request *asked = call->body;
	bool many = call->version >= FIRST_VERSION_WITH_MANY_LEAVERS;
	const struct leave_group_request_member only = {.id = asked->member_id};
	const struct leave_group_request_member *leavers = many ? asked->members : &only;
	struct group *group = group_find(groups, asked->group_id);
	struct leave_group_response response = {.member_count = many ? asked->member_count : 1};
	bool changed = false;
	SCRATCH(scratch, groups->host);

	response.members =
		SCRATCH_ARRAY(&scratch, struct leave_group_response_member, response.member_count);
	for (int32_t i = 0; i < response.member_count; i++) {
		int16_t error = group && !group->is_consumer ? leave(group, &leavers[i])
							     : KAFKA_UNKNOWN_MEMBER_ID;

		response.members[i] = (struct leave_group_response_member){
			leavers[i].id, leavers[i].instance_id, error};
		changed |= !error;
	}
	if (changed)
		classic_membership_changed(group);
	if (!many)
		response.error_code = response.members[0].error_code;
	groups->host->reply(groups->host, call, &response);
}
