/* JoinGroup. */
#include <stdio.h>

#include "dataplane/group/classic/classic.h"

#define FIRST_VERSION_WITH_REBALANCE_TIMEOUT 1
#define FIRST_VERSION_WITH_INVITATIONS 4
#define FIRST_VERSION_THAT_SKIPS_ASSIGNMENT 9

/* As in Kafka, so that a client that keeps timing out and trying again cannot fill a group. */
#define NEW_MEMBER_TIMEOUT_MS (5 * 60 * 1000)

/* "-" and a UUID in hexadecimal. */
#define ID_SUFFIX_SIZE 37

struct join {
	struct group *group;
	struct machine_host *host;
	struct call *call;
	const struct join_group_request *asked;
	struct arena *scratch;
};

static struct slice new_member_id(const struct join *join)
{
	struct slice name =
		join->asked->instance_id.data ? join->asked->instance_id : join->call->client_id;
	struct uuid random = uuid_random();

	name.size = MIN(name.size, WIRE_STRING_LIMIT - ID_SUFFIX_SIZE);

	char *text = SCRATCH_ARRAY(join->scratch, char, name.size + ID_SUFFIX_SIZE + 1);
	char *next = text + name.size;

	if (name.size > 0)
		memcpy(text, name.data, name.size);
	for (size_t i = 0; i < sizeof(random.bytes); i++)
		next += sprintf(next,
				i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
				random.bytes[i]);
	return (struct slice){(const uint8_t *)text, (size_t)(next - text)};
}

static void refuse_with_id(const struct join *join, int16_t error, struct slice member_id)
{
	join->host->reply(join->host, join->call,
			  &(struct join_group_response){
				  .error_code = error, .generation = -1, .member_id = member_id});
}

static void update(const struct join *join, struct classic_member *member)
{
	const struct join_group_request *asked = join->asked;

	member->session_timeout_ms = asked->session_timeout_ms;
	member->base.rebalance_timeout_ms =
		join->call->version >= FIRST_VERSION_WITH_REBALANCE_TIMEOUT
			? asked->rebalance_timeout_ms
			: asked->session_timeout_ms;
	member_set_client(&member->base, join->call->client_id, join->call->client_host);
	classic_set_protocols(member, asked->protocols, asked->protocol_count);
}

static void wait_for_generation(const struct join *join, struct classic_member *member)
{
	if (member->join_call)
		join->host->refuse(join->host, member->join_call, KAFKA_REBALANCE_IN_PROGRESS);
	call_park(join->call, &member->join_call);
	classic_set_joining(member, true);
	classic_membership_changed(join->group);
}

static void add(const struct join *join, struct slice id)
{
	struct classic_group *classic = &join->group->classic;
	struct classic_member *member = classic_add(join->group, id);

	machine_keep(join->host, &classic->protocol_type, join->asked->protocol_type);
	member_set_instance(&member->base, join->asked->instance_id);
	update(join, member);
	member->is_new = true;
	classic_keep_alive(member, NEW_MEMBER_TIMEOUT_MS);
	classic->grew = true;
	wait_for_generation(join, member);
}

static void invitation_expired(struct timer *timer)
{
	struct invitation *invitation = CONTAINER_OF(timer, struct invitation, expiry);
	struct group *group = invitation->group;

	invitation_free(invitation);
	classic_try_completing(group);
}

static void invite(const struct join *join)
{
	struct invitation *invitation = invitation_add(join->group, new_member_id(join));

	invitation->expiry.fire = invitation_expired;
	machine_arm(join->host, &invitation->expiry, join->asked->session_timeout_ms);
	refuse_with_id(join, KAFKA_MEMBER_ID_REQUIRED, invitation->id);
}

/*
 * A static member has restarted. If it led, it must not assign again: it is told so, or if it is
 * too old to be told, that its former self leads.
 */
static void replace(const struct join *join, struct classic_member *member)
{
	struct group *group = join->group;
	struct slice old_id = member->base.id;

	old_id.data = memcpy(SCRATCH_ARRAY(join->scratch, uint8_t, old_id.size), old_id.data,
			     old_id.size);
	classic_dismiss(member, KAFKA_FENCED_INSTANCE_ID);
	member_rename(&member->base, new_member_id(join));
	update(join, member);
	classic_keep_alive(member, member->session_timeout_ms);
	if (group->classic.state != CLASSIC_STABLE ||
	    !slice_equal(classic_elect_protocol(group), group->classic.protocol)) {
		wait_for_generation(join, member);
		return;
	}
	struct join_group_response response = classic_generation(member, join->scratch);

	if (join->call->version >= FIRST_VERSION_THAT_SKIPS_ASSIGNMENT) {
		response.skip_assignment = member == group->classic.leader;
	} else if (member == group->classic.leader) {
		response.leader_id = old_id;
		response.member_count = 0;
	}
	classic_record(group);
	join->host->reply(join->host, join->call, &response);
}

static bool has_same_protocols(const struct classic_member *member,
			       const struct join_group_request *asked)
{
	bool same = member->protocol_count == asked->protocol_count;

	for (int32_t i = 0; same && i < asked->protocol_count; i++)
		same = slice_equal(member->protocols[i].name, asked->protocols[i].name) &&
		       slice_equal(member->protocols[i].metadata, asked->protocols[i].metadata);
	return same;
}

/* One that has not changed may only have missed its reply. A leader joins to force a rebalance. */
static void rejoin(const struct join *join, struct classic_member *member)
{
	const struct classic_group *classic = &join->group->classic;

	if (has_same_protocols(member, join->asked) &&
	    (classic->state == CLASSIC_COMPLETING ||
	     (classic->state == CLASSIC_STABLE && member != classic->leader))) {
		struct join_group_response response = classic_generation(member, join->scratch);

		join->host->reply(join->host, join->call, &response);
		return;
	}
	update(join, member);
	wait_for_generation(join, member);
}

static bool is_consistent(const struct group *group, const struct join_group_request *asked)
{
	if (asked->protocol_type.size == 0 || asked->protocol_count > PROTOCOLS_MAX ||
	    (group->classic.state != CLASSIC_EMPTY &&
	     !slice_equal(group->classic.protocol_type, asked->protocol_type)))
		return false;
	for (int32_t i = 0; i < asked->protocol_count; i++)
		if (classic_all_support(group, asked->protocols[i].name))
			return true;
	return false;
}

/* During a rebalance the places go to those who join first, which lets a lowered limit work. */
static bool has_place(const struct group *group, const struct classic_member *member)
{
	size_t limit = (size_t)group_host(group)->settings->groups.max_size;

	if (group->classic.state == CLASSIC_PREPARING)
		return (member && member->joining) || group->classic.joined < limit;
	return member || group_size(group) < limit;
}

static size_t name_bytes(const struct join *join)
{
	return 2 * (join->asked->instance_id.size + join->call->client_id.size);
}

/* The group may be NULL. */
static bool fits_record(const struct join *join, const struct classic_member *member)
{
	size_t others = join->group ? join->group->classic.record_bytes : 0, largest = 0;

	for (int32_t i = 0; i < join->asked->protocol_count; i++)
		largest = MAX(largest, join->asked->protocols[i].metadata.size);
	if (member)
		others -= member->record_bytes;
	return others + name_bytes(join) + largest <= MACHINE_RECORD_LIMIT / 2;
}

static size_t protocol_bytes(const struct join_group_request_protocol *protocols, int32_t count)
{
	size_t bytes = 0;

	for (int32_t i = 0; i < count; i++)
		bytes += protocols[i].name.size + protocols[i].metadata.size;
	return bytes;
}

/* A member that asks for no more than it has is always let through. */
static bool has_room(const struct join *join, const struct classic_member *member)
{
	const struct join_group_request *asked = join->asked;
	size_t wanted = name_bytes(join) + protocol_bytes(asked->protocols, asked->protocol_count);

	if (!member)
		return machine_has_room(join->host, wanted + ENTRY_BYTES + asked->group_id.size);

	size_t held = 2 * (member->base.instance_id.size + member->base.client_id.size) +
		      protocol_bytes(member->protocols, member->protocol_count);

	return wanted <= held || machine_has_reserve(join->host, wanted - held);
}

static void join_without_id(const struct join *join, struct classic_member *former_self)
{
	if (former_self)
		replace(join, former_self);
	else if (!join->asked->instance_id.data &&
		 join->call->version >= FIRST_VERSION_WITH_INVITATIONS)
		invite(join);
	else
		add(join, new_member_id(join));
}

static int16_t join_with_id(const struct join *join)
{
	const struct join_group_request *asked = join->asked;
	struct invitation *invitation = invitation_find(join->group, asked->member_id);
	struct member *member;

	if (invitation && !asked->instance_id.data) {
		invitation_free(invitation);
		add(join, asked->member_id);
		return KAFKA_NONE;
	}
	int16_t error = member_identify(join->group, asked->member_id, asked->instance_id, &member);

	if (!error)
		rejoin(join, classic_member_of(member));
	return error;
}

static void turn_away(const struct join *join, struct classic_member *member)
{
	struct invitation *invitation = invitation_find(join->group, join->asked->member_id);

	refuse_with_id(join, KAFKA_GROUP_MAX_SIZE_REACHED, SLICE(""));
	if (invitation)
		invitation_free(invitation);
	if (member && join->asked->member_id.size > 0) {
		classic_dismiss(member, KAFKA_GROUP_MAX_SIZE_REACHED);
		classic_free(member);
		classic_membership_changed(join->group);
	} else {
		classic_try_completing(join->group);
	}
}

/* Finds the group, or makes a classic one in place of none, or of an empty one of consumers. */
static int16_t open_group(struct join *join, struct groups *groups)
{
	struct group *group = group_find(groups, join->asked->group_id);

	if (group && group->is_consumer && group_size(group) > 0)
		return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
	if (!group || group->is_consumer) {
		if (join->asked->member_id.size > 0)
			return KAFKA_UNKNOWN_MEMBER_ID;
		if (!fits_record(join, NULL) || !has_room(join, NULL))
			return KAFKA_GROUP_MAX_SIZE_REACHED;
		if (group)
			group_retire(group, false);
		group = group_find_or_add(groups, join->asked->group_id);
		classic_enter(group, CLASSIC_EMPTY);
		classic_record(group);
	}
	join->group = group;
	return KAFKA_NONE;
}

static int16_t enter_group(const struct join *join)
{
	const struct join_group_request *asked = join->asked;
	struct classic_member *member = classic_member_of(
		asked->member_id.size > 0 ? member_find(join->group, asked->member_id)
					  : member_find_static(join->group, asked->instance_id));
	bool fits = has_place(join->group, member) && fits_record(join, member);
	bool lacks_room = fits && !has_room(join, member);

	/* It stays as it was. Clients try again after this error, and give up after the other. */
	if (member && lacks_room)
		return KAFKA_COORDINATOR_NOT_AVAILABLE;
	if (!fits || lacks_room)
		turn_away(join, member);
	else if (!is_consistent(join->group, asked))
		return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
	else if (asked->member_id.size > 0)
		return join_with_id(join);
	else
		join_without_id(join, member);
	return KAFKA_NONE;
}

void groups_join(void *machine, struct call *call)
{
	struct groups *groups = machine;
	SCRATCH(scratch, groups->host);
	struct join join = {
		.host = groups->host, .call = call, .asked = call->body, .scratch = &scratch};
	int16_t error = open_group(&join, groups);

	if (!error)
		error = enter_group(&join);
	if (error)
		groups->host->refuse(groups->host, call, error);
}
