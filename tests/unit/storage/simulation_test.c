/*
 * The real storage code on a disk that loses power, fails and fills up, under partitions that
 * append, read, truncate, roll, expire, are compacted, move between shards and folders, and are
 * created again. Each *life* of the broker ends in a power cut, a kill, a failure or a clean stop.
 */
#include <inttypes.h>
#include <malloc.h>

#include "base/logger.h"
#include "tests/unit/storage/actor.h"
#include "tests/unit/unit.h"

#define ACTORS_MAX 6
#define LIVES 5
#define QUIET_TURNS 400000

struct plan {
	uint64_t seed;
	enum sim_sync skipped;
	uint64_t cut_at; /* if not 0: one short life with no other fault, cut at this step */
};

struct world {
	struct plan plan;
	struct random random;
	struct rig *rig;
	struct actor actors[ACTORS_MAX];
	unsigned count;
	const char *failure;
};

/* Over all runs, to show that the simulation reaches what it claims to. */
static struct {
	struct store_counters counters;
	uint64_t power_cuts, kills, failures, clean_stops;
} seen;

static uint64_t pick(struct world *world, uint64_t bound)
{
	return random_below(&world->random, bound);
}

static bool has_failed_log(const struct world *world)
{
	for (unsigned i = 0; i < world->count; i++)
		if (world->actors[i].owner.error)
			return true;
	return false;
}

static bool is_running(const struct world *world)
{
	return !world->failure && !world->rig->sim->dead && !has_failed_log(world);
}

static void observe(struct world *world)
{
	for (unsigned i = 0; i < world->count; i++) {
		actor_observe(&world->actors[i]);
		if (!world->failure)
			world->failure = world->actors[i].failure;
	}
}

static bool is_unwanted(void *context, struct uuid topic_id, int32_t partition)
{
	const struct world *world = context;

	return !uuid_equal(topic_id, world->actors[partition].owner.name.topic_id);
}

static bool start(struct world *world)
{
	world->rig->shard_count = 1 + pick(world, RIG_SHARDS);
	if (rig_start(world->rig) < 0)
		return false;
	for (unsigned i = 0; i < world->count; i++)
		actor_open(&world->actors[i]);
	store_delete_unwanted(world->rig->stores[0], is_unwanted, world);
	return true;
}

static void run_workload(struct world *world, unsigned actions)
{
	unsigned pace = 1 + pick(world, 12);

	while (actions && is_running(world)) {
		for (uint64_t burst = pick(world, pace) ? 0 : 1 + pick(world, 4); burst && actions;
		     burst--, actions--)
			actor_act(&world->actors[pick(world, world->count)]);
		rig_turn(world->rig);
		if (pick(world, 1500) == 0)
			world->rig->clock.now_ns += NS_PER_S;
		observe(world);
	}
}

static bool is_quiet(const struct world *world)
{
	for (unsigned i = 0; i < world->count; i++)
		if (!actor_is_quiet(&world->actors[i]))
			return false;
	return true;
}

static void wait_for_quiet(struct world *world)
{
	for (unsigned turns = 0; is_running(world) && !is_quiet(world); turns++) {
		if (turns == QUIET_TURNS)
			world->failure = "it stopped making progress";
		rig_turn(world->rig);
		observe(world);
	}
}

static void add_counters(const struct rig *rig)
{
	for (unsigned shard = 0; shard < RIG_SHARDS && rig->stores[shard]; shard++)
		for (size_t i = 0; i < store_counter_table.count; i++)
			((uint64_t *)&seen.counters)[i] += store_counters(rig->stores[shard])[i];
}

static void end_life(struct world *world, bool cleanly)
{
	struct sim_disk *sim = world->rig->sim;
	bool is_sound = is_running(world) && !sim->faults.io_error && !sim->faults.no_space;

	logger_info("a life ends: clean %d, dead %d, power %d", cleanly, sim->dead,
		    sim->cuts_power);
	add_counters(world->rig);
	seen.failures += has_failed_log(world) && !sim->dead;
	if (cleanly && !sim->dead && !rig_stop(world->rig))
		world->failure = "it would not stop";
	if (cleanly && is_sound && !sim->dead) {
		seen.clean_stops++;
		if (sim->open_count)
			world->failure = "a file was left open";
		for (unsigned i = 0; i < world->count; i++)
			actor_note_clean_stop(&world->actors[i]);
	}
	*(sim->cuts_power ? &seen.power_cuts : &seen.kills) += 1;
	rig_crash(world->rig, sim->cuts_power);
	observe(world);
	for (unsigned i = 0; i < world->count; i++)
		world->actors[i].owner.error = 0;
}

static void live_dangerously(struct world *world)
{
	struct sim_disk *sim = world->rig->sim;

	sim->faults = (struct sim_faults){
		.io_error = pick(world, 4) ? 0 : 200 + pick(world, 2000),
		.no_space = pick(world, 3) ? 0 : 5 + pick(world, 100),
		.short_write = pick(world, 2) ? 0 : 4,
	};
	sim->cuts_power = pick(world, 4);
	/* Often early, so that recovery itself is cut short. */
	sim->steps_left = 1 + pick(world, pick(world, 3) ? 8000 : 800);
	if (start(world))
		run_workload(world, 50 + pick(world, 400));
	if (pick(world, 3) == 0 && world->rig->stores[0])
		wait_for_quiet(world);
	end_life(world, pick(world, 3) == 0);
}

static void live_until_cut(struct world *world)
{
	world->rig->sim->cuts_power = true;
	world->rig->sim->steps_left = world->plan.cut_at;
	if (start(world))
		run_workload(world, 150);
	end_life(world, true);
}

static void verify(struct world *world)
{
	struct sim_disk *sim = world->rig->sim;

	sim->faults = (struct sim_faults){0};
	sim->cuts_power = pick(world, 2);
	if (start(world))
		wait_for_quiet(world);
	if (!world->failure && (!world->rig->stores[0] || has_failed_log(world)))
		world->failure = "it did not recover";
	for (unsigned i = 0; i < world->count && !world->failure; i++) {
		actor_verify(&world->actors[i]);
		observe(world);
	}
	end_life(world, pick(world, 2));
}

static void create_world(struct world *world, struct plan plan)
{
	*world = (struct world){.plan = plan, .random = {plan.seed}};

	struct rig *rig = world->rig = rig_create(random_next(&world->random));
	rig->sim->skipped = plan.skipped;
	rig->options.path_count = 1 + pick(world, 2);
	rig->max_open_files = pick(world, 2) ? 256 : 8 + pick(world, 32);
	rig->tuning.small_page_count = pick(world, 2) ? 12 : 64;
	rig->tuning.cache_block_count = pick(world, 2) ? 2 : 16;
	rig->tuning.unsaved_bytes = pick(world, 2) ? 32 * KIB : GIB;
	rig->tuning.cleaner_keys = pick(world, 2) ? 4 : 1000;
	world->count = 1 + pick(world, ACTORS_MAX);
	for (unsigned i = 0; i < world->count; i++)
		actor_init(&world->actors[i], rig, (int32_t)i, &world->random);
}

/* Returns what went wrong, or NULL, and how many steps the first life took. */
static const char *simulate(struct plan plan, uint64_t *steps)
{
	static struct world world;

	create_world(&world, plan);
	if (plan.cut_at)
		live_until_cut(&world);
	*steps = world.rig->sim->steps;
	for (unsigned life = 0; !plan.cut_at && life < LIVES && !world.failure; life++) {
		live_dangerously(&world);
		if (!world.failure && pick(&world, 3) == 0)
			verify(&world);
	}
	if (!world.failure)
		verify(&world);
	for (unsigned i = 0; i < world.count; i++)
		actor_destroy(&world.actors[i]);
	rig_destroy(world.rig);
	return world.failure;
}

static bool is_long(void)
{
	return unit_setting("MILLRACE_LONG", 0);
}

static void assert_everything_was_reached(void)
{
	const struct store_counters *counters = &seen.counters;
	const uint64_t counts[] = {
		seen.power_cuts,
		seen.kills,
		seen.failures,
		seen.clean_stops,
		counters->compacted_bytes,
		counters->journal_laps,
		counters->journal_stalls,
		counters->bulk_bytes,
		counters->write_back_bytes,
		counters->memory_waits,
		counters->folder_moves,
		counters->rolls,
		counters->segments_deleted,
		counters->truncations,
		counters->tail_reads,
		counters->cold_reads,
		counters->shortages,
		counters->duplicates,
	};

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (counts[i] == 0)
			fail_msg("the seeds never reached event %zu", i);
}

static void test_no_acknowledged_record_is_lost(void **state UNUSED)
{
	uint64_t first = unit_setting("MILLRACE_SEED", 1);
	uint64_t usual = getenv("MILLRACE_SEED") ? 1 : is_long() ? 10000 : 40;
	uint64_t count = unit_setting("MILLRACE_SEEDS", usual);
	unsigned failures = 0;

	for (uint64_t seed = first, steps; seed < first + count && failures < 5; seed++) {
		const char *failure = simulate((struct plan){.seed = seed}, &steps);

		if (failure)
			print_error("MILLRACE_SEED=%" PRIu64 ": %s\n", seed, failure);
		failures += failure != NULL;
	}
	assert_int_equal(failures, 0);
	if (count >= 40)
		assert_everything_was_reached();
}

/* A short run takes a sample of the boundaries. */
static void test_a_power_cut_at_every_boundary(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= (is_long() ? 4 : 1); seed++) {
		uint64_t total;

		assert_null(simulate((struct plan){.seed = seed, .cut_at = UINT64_MAX}, &total));
		assert_true(total > 500);
		for (uint64_t at = 1, steps; at <= total; at += is_long() ? 1 : total / 60) {
			const char *failure = simulate((struct plan){seed, SYNC_NONE, at}, &steps);

			if (failure)
				fail_msg("seed %" PRIu64 ", step %" PRIu64 ": %s", seed, at,
					 failure);
		}
	}
}

static void test_taking_out_any_kind_of_sync_is_noticed(void **state UNUSED)
{
	for (enum sim_sync skipped = SYNC_NONE + 1; skipped < SYNC_KINDS; skipped++) {
		uint64_t seed = 1;
		uint64_t steps;

		while (!simulate((struct plan){.seed = seed, .skipped = skipped}, &steps))
			if (++seed > 500)
				fail_msg("nothing was lost without syncs of kind %d", skipped);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_acknowledged_record_is_lost),
		cmocka_unit_test(test_a_power_cut_at_every_boundary),
		cmocka_unit_test(test_taking_out_any_kind_of_sync_is_noticed),
	};

	/* Each life would otherwise spend most of its time faulting fresh memory in. */
	mallopt(M_TRIM_THRESHOLD, INT32_MAX);
	mallopt(M_MMAP_THRESHOLD, 16 * MIB);
	if (!getenv("MILLRACE_SEED") || getenv("MILLRACE_SEEDS"))
		logger_set_level(LOGGER_OFF);
	/* With a seed given, only the test that takes one runs. */
	if (getenv("MILLRACE_SEED"))
		cmocka_set_test_filter("test_no_acknowledged_record_is_lost");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
