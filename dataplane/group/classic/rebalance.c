/* How a classic group moves from one generation to the next, and its timeouts. */
#include "dataplane/group/classic/classic.h"

void classic_enter(struct group *group, enum classic_state state)
{
	group->classic.state = state;
	group->classic.changed_ms = group_host(group)->clock->wall_ms;
}

static void end_sync(struct classic_member *member, int16_t error)
{
	struct machine_host *host = group_host(member->base.group);

	member->syncing = false;
	if (member->sync_call)
		host->refuse(host, member->sync_call, error);
}

void classic_dismiss(struct classic_member *member, int16_t error)
{
	struct machine_host *host = group_host(member->base.group);

	classic_set_joining(member, false);
	if (member->join_call)
		host->refuse(host, member->join_call, error);
	end_sync(member, error);
}

/* A member that waits for the group cannot send heartbeats. Its timer is armed as the wait ends. */
static void session_expired(struct timer *timer)
{
	struct classic_member *member = CONTAINER_OF(timer, struct classic_member, base.session);
	struct group *group = member->base.group;

	if (!member->is_new && (member->joining || member->syncing))
		return;
	classic_dismiss(member, KAFKA_UNKNOWN_MEMBER_ID);
	classic_free(member);
	classic_membership_changed(group);
}

void classic_keep_alive(struct classic_member *member, int32_t timeout_ms)
{
	member->base.session.fire = session_expired;
	machine_arm(group_host(member->base.group), &member->base.session, timeout_ms);
}

static int32_t rebalance_timeout_ms(const struct group *group)
{
	int32_t longest = 0;

	group_for_each(const struct member, member, group)
		longest = MAX(longest, member->rebalance_timeout_ms);
	return longest;
}

static void set_deadline(struct group *group, void (*fire)(struct timer *timer), int32_t delay_ms)
{
	group->classic.deadline.fire = fire;
	machine_arm(group_host(group), &group->classic.deadline, delay_ms);
}

static struct group *group_of_deadline(struct timer *timer)
{
	return CONTAINER_OF(timer, struct group, classic.deadline);
}

struct join_group_response classic_generation(const struct classic_member *member,
					      struct arena *scratch)
{
	const struct group *group = member->base.group;
	const struct classic_group *classic = &group->classic;
	struct join_group_response response = {
		.generation = classic->generation,
		.protocol_type = classic->protocol_type,
		.protocol_name = classic->protocol,
		.leader_id = classic->leader->base.id,
		.member_id = member->base.id,
	};

	if (member != classic->leader)
		return response;
	response.members =
		SCRATCH_ARRAY(scratch, struct join_group_response_member, group_size(group));
	group_for_each(const struct classic_member, other, group)
		response.members[response.member_count++] = (struct join_group_response_member){
			.id = other->base.id,
			.instance_id = other->base.instance_id,
			.metadata = classic_metadata(other, classic->protocol),
		};
	return response;
}

static void syncs_expired(struct timer *timer)
{
	struct group *group = group_of_deadline(timer);
	size_t size_before = group_size(group);

	group_for_each(struct classic_member, member, group)
		if (member->owes_sync)
			classic_free(member);
	if (group_size(group) < size_before)
		classic_begin_rebalance(group);
}

static void announce_generation(struct classic_member *member)
{
	struct machine_host *host = group_host(member->base.group);
	SCRATCH(scratch, host);

	if (member->join_call) {
		struct join_group_response response = classic_generation(member, &scratch);

		host->reply(host, member->join_call, &response);
	}
	classic_set_joining(member, false);
	member->is_new = false;
	member->owes_sync = true;
	classic_keep_alive(member, member->session_timeout_ms);
}

static void next_generation(struct group *group)
{
	struct classic_group *classic = &group->classic;
	bool empty = group_size(group) == 0;

	classic->generation = classic->generation < INT32_MAX ? classic->generation + 1 : 1;
	machine_keep(group_host(group), &classic->protocol,
		     empty ? (struct slice){0} : classic_elect_protocol(group));
	classic_enter(group, empty ? CLASSIC_EMPTY : CLASSIC_COMPLETING);
	if (empty) {
		classic_record(group);
		return;
	}
	group_for_each(struct classic_member, member, group)
		announce_generation(member);
	set_deadline(group, syncs_expired, rebalance_timeout_ms(group));
}

/* A static member that did not join stays, and keeps a share, until its session ends. */
static void complete_joins(struct timer *timer)
{
	struct group *group = group_of_deadline(timer);
	struct classic_group *classic = &group->classic;

	timer_cancel(timer);
	classic->delaying = false;
	group_for_each(struct classic_member, member, group)
		if (!member->joining && !member->base.instance_id.data)
			classic_free(member);
	if (group_size(group) > 0 && classic->joined == 0) {
		set_deadline(group, complete_joins, MAX(rebalance_timeout_ms(group), 1000));
		return;
	}
	group_for_each(struct classic_member, member, group)
		if (member->joining && !classic->leader->joining)
			classic->leader = member;
	next_generation(group);
}

void classic_try_completing(struct group *group)
{
	struct classic_group *classic = &group->classic;

	if (classic->state == CLASSIC_PREPARING && !classic->delaying &&
	    classic->joined == group_size(group) && classic->invited.count == 0)
		complete_joins(&classic->deadline);
}

static void delay_ended(struct timer *timer)
{
	struct group *group = group_of_deadline(timer);
	struct classic_group *classic = &group->classic;
	int32_t delay_ms = MIN(group_host(group)->settings->groups.initial_rebalance_delay_ms,
			       classic->delay_left_ms);

	if (!classic->grew || delay_ms <= 0) {
		complete_joins(timer);
		return;
	}
	classic->grew = false;
	classic->delay_left_ms -= delay_ms;
	set_deadline(group, delay_ended, delay_ms);
}

void classic_begin_rebalance(struct group *group)
{
	struct classic_group *classic = &group->classic;
	int32_t delay_ms = group_host(group)->settings->groups.initial_rebalance_delay_ms;

	group_for_each(struct classic_member, member, group) {
		if (member->syncing)
			classic_keep_alive(member, member->session_timeout_ms);
		end_sync(member, KAFKA_REBALANCE_IN_PROGRESS);
		member->owes_sync = false;
	}
	classic->delaying = classic->state == CLASSIC_EMPTY;
	classic_enter(group, CLASSIC_PREPARING);
	if (classic->delaying) {
		classic->grew = false;
		classic->delay_left_ms = rebalance_timeout_ms(group) - delay_ms;
		set_deadline(group, delay_ended, delay_ms);
	} else {
		set_deadline(group, complete_joins, rebalance_timeout_ms(group));
		classic_try_completing(group);
	}
}

void classic_membership_changed(struct group *group)
{
	if (group->classic.state == CLASSIC_PREPARING)
		classic_try_completing(group);
	else if (group->classic.state != CLASSIC_EMPTY || group_size(group) > 0)
		classic_begin_rebalance(group);
}
