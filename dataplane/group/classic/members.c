#include "dataplane/group/classic/classic.h"

struct support {
	struct hash_link link;
	struct slice protocol;
	size_t members, votes;
};

static struct support *support_find(const struct group *group, struct slice protocol)
{
	hash_table_for_each_match(link, &group->classic.support, slice_hash(protocol)) {
		struct support *support = CONTAINER_OF(link, struct support, link);

		if (slice_equal(support->protocol, protocol))
			return support;
	}
	return NULL;
}

static void support_raise(struct group *group, struct slice protocol)
{
	struct support *support = support_find(group, protocol);

	if (!support) {
		support = machine_allocate(group_host(group), 1, sizeof(*support));
		machine_keep(group_host(group), &support->protocol, protocol);
		hash_table_insert(&group->classic.support, &support->link, slice_hash(protocol));
	}
	support->members++;
}

static void support_lower(struct group *group, struct slice protocol)
{
	struct support *support = support_find(group, protocol);

	ASSERT(support);
	if (--support->members > 0)
		return;
	hash_table_remove(&group->classic.support, &support->link);
	machine_free(group_host(group), support->protocol.data);
	machine_free(group_host(group), support);
}

bool classic_all_support(const struct group *group, struct slice protocol)
{
	const struct support *support = support_find(group, protocol);

	return (support ? support->members : 0) == group_size(group);
}

struct slice classic_elect_protocol(const struct group *group)
{
	struct support *winner = NULL;

	hash_table_for_each(link, &group->classic.support)
		CONTAINER_OF(link, struct support, link)->votes = 0;
	group_for_each(const struct classic_member, member, group)
		for (int32_t i = 0; i < member->protocol_count; i++) {
			struct support *support = support_find(group, member->protocols[i].name);

			if (support->members < group_size(group))
				continue;
			support->votes++;
			if (!winner || support->votes > winner->votes)
				winner = support;
			break;
		}
	/* A member is admitted only with a protocol that all the others have. */
	ASSERT(winner);
	return winner->protocol;
}

struct slice classic_metadata(const struct classic_member *member, struct slice protocol)
{
	for (int32_t i = 0; i < member->protocol_count; i++)
		if (slice_equal(member->protocols[i].name, protocol))
			return member->protocols[i].metadata;
	return (struct slice){0};
}

static void drop_protocols(struct classic_member *member)
{
	struct group *group = member->base.group;

	for (int32_t i = 0; i < member->protocol_count; i++) {
		support_lower(group, member->protocols[i].name);
		machine_free(group_host(group), member->protocols[i].name.data);
		machine_free(group_host(group), member->protocols[i].metadata.data);
	}
	machine_free(group_host(group), member->protocols);
	member->protocols = NULL;
	member->protocol_count = 0;
	group->classic.record_bytes -= member->record_bytes;
}

void classic_set_protocols(struct classic_member *member,
			   const struct join_group_request_protocol *protocols, int32_t count)
{
	struct group *group = member->base.group;
	size_t largest = 0;

	drop_protocols(member);
	member->protocols = machine_allocate(group_host(group), (size_t)count, sizeof(*protocols));
	for (int32_t i = 0; i < count; i++) {
		if (classic_metadata(member, protocols[i].name).data)
			continue;

		struct join_group_request_protocol *kept =
			&member->protocols[member->protocol_count++];

		machine_keep(group_host(group), &kept->name, protocols[i].name);
		machine_keep(group_host(group), &kept->metadata, protocols[i].metadata);
		support_raise(group, kept->name);
		largest = MAX(largest, kept->metadata.size);
	}
	member->record_bytes = largest + member->base.id.size + member->base.instance_id.size +
			       member->base.client_id.size + member->base.client_host.size;
	group->classic.record_bytes += member->record_bytes;
}

void classic_set_assignment(struct classic_member *member, struct slice assignment)
{
	machine_keep(group_host(member->base.group), &member->assignment, assignment);
}

void classic_set_joining(struct classic_member *member, bool joining)
{
	struct classic_group *classic = &member->base.group->classic;

	classic->joined = classic->joined - member->joining + joining;
	member->joining = joining;
}

struct classic_member *classic_add(struct group *group, struct slice id)
{
	struct classic_member *member =
		classic_member_of(member_add(group, id, sizeof(struct classic_member)));

	if (!group->classic.leader)
		group->classic.leader = member;
	return member;
}

void classic_free(struct classic_member *member)
{
	struct group *group = member->base.group;
	bool led = group->classic.leader == member;

	ASSERT(!member->join_call && !member->sync_call);
	classic_set_joining(member, false);
	classic_set_assignment(member, (struct slice){0});
	drop_protocols(member);
	member_free(&member->base);
	if (led)
		group->classic.leader = member_after(group, &group->members.head);
}

struct invitation *invitation_find(const struct group *group, struct slice id)
{
	hash_table_for_each_match(link, &group->classic.invited, slice_hash(id)) {
		struct invitation *invitation = CONTAINER_OF(link, struct invitation, link);

		if (slice_equal(invitation->id, id))
			return invitation;
	}
	return NULL;
}

struct invitation *invitation_add(struct group *group, struct slice id)
{
	struct invitation *invitation = machine_allocate(group_host(group), 1, sizeof(*invitation));

	invitation->group = group;
	machine_keep(group_host(group), &invitation->id, id);
	hash_table_insert(&group->classic.invited, &invitation->link, slice_hash(id));
	return invitation;
}

void invitation_free(struct invitation *invitation)
{
	struct group *group = invitation->group;

	timer_cancel(&invitation->expiry);
	hash_table_remove(&group->classic.invited, &invitation->link);
	machine_free(group_host(group), invitation->id.data);
	machine_free(group_host(group), invitation);
}

void classic_clear(struct group *group)
{
	struct classic_group *classic = &group->classic;

	timer_cancel(&classic->deadline);
	group_for_each(struct classic_member, member, group)
		classic_free(member);
	hash_table_for_each(link, &classic->invited)
		invitation_free(CONTAINER_OF(link, struct invitation, link));
	hash_table_destroy(&classic->invited);
	hash_table_destroy(&classic->support);
	machine_free(group_host(group), classic->protocol_type.data);
	machine_free(group_host(group), classic->protocol.data);
}
