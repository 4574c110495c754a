#include "tests/unit/storage/rig.h"

#include <stdlib.h>

#include "base/check.h"
#include "storage/disk/io.h"

#define STOP_TURNS 2000000
#define START_WALL_MS INT64_C(1700000000000)

static const struct store_tuning tiny = {
	.small_page_bytes = 8 * KIB,
	.small_page_count = 24,
	.large_page_bytes = 32 * KIB,
	.large_page_count = 4,
	.cache_block_bytes = 8 * KIB,
	.cache_block_count = 8,
	.bulk_bytes = 12 * KIB,
	.write_back_bytes = 16 * KIB,
	.round_bytes = 32 * KIB,
	.first_lap_bytes = 48 * KIB,
	.largest_lap_bytes = 128 * KIB,
	.preallocate_bytes = 32 * KIB,
	.unsaved_bytes = 128 * KIB,
	.producer_limit = 1000,
	.aborted_limit = 8,
	.cleaner_keys = 1000,
};

/* Much cheaper than a mapping with huge pages, and the sanitizer can see its bounds. */
static void *reserve(struct memory *memory UNUSED, size_t size)
{
	return aligned_alloc(BLOCK_BYTES, size);
}

static void release(struct memory *memory UNUSED, void *region, size_t size UNUSED)
{
	free(region);
}

static struct rig *allocate(const char *path)
{
	struct rig *rig = must_allocate(1, sizeof(*rig));

	rig->paths[0] = path;
	rig->paths[1] = "/b";
	rig->options = (struct folders_options){.paths = rig->paths, .path_count = 1, .node_id = 1};
	rig->shard_count = 1;
	rig->max_open_files = 256;
	heap_init(&rig->heap, 256 * MIB);
	list_init(&rig->owners);
	return rig;
}

struct rig *rig_create(uint64_t seed)
{
	struct rig *rig = allocate("/a");

	rig->tuning = tiny;
	rig->sim = sim_disk_create(seed);
	rig->disk = rig->options.disk = &rig->sim->disk;
	rig->options.clock = &rig->clock;
	rig->clock = (struct clock){NS_PER_S, START_WALL_MS};
	rig->memory = (struct memory){.reserve = reserve, .release = release};
	timers_init(&rig->timers, rig->clock.now_ns);
	return rig;
}

struct rig *rig_create_real(const char *path)
{
	struct rig *rig = allocate(path);

	ASSERT(uring_init(&rig->uring, 1024, NULL, &rig->error) == 0);
	rig->tuning = store_tuning_for(160 * MIB, 1);
	rig->disk = disk_create(&rig->uring);
	rig->memory = memory_system(-1);
	clock_update(&rig->clock);
	timers_init(&rig->timers, rig->clock.now_ns);
	return rig;
}

void rig_destroy(struct rig *rig)
{
	if (rig->sim) {
		sim_disk_destroy(rig->sim);
	} else {
		disk_destroy(rig->disk);
		uring_destroy(&rig->uring);
	}
	heap_trim(&rig->heap);
	free(rig);
}

/* Stands in for the control thread, without whose log a start with partitions is refused. */
static int write_metadata_log(struct rig *rig)
{
	const char *folder = folders_metadata_path(rig->folders);
	struct path path = path_join(folder, "log");
	struct blocking_io io;

	ASSERT(blocking_io_begin(&io, rig->disk, &rig->error) == 0);

	int result = io_store(&io.task, path.text, (struct slice){0});
	if (result == 0)
		result = io_sync_folder(&io.task, folder);
	blocking_io_end(&io);
	return result;
}

int rig_start(struct rig *rig)
{
	if (rig->sim)
		rig->options.seed = random_next(&rig->sim->random) | 1;

	int result = folders_open(&rig->folders, &rig->options, &rig->error);
	if (result == 0)
		result = write_metadata_log(rig);
	for (unsigned i = 0; result == 0 && i < rig->shard_count; i++) {
		const struct store_options options = {
			.folders = rig->folders,
			.shard = i,
			.shard_count = rig->shard_count,
			.disk = rig->disk,
			.clock = &rig->clock,
			.timers = &rig->timers,
			.heap = &rig->heap,
			.memory = &rig->memory,
			.max_open_files = rig->max_open_files,
			.retention_check_ms = 500,
			.cleaner_backoff_ms = 10,
			.producer_expiration_ms = 86400000,
			.tuning = &rig->tuning,
		};

		ASSERT(store_create(&rig->stores[i], &options, &rig->error) == 0);
	}
	return result;
}

static void advance_clock(struct rig *rig, uint64_t duration_ns)
{
	uint64_t now_ns = rig->clock.now_ns + duration_ns;

	rig->clock.wall_ms += (int64_t)(now_ns / NS_PER_MS - rig->clock.now_ns / NS_PER_MS);
	rig->clock.now_ns = now_ns;
}

static unsigned run_stores(struct rig *rig)
{
	unsigned work = timers_fire(&rig->timers, rig->clock.now_ns, 64);

	for (unsigned i = 0; i < RIG_SHARDS && rig->stores[i]; i++)
		work += store_flush(rig->stores[i]);
	return work;
}

static bool turn_real(struct rig *rig)
{
	clock_update(&rig->clock);

	unsigned work = uring_reap(&rig->uring, 256) + run_stores(rig);
	if (work + uring_submit(&rig->uring))
		return true;
	if (!store_syncing(rig->stores[0]))
		return false;
	uring_wait(&rig->uring, NS_PER_MS);
	return true;
}

static bool turn(struct rig *rig)
{
	if (!rig->sim)
		return turn_real(rig);

	unsigned work = run_stores(rig);
	for (uint64_t steps = 1 + random_below(&rig->sim->random, 3); steps; steps--)
		work += sim_disk_step(rig->sim);
	advance_clock(rig, work ? 20 * NS_PER_US : NS_PER_MS);
	return work > 0;
}

void rig_turn(struct rig *rig)
{
	turn(rig);
}

void rig_settle(struct rig *rig)
{
	while (turn(rig))
		continue;
}

void rig_pass_time(struct rig *rig, uint64_t duration_ms)
{
	/* In steps, since one timer's work often leads to another's. */
	for (unsigned i = 0; i < 10; i++) {
		advance_clock(rig, duration_ms * NS_PER_MS / 10);
		rig_settle(rig);
	}
}

static bool all_stopped(const struct rig *rig)
{
	for (unsigned i = 0; i < RIG_SHARDS && rig->stores[i]; i++)
		if (!store_stopped(rig->stores[i]))
			return false;
	return true;
}

bool rig_stop(struct rig *rig)
{
	while (!list_empty(&rig->owners))
		owner_close(CONTAINER_OF(list_first(&rig->owners), struct owner, link));
	for (unsigned i = 0; i < RIG_SHARDS && rig->stores[i]; i++)
		store_stop(rig->stores[i]);
	for (unsigned turns = 0; !all_stopped(rig); turns++) {
		if (rig->sim && turns == STOP_TURNS)
			return false;
		turn(rig);
	}
	for (unsigned i = 0; i < RIG_SHARDS && rig->stores[i]; i++) {
		store_destroy(rig->stores[i]);
		rig->stores[i] = NULL;
	}
	if (rig->folders)
		folders_close(rig->folders);
	rig->folders = NULL;
	return true;
}

void rig_crash(struct rig *rig, bool cuts_power)
{
	if (!rig->sim->dead)
		sim_disk_crash(rig->sim, cuts_power);
	ASSERT(rig_stop(rig));
	sim_disk_revive(rig->sim);
}

const struct store_counters *rig_counters(const struct rig *rig)
{
	return (const struct store_counters *)store_counters(rig->stores[0]);
}

struct uuid topic_id_of(uint32_t id)
{
	struct uuid topic_id = {{0x7f}};

	store_be32(topic_id.bytes + 12, id);
	return topic_id;
}

struct owner owner_of(struct rig *rig, const char *topic, uint32_t id)
{
	const struct log_config config = {
		.segment_bytes = GIB,
		.segment_ms = -1,
		.retention_bytes = -1,
		.retention_ms = -1,
		.flush_ms = -1,
		.flush_messages = -1,
		.max_compaction_lag_ms = -1,
		.index_interval_bytes = 256,
		.cleanup_delete = true,
	};

	return (struct owner){
		.rig = rig,
		.name = {.topic = topic, .topic_id = topic_id_of(id)},
		.config = config,
	};
}

static void advanced(void *context)
{
	struct owner *owner = context;

	owner->acknowledged = owner->offsets->safe;
}

static void opened(void *context)
{
	struct owner *owner = context;

	owner->offsets = log_offsets(owner->log);
	advanced(owner);
}

static void writable(void *context)
{
	((struct owner *)context)->blocked = false;
}

static void failed(void *context, int error)
{
	((struct owner *)context)->error = error;
}

void owner_open(struct owner *owner, unsigned shard)
{
	static const struct log_handler handler = {opened, advanced, writable, failed};

	owner->error = 0;
	owner->blocked = false;
	owner->log =
		log_open(owner->rig->stores[shard], &owner->name, &owner->config, &handler, owner);
	list_append(&owner->rig->owners, &owner->link);
}

static struct log *give_up(struct owner *owner)
{
	struct log *log = owner->log;

	owner->log = NULL;
	owner->offsets = NULL;
	link_remove(&owner->link);
	return log;
}

void owner_close(struct owner *owner)
{
	log_close(give_up(owner));
}

void owner_delete(struct owner *owner)
{
	log_delete(give_up(owner));
}
