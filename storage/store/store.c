/* A store's life, and its turn. */
#include <stdlib.h>

#include "storage/log/state.h"

#define TICK_NS NS_PER_S
#define STOP_PATIENCE_NS (3 * NS_PER_S)
#define TASKS_PER_TURN 16
#define REVIEWS_PER_TURN 128
#define DEFAULT_REVIEW_MS 300000
#define LONGEST_REVIEW_MS INT32_MAX

DEFINE_COUNTER_TABLE(store_counter_table, "storage", STORE_COUNTERS);

const uint64_t *store_counters(const struct store *store)
{
	return (const uint64_t *)&store->counters;
}

const struct histogram *store_commit_durations(const struct store *store)
{
	return &store->commit_durations;
}

struct store_memory store_memory(const struct store *store)
{
	const struct page_pool *pools[] = {&store->pages.small, &store->pages.large};
	const struct buffer_pool *cache = &store->cache.buffers;
	struct store_memory memory = {
		.cache_bytes = (size_t)cache->count * cache->buffer_size,
		.cached_bytes = (size_t)(cache->count - cache->free_count) * cache->buffer_size,
	};

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		memory.tail_bytes +=
			(size_t)pools[i]->buffers.count * pools[i]->buffers.buffer_size;
		memory.unwritten_bytes += (size_t)pools[i]->busy * pools[i]->buffers.buffer_size;
	}
	return memory;
}

const struct folders *store_folders(const struct store *store)
{
	return store->folders;
}

struct disk_space store_space(const struct store *store, unsigned folder)
{
	return store->volumes[folder].space;
}

struct store_tuning store_tuning_for(size_t memory_bytes, unsigned shard_count)
{
	bool roomy = memory_bytes >= 32 * MIB;
	uint32_t round_bytes = roomy ? 512 * KIB : 128 * KIB;
	size_t left = memory_bytes - MIN(memory_bytes, (size_t)round_bytes * ROUNDS_OUT);
	uint32_t block_bytes = roomy ? 256 * KIB : 64 * KIB;

	return (struct store_tuning){
		.small_page_bytes = 8 * KIB,
		.small_page_count = MAX(left / 8 * 5 / (8 * KIB), 16),
		.large_page_bytes = 128 * KIB,
		.large_page_count = MAX(left / 16 * 3 / (128 * KIB), 2),
		.cache_block_bytes = block_bytes,
		.cache_block_count = MAX(left / 16 * 3 / block_bytes, 4),
		.bulk_bytes = 64 * KIB,
		.write_back_bytes = MIB,
		.round_bytes = round_bytes,
		.first_lap_bytes = MIB,
		.largest_lap_bytes = MAX(512 * MIB / shard_count, 128 * MIB),
		.preallocate_bytes = 32 * MIB,
		.unsaved_bytes = MAX(512 * MIB / shard_count, 128 * MIB),
		.producer_limit = MAX(memory_bytes / KIB, 65536),
		.aborted_limit = 16384,
		.cleaner_keys = memory_bytes / 128,
	};
}

void store_fail_logs(struct store *store, const struct volume *volume)
{
	struct list *lists[] = {&store->logs, &store->reviewing};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		list_for_each(link, lists[i]) {
			struct log *log = CONTAINER_OF(link, struct log, in_store);

			if (log->volume == volume)
				log_fail(log, -EIO);
		}
	}
}

static void tick(struct timer *timer)
{
	struct store *store = CONTAINER_OF(timer, struct store, tick);

	for (unsigned i = 0; i < store->volume_count; i++)
		volume_tick(&store->volumes[i]);
	timer_arm(store->options.timers, timer, store->clock->now_ns + TICK_NS);
}

static void begin_review(struct timer *timer)
{
	struct store *store = CONTAINER_OF(timer, struct store, review);
	int64_t interval_ms = store->options.retention_check_ms;

	interval_ms = interval_ms > 0 ? MIN(interval_ms, LONGEST_REVIEW_MS) : DEFAULT_REVIEW_MS;
	list_move_all(&store->reviewing, &store->logs);
	timer_arm(store->options.timers, timer, store->clock->now_ns + interval_ms * NS_PER_MS);
}

static unsigned review_logs(struct store *store)
{
	unsigned count = 0;

	for (struct link *link; count < REVIEWS_PER_TURN && (link = list_pop(&store->reviewing));
	     count++) {
		list_append(&store->logs, link);
		log_review(CONTAINER_OF(link, struct log, in_store));
	}
	return count;
}

static int create_pools(struct store *store, struct error *error)
{
	const struct store_tuning *tuning = &store->tuning;
	struct memory *memory = store->options.memory;
	struct buffer_pool *pools[] = {&store->pages.small.buffers, &store->pages.large.buffers,
				       &store->cache.buffers};
	int result = page_pool_init(&store->pages.small, memory, tuning->small_page_bytes,
				    tuning->small_page_count, error);

	if (result == 0)
		result = page_pool_init(&store->pages.large, memory, tuning->large_page_bytes,
					tuning->large_page_count, error);
	if (result == 0)
		result = block_cache_init(&store->cache, memory, tuning->cache_block_bytes,
					  tuning->cache_block_count, error);
	if (result < 0)
		return result;
	store->largest_append = MIN(page_pools_largest_append(&store->pages), GIB);
	store->cache.disk = store->disk;
	store->cache.bytes_read = &store->counters.disk_read_bytes;
	for (size_t i = 0; memory->resident && i < ARRAY_SIZE(pools); i++)
		store->disk->pin(store->disk, pools[i]->region,
				 (size_t)pools[i]->buffer_size * pools[i]->count);
	return 0;
}

/* A task has at most two files open, so the lanes take under half of the descriptors. */
static void share_descriptors(struct store *store)
{
	unsigned files = store->options.max_open_files;
	unsigned width = MIN(MAX(files / 16, 1), 32);

	lane_init(&store->urgent, &store->scheduler, width);
	lane_init(&store->chores, &store->scheduler, width);
	lane_init(&store->reads, &store->scheduler, width);
	lane_init(&store->upkeep, &store->scheduler, UINT_MAX);
	open_files_init(&store->open_files, store->disk, files - MIN(files, 7 * width));
}

static struct store *allocate_store(const struct store_options *options)
{
	struct store *store = must_allocate(1, sizeof(*store));
	struct list *lists[] = {&store->waiters,       &store->poked,	  &store->finished,
				&store->unsaved,       &store->reviewing, &store->logs,
				&store->producers.all, &store->moves};
	struct random seeder = {options->folders->seed +
				atomic_fetch_add(&options->folders->stores_made, 1)};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_init(lists[i]);
	store->options = *options;
	store->clock = options->clock;
	store->folders = options->folders;
	store->disk = options->disk;
	store->tuning = options->tuning
				? *options->tuning
				: store_tuning_for(options->memory_bytes, options->shard_count);
	store->random.state = random_next(&seeder);
	store->producers.limit = store->tuning.producer_limit;
	store->producers.evictions = &store->counters.producers_evicted;
	store->volumes = must_allocate(store->folders->log_count, sizeof(*store->volumes));
	store->tick.fire = tick;
	store->review.fire = begin_review;
	codecs_init(&store->codecs, options->heap);
	scheduler_init(&store->scheduler, store->disk);
	share_descriptors(store);
	cleaner_init(store);
	return store;
}

static void release(struct store *store)
{
	store->disk->unpin_all(store->disk);
	for (unsigned i = 0; i < store->volume_count; i++)
		volume_destroy(&store->volumes[i]);
	block_cache_destroy(&store->cache);
	page_pool_destroy(&store->pages.large);
	page_pool_destroy(&store->pages.small);
	codecs_trim(&store->codecs);
	scheduler_destroy(&store->scheduler);
	free(store->volumes);
	free(store);
}

int store_create(struct store **store, const struct store_options *options, struct error *error)
{
	struct store *made = allocate_store(options);
	int result = create_pools(made, error);

	for (unsigned i = 0; result == 0 && i < made->folders->log_count; i++)
		result = volume_init(&made->volumes[made->volume_count++], made, i, error);
	if (result < 0) {
		release(made);
		return result;
	}
	timer_arm(options->timers, &made->tick, made->clock->now_ns + TICK_NS);
	begin_review(&made->review);
	*store = made;
	return 0;
}

static unsigned deliver_results(struct store *store)
{
	unsigned count = 0;

	for (struct link *link; (link = list_pop(&store->finished)); count++) {
		struct log_op *op = CONTAINER_OF(link, struct log_op, link);

		op->done(op, (int)(intptr_t)op->state);
	}
	return count;
}

/* A log that is poked again meanwhile waits for the next turn. */
static unsigned attend_logs(struct store *store)
{
	unsigned count = 0;
	struct list due;

	list_init(&due);
	list_move_all(&due, &store->poked);
	for (struct link *link; (link = list_pop(&due)); count++)
		log_attend(CONTAINER_OF(link, struct log, poked));
	return count;
}

unsigned store_flush(struct store *store)
{
	unsigned work = store_relieve_pages(store);

	work += store_save_ledgers(store);
	work += review_logs(store);
	work += attend_logs(store);
	work += scheduler_run(&store->scheduler, TASKS_PER_TURN);
	work += deliver_results(store);
	for (unsigned i = 0; i < store->volume_count; i++) {
		work += journal_commit(&store->volumes[i].journal);
		if (unlikely(store->stopping))
			journal_tend(&store->volumes[i].journal);
	}
	return work + !list_empty(&store->poked) + !list_empty(&store->scheduler.open_lanes);
}

bool store_syncing(const struct store *store)
{
	for (unsigned i = 0; i < store->volume_count; i++)
		if (store->volumes[i].journal.completed < store->volumes[i].journal.begun)
			return true;
	return store->scheduler.tasks > 0;
}

struct sleeper {
	struct timer timer;
	struct task *task;
};

static void wake_sleeper(struct timer *timer)
{
	task_wake(CONTAINER_OF(timer, struct sleeper, timer)->task);
}

void store_sleep(struct store *store, struct task *task, uint64_t duration_ns)
{
	struct sleeper sleeper = {{.fire = wake_sleeper}, task};

	timer_arm(store->options.timers, &sleeper.timer, store->clock->now_ns + duration_ns);
	while (timer_armed(&sleeper.timer))
		task_wait(task);
}

void store_stop(struct store *store)
{
	store->stopping = true;
	store->stop_began_ns = store->clock->now_ns;
	cleaner_stop(store);
	timer_cancel(&store->review);
}

bool store_out_of_patience(const struct store *store)
{
	return store->stopping && store->clock->now_ns - store->stop_began_ns > STOP_PATIENCE_NS;
}

bool store_stopped(const struct store *store)
{
	for (unsigned i = 0; i < store->volume_count; i++)
		if (!store->volumes[i].journal.removed)
			return false;
	return store->scheduler.tasks == 0 && list_empty(&store->finished) &&
	       store->open_files.closing == 0 && store->cache.loading == 0;
}

/* A store that never had a turn has nothing out, and has left the folders as they were. */
static bool is_untouched(const struct store *store)
{
	return store->log_count == 0 && store->upkeep.running == 0 && !store->scheduler.spare;
}

void store_destroy(struct store *store)
{
	timer_cancel(&store->tick);
	timer_cancel(&store->review);
	if (store_stopped(store))
		atomic_fetch_add(&store->folders->stores_stopped, 1);
	else if (is_untouched(store))
		atomic_fetch_sub(&store->folders->stores_made, 1);
	else
		return; /* the kernel may still be using its memory, which the exit will free */
	release(store);
}
