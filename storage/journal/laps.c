/*
 * A journal's two files. They start small, so that a start is quick, and each grows while it is the
 * spare, as far as the load asks. Rounds only overwrite written blocks, which is the cheapest sync.
 */
#include <stdlib.h>

#include "storage/log/state.h"

#define ZEROES_BYTES MIB
#define QUICK_LAP_NS NS_PER_S
#define QUIET_LAP_NS NS_PER_S
#define OLD_LAP_NS (60 * NS_PER_S)
/* A pin that outlasts its lap costs a write and a sync, to be spread over at least this. */
#define BYTES_PER_PIN (512 * KIB)

void journal_pin(struct journal *journal, struct pin *pin)
{
	pin->round = journal->begun + 1;
	list_append(&journal->laps[journal->active].pins, &pin->link);
}

void journal_unpin(struct journal *journal, struct pin *pin)
{
	link_remove(&pin->link);
	if (journal->retiring >= 0 && list_empty(&journal->laps[journal->retiring].pins))
		task_wake(&journal->keeper);
}

/* A log that has rolled or closed has dropped its pin, and a longer lap would save it nothing. */
static bool is_crowded(const struct lap *lap)
{
	uint64_t wanted_bytes = 0;

	list_for_each(link, &lap->pins)
		wanted_bytes += BYTES_PER_PIN;
	return wanted_bytes > lap->size;
}

bool journal_next_lap(struct journal *journal, bool full)
{
	struct store *store = journal->volume->store;
	struct lap *old = &journal->laps[journal->active];
	struct lap *next = &journal->laps[!journal->active];

	if (next->state != LAP_READY)
		return false;
	if (old->state == LAP_ACTIVE) {
		old->state = LAP_OVER;
		old->too_short = full && (store->clock->now_ns - old->began_ns < QUICK_LAP_NS ||
					  is_crowded(old));
		store->counters.journal_laps++;
	}
	next->state = LAP_ACTIVE;
	next->began_ns = store->clock->now_ns;
	journal->active = !journal->active;
	journal->position = FIRST_ROUND_POSITION;
	journal->stalled = false;
	journal_tend(journal);
	return true;
}

void journal_tick(struct journal *journal)
{
	const struct lap *lap = &journal->laps[journal->active];
	uint64_t now_ns = journal->volume->store->clock->now_ns;

	if (!list_empty(&lap->pins) && (now_ns - journal->last_round_ns >= QUIET_LAP_NS ||
					now_ns - lap->began_ns >= OLD_LAP_NS))
		journal_next_lap(journal, false);
	journal_tend(journal);
}

static struct path lap_path(const struct journal *journal, unsigned slot)
{
	return journal_path(journal->volume->folder->path, journal->volume->store->options.shard,
			    slot);
}

static int sync_names(struct task *task, const struct journal *journal)
{
	struct path folder = path_join(journal->volume->folder->path, JOURNAL_FOLDER);

	return io_sync_folder(task, folder.text);
}

/* Grows to `least`, and on towards `most` while no commit is waiting. */
static int grow(struct task *task, struct journal *journal, struct lap *lap, uint32_t least,
		uint32_t most)
{
	uint8_t *zeroes = io_allocate_blocks(MIN(ZEROES_BYTES, most));
	uint32_t size = lap->size;
	int result = 0;

	while (result == 0 && size < most && (size < least || !journal->stalled) &&
	       !journal->volume->store->stopping) {
		struct slice piece = {zeroes, MIN(ZEROES_BYTES, most - size)};

		result = io_write(task, lap->file, size, piece, 0);
		size += result == 0 ? piece.size : 0;
	}
	free(zeroes);
	if (result < 0 && !io_shortage(result))
		return result;
	result = io_sync(task, lap->file);
	lap->size = size;
	return result;
}

static int grow_if_short(struct task *task, struct journal *journal, struct lap *lap)
{
	const struct volume *volume = journal->volume;
	uint64_t share = volume->space.total_bytes / 64 / volume->store->options.shard_count;
	uint64_t size = MAX(journal->laps[0].size, journal->laps[1].size);
	uint64_t most = MIN(MIN(4 * size, volume->store->tuning.largest_lap_bytes), share);

	most = ALIGN_DOWN(most, BLOCK_BYTES);
	if (!lap->too_short || most <= lap->size || (int64_t)(2 * most) > volume->allowance)
		return 0;
	return grow(task, journal, lap, MIN(2 * lap->size, most), most);
}

static int create(struct task *task, struct journal *journal, unsigned slot)
{
	struct lap *lap = &journal->laps[slot];
	struct path path = lap_path(journal, slot);
	uint32_t size = journal->volume->store->tuning.first_lap_bytes;
	int result = lap->file >= 0 ? lap->file
				    : io_open_direct(task, path.text,
						     DISK_WRITABLE | DISK_CREATE | DISK_EMPTY,
						     &lap->buffered);

	if (result < 0)
		return result;
	lap->file = result;

	uint8_t *zeroes = io_allocate_blocks(size);
	result = io_write(task, lap->file, 0, (struct slice){zeroes, size}, DISK_DURABLE);
	free(zeroes);
	if (result == 0)
		result = sync_names(task, journal);
	if (result == 0)
		lap->size = size;
	return result;
}

static int wait_for_pins(struct task *task, struct journal *journal, unsigned slot)
{
	struct lap *lap = &journal->laps[slot];

	while (journal->completed < lap->last_round)
		task_wait(task);
	journal->retiring = (int)slot;
	list_for_each(link, &lap->pins)
		log_poke(CONTAINER_OF(link, struct pin, link)->log);
	while (!list_empty(&lap->pins))
		task_wait(task);
	journal->retiring = -1;
	/* A failure drops the pins too, and then the lap must stay for the next start. */
	return journal->volume->failed ? -EIO : 0;
}

/* A new salt voids every round in the file. */
static int write_headers(struct task *task, struct journal *journal, struct lap *lap)
{
	uint8_t *block = io_allocate_blocks(BLOCK_BYTES);
	int result = 0;

	lap->header.number++;
	lap->header.salt = random_next(&journal->volume->store->random);
	lap_header_encode(block, lap->header);
	for (size_t i = 0; result == 0 && i < LAP_HEADER_COPIES; i++)
		result = io_write(task, lap->file, i * BLOCK_BYTES,
				  (struct slice){block, BLOCK_BYTES}, DISK_DURABLE);
	free(block);
	return result;
}

static int make_ready(struct task *task, struct journal *journal, unsigned slot)
{
	struct lap *lap = &journal->laps[slot];
	int result = lap->size ? wait_for_pins(task, journal, slot) : create(task, journal, slot);

	if (result == 0)
		result = write_headers(task, journal, lap);
	if (result == 0)
		result = grow_if_short(task, journal, lap);
	if (result == 0)
		lap->state = LAP_READY;
	return result;
}

/* Every log has closed and raised its generation, unless the disk has failed. */
static void remove_files(struct task *task, struct journal *journal)
{
	int result = journal->volume->failed ? -EIO : 0;

	while (journal->completed < journal->begun)
		task_wait(task);
	for (unsigned slot = 0; slot < 2; slot++) {
		struct path path = lap_path(journal, slot);

		if (journal->laps[slot].file >= 0)
			io_close(task, journal->laps[slot].file);
		if (result == 0)
			result = io_remove(task, path.text);
	}
	if (result < 0)
		volume_fail(journal->volume, "remove its journal", result);
	journal->removed = true;
}

static bool is_ending(const struct journal *journal)
{
	return journal->volume->store->stopping && journal->volume->store->log_count == 0;
}

static bool needs_spare(const struct journal *journal)
{
	return !journal->volume->failed && journal->laps[!journal->active].state == LAP_OVER;
}

static void keep(struct task *task)
{
	struct journal *journal = CONTAINER_OF(task, struct journal, keeper);
	int result = 0;

	while (result == 0 && needs_spare(journal) && !is_ending(journal))
		result = make_ready(task, journal, !journal->active);
	/* After a shortage, the next tick tries again. */
	if (result < 0)
		volume_note_error(journal->volume, "prepare its journal", result);
	if (is_ending(journal))
		remove_files(task, journal);
}

void journal_tend(struct journal *journal)
{
	if (task_busy(&journal->keeper) || journal->removed ||
	    !(is_ending(journal) || needs_spare(journal)))
		return;
	journal->keeper.run = keep;
	task_start(&journal->keeper, &journal->volume->store->upkeep);
}
