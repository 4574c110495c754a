/* A classic group's one record, which holds all of it. */
#include "dataplane/group/classic/classic.h"
#include "dataplane/group/records.h"

void classic_record(struct group *group)
{
	struct classic_group *classic = &group->classic;
	SCRATCH(scratch, group_host(group));
	struct classic_group_value value = {
		.protocol_type = classic->protocol_type,
		.generation = classic->generation,
		.protocol = classic->protocol,
		.leader_id = classic->leader ? classic->leader->base.id : (struct slice){0},
		.changed_ms = classic->changed_ms,
		.members = SCRATCH_ARRAY(&scratch, struct classic_group_value_member,
					 group_size(group)),
	};

	group_for_each(const struct classic_member, member, group)
		value.members[value.member_count++] = (struct classic_group_value_member){
			.id = member->base.id,
			.instance_id = member->base.instance_id,
			.client_id = member->base.client_id,
			.client_host = member->base.client_host,
			.rebalance_timeout_ms = member->base.rebalance_timeout_ms,
			.session_timeout_ms = member->session_timeout_ms,
			.metadata = classic_metadata(member, classic->protocol),
			.assignment = member->assignment,
		};
	write_group_record(group, KEY_CLASSIC_GROUP, &value);
	classic->recorded = true;
}

static void replay_member(struct group *group, const struct classic_group_value_member *value)
{
	struct classic_member *member = classic_add(group, value->id);

	member_set_instance(&member->base, value->instance_id);
	member_set_client(&member->base, value->client_id, value->client_host);
	member->session_timeout_ms = value->session_timeout_ms;
	member->base.rebalance_timeout_ms = value->rebalance_timeout_ms < 0
						    ? value->session_timeout_ms
						    : value->rebalance_timeout_ms;
	classic_set_protocols(
		member,
		&(struct join_group_request_protocol){group->classic.protocol, value->metadata}, 1);
	classic_set_assignment(member, value->assignment);
}

void classic_replay(struct group *group, const struct classic_group_value *value)
{
	struct classic_group *classic = &group->classic;

	group_reset(group, false);
	classic->recorded = true;
	classic->generation = value->generation;
	classic->changed_ms = value->changed_ms;
	machine_keep(group_host(group), &classic->protocol_type, value->protocol_type);
	machine_keep(group_host(group), &classic->protocol, value->protocol);
	for (int32_t i = 0; i < value->member_count; i++)
		if (!member_find(group, value->members[i].id))
			replay_member(group, &value->members[i]);

	struct member *leader = member_find(group, value->leader_id);
	if (leader)
		classic->leader = classic_member_of(leader);
	classic->state = group_size(group) > 0 ? CLASSIC_STABLE : CLASSIC_EMPTY;
}

void classic_start(struct group *group)
{
	group_for_each(struct classic_member, member, group)
		classic_keep_alive(member, member->session_timeout_ms);
	if (group_size(group) > (size_t)group_host(group)->settings->groups.max_size)
		classic_begin_rebalance(group);
}
