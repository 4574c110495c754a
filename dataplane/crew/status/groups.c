/* The lag of the groups that this broker coordinates. */
#include <stdlib.h>

#include "base/check.h"
#include "dataplane/crew/status/survey.h"

/* A pass that takes longer is left to finish, and the one before it is reported meanwhile. */
#define PATIENCE_NS (500 * NS_PER_MS)

static void take(struct errand *errand, void *report UNUSED)
{
	lag_survey_refresh(&errand->worker->lag);
}

static bool is_taken(struct errand *errand, void *report)
{
	struct lag_survey *survey = &errand->worker->lag;

	if (survey->pass && errand->worker->shard.clock.now_ns - survey->began_ns < PATIENCE_NS)
		return false;
	*(struct lag_ranking **)report = survey->finished;
	survey->finished = NULL;
	return true;
}

/* Surveys may come back out of order. */
static void keep_later(struct lag_ranking **kept, struct lag_ranking *given)
{
	if (!given || (*kept && (*kept)->began_ns > given->began_ns)) {
		lag_ranking_free(given);
		return;
	}
	lag_ranking_free(*kept);
	*kept = given;
}

static json_t *describe_group(const struct group_lag *group)
{
	json_t *clients = json_array();

	for (size_t i = 0; i < MIN(group->members, WALK_CLIENTS); i++)
		json_array_append_new(clients, json_string(group->clients[i]));
	return json_pack("{ss ss sI so sI sI sI sI}", "id", group->id, "state", group->state,
			 "members", (json_int_t)group->members, "clients", clients, "partitions",
			 (json_int_t)group->partitions, "unmeasured_partitions",
			 (json_int_t)group->unmeasured, "lag", (json_int_t)group->lag, "max_lag",
			 (json_int_t)group->most_lag);
}

static json_t *describe_worst(const struct crew *crew)
{
	struct group_lag **groups =
		must_allocate(2 * LAG_GROUPS_MAX * crew->count, sizeof(*groups));
	json_t *rows = json_array();
	size_t count = 0;

	for (const struct post *post = crew->posts; post < crew->posts + crew->count; post++)
		for (size_t i = 0; post->lag && i < post->lag->count; i++)
			groups[count++] = post->lag->groups[i];
	group_lags_sort(groups, count);
	for (size_t i = 0; i < MIN(count, LAG_GROUPS_MAX); i++)
		json_array_append_new(rows, describe_group(groups[i]));
	free(groups);
	return rows;
}

static json_t *describe(struct crew *crew, void *place)
{
	struct lag_ranking **given = place;
	uint64_t now_ns = clock_monotonic_ns(), oldest_ns = now_ns;
	struct lag_totals totals = {0};
	bool whole = true;

	for (struct post *post = crew->posts; post < crew->posts + crew->count; post++) {
		keep_later(&post->lag, given[post->index]);
		whole &= post->lag != NULL;
		if (post->lag) {
			lag_totals_add(&totals, post->lag->totals);
			oldest_ns = MIN(oldest_ns, post->lag->began_ns);
		}
	}
	/* A total that lacks a shard would look like a true one. */
	if (!whole)
		return json_pack("{sb so}", "measured", false, "worst", describe_worst(crew));
	return json_pack(
		"{sb sI sI sI sI sI so}", "measured", true, "count", (json_int_t)totals.groups,
		"members", (json_int_t)totals.members, "unmeasured_partitions",
		(json_int_t)totals.unmeasured, "lag", (json_int_t)totals.lag, "age_ms",
		(json_int_t)((now_ns - oldest_ns) / NS_PER_MS), "worst", describe_worst(crew));
}

const struct section groups_section = {"groups", sizeof(struct lag_ranking *), take, is_taken,
				       describe};
