/* ConsumerGroupHeartbeat. */
#include <ctype.h>

#include "dataplane/group/consumer/assignors.h"
#include "dataplane/group/consumer/consumer.h"
#include "dataplane/group/consumer/pattern.h"
#include "protocol/messages/consumer_group_heartbeat.h"

#define FIRST_VERSION_WITH_OWN_IDS 1
#define UNCHANGED_TIMEOUT (-1)

struct beat {
	struct groups *groups;
	struct call *call;
	const struct consumer_group_heartbeat_request *asked;
	struct arena *scratch;
	const struct shares *owned;	/* NULL if the member does not say */
	struct group *group;		/* NULL until it exists */
	struct consumer_member *member; /* likewise; or the static one whose place it takes */
	struct consumer_group_heartbeat_response response;
};

static bool is_blank(struct slice text)
{
	for (size_t i = 0; i < text.size; i++)
		if (!isspace(text.data[i]))
			return false;
	return text.data;
}

static const char *malformation(const struct consumer_group_heartbeat_request *asked,
				int16_t version)
{
	int32_t epoch = asked->member_epoch;

	if (is_blank(asked->member_id) &&
	    (version >= FIRST_VERSION_WITH_OWN_IDS || epoch > 0 || epoch == EPOCH_LEAVING))
		return "The member id is empty.";
	if (is_blank(asked->group_id) || is_blank(asked->instance_id) || is_blank(asked->rack))
		return "The group id, the instance id or the rack is empty.";
	if (epoch < EPOCH_AWAY)
		return "The member epoch is below -2.";
	if (epoch == EPOCH_AWAY && !asked->instance_id.data)
		return "Only a member with an instance id can leave for a while.";
	if (epoch != EPOCH_JOINING)
		return NULL;
	if (asked->rebalance_timeout_ms == UNCHANGED_TIMEOUT)
		return "A member that joins must give its rebalance timeout.";
	if (asked->owned_topic_count != 0)
		return "A member that joins must give an empty list of partitions.";
	if (asked->subscribed_topic_count < 0 && !asked->subscribed_pattern.data)
		return "A member that joins must give topics or a regular expression.";
	return NULL;
}

int16_t groups_check_consumer_heartbeat(const struct consumer_group_heartbeat_request *asked,
					int16_t version, const struct settings *settings,
					const char **message)
{
	*message = malformation(asked, version);
	if (*message)
		return KAFKA_INVALID_REQUEST;
	if (!asked->assignor.data || assignor_find(settings, asked->assignor))
		return KAFKA_NONE;
	*message = "The assignor is not among the broker's group.consumer.assignors.";
	return KAFKA_UNSUPPORTED_ASSIGNOR;
}

/* Returns false, so that a step can `return fail(...)`. */
static bool fail(struct beat *beat, int16_t error, const char *predicate)
{
	beat->response.error_code = error;
	beat->response.error_message =
		group_complaint(beat->scratch, beat->asked->group_id, predicate);
	return false;
}

static bool find_group(struct beat *beat)
{
	struct group *group = group_find(beat->groups, beat->asked->group_id);
	bool joining = beat->asked->member_epoch == EPOCH_JOINING;

	if (group && group->is_consumer)
		beat->group = group;
	else if (group && (!joining || group->classic.state != CLASSIC_EMPTY))
		return fail(beat, KAFKA_GROUP_ID_NOT_FOUND, "is not a consumer group.");
	else if (!joining)
		return fail(beat, KAFKA_GROUP_ID_NOT_FOUND, "not found.");
	return true;
}

/* An epoch that is one step behind means only that a reply was lost. */
static bool epoch_is_current(const struct beat *beat)
{
	const struct consumer_member *member = beat->member;
	int32_t epoch = beat->asked->member_epoch;

	return epoch <= EPOCH_JOINING || epoch == member->epoch ||
	       (epoch < member->epoch && epoch == member->previous_epoch && beat->owned &&
		shares_count_common(beat->owned, &member->assigned) == beat->owned->count);
}

static bool find_member(struct beat *beat)
{
	const struct consumer_group_heartbeat_request *asked = beat->asked;
	struct member *member;
	int16_t error = member_identify(beat->group, asked->member_id, asked->instance_id, &member);

	if (error)
		return fail(beat, error,
			    member ? "has that instance id under another member id."
				   : "has no such member.");
	beat->member = (struct consumer_member *)member;
	return epoch_is_current(beat) ||
	       fail(beat, KAFKA_FENCED_MEMBER_EPOCH,
		    "has another epoch for this member, which must give up its partitions and join "
		    "again.");
}

static bool find_place(struct beat *beat)
{
	const struct consumer_group_heartbeat_request *asked = beat->asked;

	if (!beat->group)
		return true;

	struct consumer_member *same_id = consumer_find(beat->group, asked->member_id);
	struct consumer_member *same_instance =
		(struct consumer_member *)member_find_static(beat->group, asked->instance_id);

	if (same_instance && same_instance != same_id &&
	    (same_id || same_instance->epoch != EPOCH_AWAY))
		return fail(beat, KAFKA_UNRELEASED_INSTANCE_ID,
			    "has a member that still uses that instance id.");
	beat->member = same_instance ? same_instance : same_id;
	return beat->member ||
	       group_size(beat->group) <
		       (size_t)beat->groups->host->settings->groups.consumer_max_size ||
	       fail(beat, KAFKA_GROUP_MAX_SIZE_REACHED, "is at group.consumer.max.size.");
}

static struct subscription_value held_subscription(const struct beat *beat)
{
	return beat->member ? consumer_subscription(beat->member) : (struct subscription_value){0};
}

static void note_subscriber(struct subscription_value *value, const struct identity *caller)
{
	bool limited = caller->checked && value->pattern.size > 0;

	value->principal = limited ? caller->principal : (struct slice){0};
	value->address = limited ? (struct slice){caller->address.s6_addr, sizeof(caller->address)}
				 : (struct slice){0};
}

static struct subscription_value wanted_subscription(const struct beat *beat)
{
	const struct consumer_group_heartbeat_request *asked = beat->asked;
	struct subscription_value wanted = held_subscription(beat);

	wanted.client_id = beat->call->client_id;
	wanted.client_host = beat->call->client_host;
	if (asked->instance_id.data)
		wanted.instance_id = asked->instance_id;
	if (asked->rack.data)
		wanted.rack = asked->rack;
	if (asked->assignor.data)
		wanted.assignor = asked->assignor;
	if (asked->subscribed_pattern.data)
		wanted.pattern = asked->subscribed_pattern;
	if (asked->rebalance_timeout_ms != UNCHANGED_TIMEOUT)
		wanted.rebalance_timeout_ms = asked->rebalance_timeout_ms;
	if (asked->subscribed_topic_count >= 0) {
		size_t count = (size_t)asked->subscribed_topic_count;

		wanted.topics = SCRATCH_ARRAY(beat->scratch, struct slice, count);
		for (size_t i = 0; i < count; i++)
			wanted.topics[i] = asked->subscribed_topics[i];
		wanted.topic_count = (int32_t)slices_sort_unique(wanted.topics, count);
	}
	note_subscriber(&wanted, &beat->call->caller);
	return wanted;
}

static bool same_topics(const struct subscription_value *a, const struct subscription_value *b)
{
	bool same = a->topic_count == b->topic_count && slice_equal(a->pattern, b->pattern) &&
		    slice_equal(a->principal, b->principal) && slice_equal(a->address, b->address);

	for (int32_t i = 0; same && a->topics != b->topics && i < a->topic_count; i++)
		same = slice_equal(a->topics[i], b->topics[i]);
	return same;
}

static bool same_details(const struct subscription_value *a, const struct subscription_value *b)
{
	return slice_same(a->instance_id, b->instance_id) && slice_same(a->rack, b->rack) &&
	       slice_equal(a->client_id, b->client_id) &&
	       slice_equal(a->client_host, b->client_host) && slice_same(a->pattern, b->pattern) &&
	       slice_same(a->assignor, b->assignor) &&
	       a->rebalance_timeout_ms == b->rebalance_timeout_ms;
}

static size_t footprint(const struct subscription_value *value)
{
	return subscription_value_size(value, 0) +
	       (size_t)value->topic_count * sizeof(struct slice);
}

static bool has_room(const struct beat *beat, size_t growth)
{
	struct machine_host *host = beat->groups->host;

	return beat->member
		       ? machine_has_reserve(host, growth)
		       : machine_has_room(host, growth + ENTRY_BYTES + beat->asked->group_id.size);
}

static bool admit(struct beat *beat, const struct subscription_value *held,
		  const struct subscription_value *wanted)
{
	struct machine_host *host = beat->groups->host;
	size_t size = footprint(wanted) + beat->asked->member_id.size;
	size_t had = beat->member ? footprint(held) + beat->member->base.id.size : 0;

	if (!slice_equal(held->pattern, wanted->pattern)) {
		const char *fault = pattern_fault(wanted->pattern, *host->image, beat->scratch);

		if (fault) {
			beat->response.error_code = KAFKA_INVALID_REGULAR_EXPRESSION;
			beat->response.error_message = slice_of(fault);
			return false;
		}
	}
	if (size <= MACHINE_RECORD_LIMIT && (size <= had || has_room(beat, size - had)))
		return true;

	/* A member keeps its place, and its client tries again. */
	bool retriable = beat->member && size <= MACHINE_RECORD_LIMIT;
	return fail(beat,
		    retriable ? KAFKA_COORDINATOR_NOT_AVAILABLE : KAFKA_GROUP_MAX_SIZE_REACHED,
		    "would take more memory than its coordinator has.");
}

static struct slice joining_id(const struct beat *beat)
{
	if (beat->asked->member_id.size > 0)
		return beat->asked->member_id;

	struct uuid_text *made = SCRATCH_ARRAY(beat->scratch, struct uuid_text, 1);

	*made = uuid_format(uuid_random());
	return slice_of(made->text);
}

static void add_member(struct beat *beat)
{
	if (!beat->group) {
		beat->group = group_find_or_add(beat->groups, beat->asked->group_id);
		if (beat->group->classic.recorded)
			group_retire(beat->group, true);
		else
			group_reset(beat->group, true);
	}
	beat->member = consumer_add(beat->group, joining_id(beat));
}

/* A static member has come back, and takes over what its former self was keeping for it. */
static void resume_member(struct beat *beat)
{
	struct consumer_member *member = beat->member;

	consumer_record_departure(member);
	member_rename(&member->base, joining_id(beat));
	member->epoch = member->previous_epoch = EPOCH_JOINING;
	consumer_record_subscription(member);
	consumer_record_target(member);
	consumer_record_assignment(member);
}

/* The assignment is sent when it has changed, and in answer to a request that gives everything. */
static void report(struct beat *beat, bool changed)
{
	const struct consumer_group_heartbeat_request *asked = beat->asked;
	struct consumer_group_heartbeat_response *response = &beat->response;

	response->member_id = beat->member->base.id;
	response->member_epoch = beat->member->epoch;
	response->heartbeat_interval_ms =
		beat->groups->host->settings->groups.consumer_heartbeat_interval_ms;
	if (!changed && (!beat->owned || asked->rebalance_timeout_ms == UNCHANGED_TIMEOUT ||
			 (asked->subscribed_topic_count < 0 && !asked->subscribed_pattern.data)))
		return;
	response->assignment = SCRATCH_ARRAY(
		beat->scratch, struct consumer_group_heartbeat_response_assignment, 1);
	SHARES_TO_TOPICS(&beat->member->assigned, beat->scratch, response->assignment->topics,
			 response->assignment->topic_count);
}

static void stay(struct beat *beat)
{
	const struct subscription_value held = held_subscription(beat);
	const struct subscription_value wanted = wanted_subscription(beat);
	bool is_new = !beat->member;
	bool reassign = is_new || !same_topics(&held, &wanted) ||
			!slice_same(held.assignor, wanted.assignor);
	bool changed = reassign || !same_details(&held, &wanted);
	bool missed_reply = !is_new && beat->asked->member_epoch != beat->member->epoch;
	bool resumes = !is_new && beat->member->epoch == EPOCH_AWAY;

	if ((changed || resumes) && !admit(beat, &held, &wanted))
		return;
	if (is_new)
		add_member(beat);
	if (resumes)
		resume_member(beat);
	if (changed) {
		consumer_subscribe(beat->member, &wanted);
		consumer_record_subscription(beat->member);
	}
	consumer_keep_alive(beat->member);
	/* Without room for new targets the others keep theirs, but a new member would have none. */
	if (!consumer_refresh_targets(beat->group, reassign) && is_new) {
		consumer_expel(beat->member);
		fail(beat, KAFKA_GROUP_MAX_SIZE_REACHED,
		     "has more partitions than its coordinator has memory for.");
		return;
	}
	report(beat, consumer_reconcile(beat->member, beat->owned) || missed_reply);
}

static void step_away(struct consumer_member *member)
{
	member->epoch = EPOCH_AWAY;
	member->state = member->state == CONSUMER_REVOKING ? CONSUMER_AWAITING : member->state;
	timer_cancel(&member->revocation);
	shares_keep(group_host(member->base.group), &member->revoking, (struct shares){0});
	for (size_t i = 0; i < member->assigned.count; i++)
		member->assigned.items[i].epoch = 0;
	consumer_record_assignment(member);
}

static void leave(struct beat *beat)
{
	if (beat->asked->member_epoch == EPOCH_AWAY)
		step_away(beat->member);
	else
		consumer_expel(beat->member);
	beat->response.member_id = beat->asked->member_id;
	beat->response.member_epoch = beat->asked->member_epoch;
}

void groups_consumer_heartbeat(void *machine, struct call *call)
{
	struct groups *groups = machine;
	const struct consumer_group_heartbeat_request *asked = call->body;
	SCRATCH(scratch, groups->host);
	struct shares owned =
		SHARES_OF_TOPICS(&scratch, asked->owned_topics, asked->owned_topic_count, 0);
	struct beat beat = {
		.groups = groups,
		.call = call,
		.asked = asked,
		.scratch = &scratch,
		.owned = asked->owned_topic_count >= 0 ? &owned : NULL,
	};

	shares_sort(&owned);
	if (find_group(&beat) &&
	    (asked->member_epoch == EPOCH_JOINING ? find_place(&beat) : find_member(&beat))) {
		if (asked->member_epoch < 0)
			leave(&beat);
		else
			stay(&beat);
	}
	groups->host->reply(groups->host, call, &beat.response);
}
