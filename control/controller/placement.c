#include "control/controller/placement.h"

#include <stdlib.h>

#include "base/check.h"

struct candidate {
	int32_t id;
	bool fenced;
	uint64_t taken_turn;   /* one more than the turn in which it was last chosen */
	const char *rack_name; /* only while they are put in order */
	size_t rack;
	size_t rank; /* within its rack */
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_rack(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	int order = strcmp(a->rack_name, b->rack_name);

	if (order)
		return order;
	return a->fenced != b->fenced ? ORDER(a->fenced, b->fenced) : ORDER(a->id, b->id);
}

/* One from each rack, then another from each, so that neighbours are in different racks. */
static int by_rank(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->fenced != b->fenced)
		return ORDER(a->fenced, b->fenced);
	return a->rank != b->rank ? ORDER(a->rank, b->rank) : ORDER(a->rack, b->rack);
}

struct placement_choice placement_choice(const struct image *image)
{
	struct placement_choice choice = {0};

	image_for_each_broker(broker, image) {
		choice.count += !broker->cordoned;
		choice.active_count += !broker->cordoned && !broker->fenced;
	}
	return choice;
}

void placement_begin(struct placement *placement, const struct image *image, uint32_t start)
{
	struct candidate *candidates = must_allocate(image->brokers.count + 1, sizeof(*candidates));

	*placement = (struct placement){.candidates = candidates, .turn = start};
	image_for_each_broker(broker, image) {
		if (broker->cordoned)
			continue;
		candidates[placement->count++] =
			(struct candidate){.id = broker->id,
					   .fenced = broker->fenced,
					   .rack_name = broker->rack ? broker->rack : ""};
		placement->active_count += !broker->fenced;
	}
	qsort(candidates, placement->count, sizeof(*candidates), by_rack);
	for (size_t i = 1; i < placement->count; i++) {
		bool same = strcmp(candidates[i].rack_name, candidates[i - 1].rack_name) == 0;

		candidates[i].rack = candidates[i - 1].rack + !same;
		candidates[i].rank = same ? candidates[i - 1].rank + 1 : 0;
	}
	placement->rack_count = placement->count ? candidates[placement->count - 1].rack + 1 : 0;
	qsort(candidates, placement->count, sizeof(*candidates), by_rank);
	placement->rack_replicas = must_allocate(placement->count + 1, sizeof(uint32_t));
}

void placement_end(struct placement *placement)
{
	free(placement->candidates);
	free(placement->rack_replicas);
}

/*
 * The active brokers after the leader, then the fenced ones. Each lap of the leaders starts one
 * further on, so that a dead broker's load falls on all the others and not on its neighbour.
 */
static struct candidate *follower_at(const struct placement *placement, size_t step)
{
	size_t active = placement->active_count;

	if (step + 1 >= active)
		return &placement->candidates[step + 1];
	return &placement->candidates[(placement->turn + 1 +
				       (placement->turn / active + step) % (active - 1)) %
				      active];
}

static uint32_t fewest_in_a_rack(const struct placement *placement)
{
	uint32_t fewest = UINT32_MAX;

	for (size_t rack = 0; rack < placement->rack_count && fewest; rack++)
		fewest = MIN(fewest, placement->rack_replicas[rack]);
	return fewest;
}

static struct candidate *next_follower(const struct placement *placement)
{
	uint32_t fewest = fewest_in_a_rack(placement);
	struct candidate *best = NULL;

	for (size_t step = 0; step + 1 < placement->count; step++) {
		struct candidate *candidate = follower_at(placement, step);

		if (candidate->taken_turn > placement->turn ||
		    (best && candidate->fenced && !best->fenced))
			continue;
		if (!best || placement->rack_replicas[candidate->rack] <
				     placement->rack_replicas[best->rack])
			best = candidate;
		if (placement->rack_replicas[best->rack] == fewest)
			break;
	}
	ASSERT(best);
	return best;
}

void placement_next(struct placement *placement, int32_t *replicas, size_t count)
{
	ASSERT(placement->active_count && count <= placement->count);
	memset(placement->rack_replicas, 0, placement->rack_count * sizeof(uint32_t));
	for (size_t i = 0; i < count; i++) {
		struct candidate *chosen =
			i ? next_follower(placement)
			  : &placement->candidates[placement->turn % placement->active_count];

		chosen->taken_turn = placement->turn + 1;
		placement->rack_replicas[chosen->rack]++;
		replicas[i] = chosen->id;
	}
	placement->turn++;
}
