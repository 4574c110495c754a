#include "dataplane/group/consumer/assignors.h"

#include <strings.h>

/* Where subscriptions differ, balancing stops at whichever of these comes first. */
#define PASSES_MAX 32
#define STEPS_MAX 20000000

/* Gives each topic's subscribers, for the topics in order. */
struct audience {
	const struct plan *plan;
	size_t *cursors; /* into each member's topics */
	int32_t *members;
	int32_t count;
};

static struct audience audience_of(const struct plan *plan, struct arena *scratch)
{
	return (struct audience){
		.plan = plan,
		.cursors = SCRATCH_ARRAY(scratch, size_t, plan->member_count),
		.members = SCRATCH_ARRAY(scratch, int32_t, plan->member_count),
	};
}

static void audience_move_to(struct audience *audience, int32_t topic)
{
	audience->count = 0;
	for (int32_t i = 0; i < audience->plan->member_count; i++) {
		const struct plan_member *member = &audience->plan->members[i];
		size_t *cursor = &audience->cursors[i];

		if (topic == 0)
			*cursor = 0;
		if (*cursor < member->topic_count && member->topics[*cursor] == topic) {
			audience->members[audience->count++] = i;
			++*cursor;
		}
	}
	ASSERT(audience->count > 0);
}

static void assign_ranges(struct plan *plan, struct arena *scratch)
{
	struct audience audience = audience_of(plan, scratch);

	for (int32_t i = 0; i < plan->topic_count; i++) {
		const struct plan_topic *topic = &plan->topics[i];
		int32_t *owner = topic->owners;

		audience_move_to(&audience, i);
		for (int32_t rank = 0; rank < audience.count; rank++) {
			int32_t size = topic->partition_count / audience.count +
				       (rank < topic->partition_count % audience.count);

			while (size-- > 0)
				*owner++ = audience.members[rank];
		}
	}
}

/* Declares `owner`, a pointer to that of each partition in turn. */
#define plan_for_each_owner(owner, plan)                                      \
	for (const struct plan_topic *owner##_of = (plan)->topics;            \
	     owner##_of < (plan)->topics + (plan)->topic_count; owner##_of++) \
		for (int32_t *owner = owner##_of->owners;                     \
		     owner < owner##_of->owners + owner##_of->partition_count; owner++)

/* Every member has the same quota, but for one more each among those that hold the most. */
static void assign_by_quota(struct plan *plan, int32_t *loads, int32_t total, struct arena *scratch)
{
	int32_t *quotas = SCRATCH_ARRAY(scratch, int32_t, plan->member_count);
	int32_t base = total / plan->member_count, spare = total % plan->member_count;
	int32_t next = 0;

	for (int32_t i = 0; i < plan->member_count; i++) {
		quotas[i] = base + (spare > 0 && loads[i] > base);
		spare -= quotas[i] - base;
	}
	for (int32_t i = 0; spare > 0; i++)
		if (quotas[i] == base) {
			quotas[i]++;
			spare--;
		}
	plan_for_each_owner(owner, plan) {
		if (*owner != NO_OWNER && loads[*owner] <= quotas[*owner])
			continue;
		if (*owner != NO_OWNER)
			loads[*owner]--;
		/* In turn, so that each topic is spread out too. */
		while (loads[next] >= quotas[next])
			next = (next + 1) % plan->member_count;
		*owner = next;
		loads[next]++;
		next = (next + 1) % plan->member_count;
	}
}

/* Finds a subscriber with the least load, at little cost while loads only rise to meet it. */
struct lightest {
	int32_t at, load;
};

static int32_t find_lightest(struct lightest *lightest, const struct audience *audience,
			     const int32_t *loads)
{
	for (; lightest->at < audience->count; lightest->at++)
		if (loads[audience->members[lightest->at]] == lightest->load)
			return audience->members[lightest->at];
	lightest->at = 0;
	for (int32_t i = 1; i < audience->count; i++)
		if (loads[audience->members[i]] < loads[audience->members[lightest->at]])
			lightest->at = i;
	lightest->load = loads[audience->members[lightest->at]];
	return audience->members[lightest->at];
}

/* Places what has no owner, and if `moving`, moves what would be better placed. True if any did. */
static bool balance(struct plan *plan, struct audience *audience, int32_t *loads, bool moving)
{
	bool moved = false;

	for (int32_t i = 0; i < plan->topic_count; i++) {
		struct lightest lightest = {.at = INT32_MAX};

		audience_move_to(audience, i);
		for (int32_t j = 0; j < plan->topics[i].partition_count; j++) {
			int32_t *owner = &plan->topics[i].owners[j];
			int32_t taker = find_lightest(&lightest, audience, loads);

			if (*owner != NO_OWNER && (!moving || loads[*owner] <= loads[taker] + 1))
				continue;
			if (*owner != NO_OWNER)
				loads[*owner]--;
			*owner = taker;
			loads[taker]++;
			moved = true;
		}
	}
	return moved;
}

static void assign_by_balancing(struct plan *plan, int32_t *loads, int32_t total,
				struct arena *scratch)
{
	struct audience audience = audience_of(plan, scratch);
	int64_t pass_steps = (int64_t)plan->member_count * plan->topic_count + total;
	int64_t passes = MIN(PASSES_MAX, 1 + STEPS_MAX / pass_steps);

	balance(plan, &audience, loads, false);
	while (passes > 0 && balance(plan, &audience, loads, true))
		passes--;
}

static void assign_uniformly(struct plan *plan, struct arena *scratch)
{
	int32_t *loads = SCRATCH_ARRAY(scratch, int32_t, plan->member_count);
	int32_t total = 0;
	bool alike = true;

	plan_for_each_owner(owner, plan) {
		total++;
		if (*owner != NO_OWNER)
			loads[*owner]++;
	}
	for (int32_t i = 0; i < plan->member_count; i++)
		alike &= plan->members[i].topic_count == (size_t)plan->topic_count;
	if (total == 0 || plan->member_count == 0)
		return;
	if (alike)
		assign_by_quota(plan, loads, total, scratch);
	else
		assign_by_balancing(plan, loads, total, scratch);
}

const struct assignor uniform_assignor = {"uniform", assign_uniformly};

/* Gives each subscriber a run of each topic, so topics of one size are partitioned alike. */
static const struct assignor range_assignor = {"range", assign_ranges};

const struct assignor *assignor_find(const struct settings *settings, struct slice name)
{
	const struct text_list *offered = &settings->groups.assignors;

	for (size_t i = 0; i < offered->count; i++) {
		const struct assignor *assignor = strcasecmp(offered->items[i], range_assignor.name)
							  ? &uniform_assignor
							  : &range_assignor;

		if (!name.data || slice_equal(name, slice_of(assignor->name)))
			return assignor;
	}
	return NULL;
}
