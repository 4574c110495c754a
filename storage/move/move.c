#include "storage/move/move.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/logger.h"

#define STEP_BYTES (8 * MIB)
#define STEPS_PER_S 10
#define LAST_BYTES (256 * KIB) /* that appends wait for, beside those still in memory */
#define SHORTAGE_RETRY_NS (100 * NS_PER_MS)
#define POLL_NS (10 * NS_PER_MS)

static int interruption(const struct move *move)
{
	if (move->log->move != move || move->log->given_up || move->log->error)
		return -ECANCELED;
	return move->to->failed ? -EIO : 0;
}

static int rest(struct task *task, const struct move *move)
{
	store_sleep(move->log->store, task, POLL_NS);
	return interruption(move);
}

static struct path move_name(const struct move *move, const char *suffix)
{
	struct path name;

	snprintf(name.text, sizeof(name.text), "%s%s", move->log->name, suffix);
	return name;
}

struct path move_path(const struct move *move, const char *suffix)
{
	return path_join(move->to->folder->path, move_name(move, suffix).text);
}

int move_insist(struct task *task, struct move *move,
		int (*step)(struct task *task, struct move *move))
{
	struct store *store = move->log->store;
	int result;

	while (io_shortage(result = step(task, move)) && !store_out_of_patience(store))
		store_sleep(store, task, SHORTAGE_RETRY_NS);
	return result;
}

static int discard_copy(struct task *task, struct move *move)
{
	int result = volume_delete(task, move->to, move_name(move, MOVED_SUFFIX).text);

	return result < 0 ? result
			  : volume_delete(task, move->to, move_name(move, MOVING_SUFFIX).text);
}

static int begin_copy(struct task *task, struct move *move)
{
	int result = discard_copy(task, move);

	while (result == 0 && move->log->store->cleaner.log == move->log)
		result = rest(task, move);
	move->path = move_path(move, MOVING_SUFFIX);
	return result < 0 ? result : io_make_folder(task, move->path.text);
}

/* The shards share one allowance, kept as the time until which it is spent. */
static int await_turn(struct task *task, const struct move *move)
{
	struct store *store = move->log->store;
	int result = interruption(move);

	while (result == 0 && atomic_load(&store->folders->move_rate) > 0 &&
	       store->clock->now_ns < atomic_load(&store->folders->moves_resume_ns))
		result = rest(task, move);
	return result;
}

static void charge(const struct store *store, uint64_t bytes, int64_t rate)
{
	_Atomic uint64_t *resume_ns = &store->folders->moves_resume_ns;
	uint64_t before_ns = atomic_load(resume_ns), cost_ns = bytes * NS_PER_S / (uint64_t)rate;

	while (!atomic_compare_exchange_weak(resume_ns, &before_ns,
					     MAX(before_ns, store->clock->now_ns) + cost_ns))
		continue;
}

/* The copy must not take the room that the folder's own logs need. */
static int await_room(struct task *task, const struct move *move)
{
	int result = 0;

	while (result == 0 && move->to->allowance <= 0) {
		if (move->to->measured)
			return -ENOSPC;
		volume_measure(move->to);
		result = rest(task, move);
	}
	return result;
}

/* Returns the bytes copied. */
static int copy_step(struct task *task, struct move *move)
{
	struct store *store = move->log->store;
	int result = await_turn(task, move);

	if (result == 0)
		result = await_room(task, move);
	if (result < 0)
		return result;

	int64_t rate = atomic_load(&store->folders->move_rate);
	uint64_t limit = rate > 0 ? MIN((uint64_t)rate / STEPS_PER_S, STEP_BYTES) : STEP_BYTES;

	result = move_copy_some(task, move, ALIGN_DOWN(limit, BLOCK_BYTES) + BLOCK_BYTES);
	if (result <= 0)
		return result;
	if (rate > 0)
		charge(store, (uint64_t)result, rate);
	volume_spend(move->to, (size_t)result);
	move->to->unwritten -= result;
	store->counters.moved_bytes += (uint64_t)result;
	return result;
}

static bool is_nearly_level(struct move *move)
{
	const struct tail *tail = &move->log->tail;

	return move_review(move) <= LAST_BYTES + (tail->end - tail->written);
}

static int switch_over(struct task *task, struct move *move)
{
	struct log *log = move->log;
	int result = interruption(move);

	if (result < 0)
		return result;
	log_want(log, JOB_MOVE);
	while (log->wants & WANT(JOB_MOVE) && (move->switching || !interruption(move)))
		store_sleep(log->store, task, POLL_NS);
	if (!(log->wants & WANT(JOB_MOVE)))
		return move->result;
	log->wants &= ~WANT(JOB_MOVE);
	return interruption(move);
}

static int carry_out(struct task *task, struct move *move)
{
	int result = begin_copy(task, move);

	while (result >= 0 && !is_nearly_level(move) && (result = copy_step(task, move)))
		continue;
	return result < 0 ? result : switch_over(task, move);
}

static void run_one(struct task *task, struct move *move)
{
	struct log *log = move->log;

	log_hold(log);

	int result = carry_out(task, move);

	if (result == 0)
		logger_info("%s has moved to %s", log->name, move->to->folder->path);
	else if (result != -ECANCELED)
		logger_error("cannot move %s to %s: %s", log->name, move->to->folder->path,
			     strerror(-result));
	if (result < 0 && !move->keep_copy && !move->to->failed &&
	    (result = move_insist(task, move, discard_copy)) < 0)
		volume_fail(move->to, "remove the copy of a log", result);
	if (log->move == move)
		log->move = NULL;
	log_release(log);
	free(move->copies);
	free(move);
}

static void run_all(struct task *task)
{
	struct store *store = CONTAINER_OF(task, struct store, mover);

	for (struct link *link; (link = list_pop(&store->moves));)
		run_one(task, CONTAINER_OF(link, struct move, link));
}

/* One that has begun notices that it is no longer the log's, and clears up after itself. */
void log_abandon_move(struct log *log)
{
	if (log->move && link_listed(&log->move->link)) {
		link_remove(&log->move->link);
		free(log->move);
	}
	log->move = NULL;
}

int log_move(struct log *log, unsigned folder)
{
	struct store *store = log->store;
	struct volume *to = &store->volumes[folder];

	if (log->error || folder_failed(to->folder))
		return -EIO;
	if (log->name_size + strlen(MOVING_SUFFIX) > NAME_MAX)
		return -ENAMETOOLONG;
	if (log->move && log->move->to == to)
		return 0;
	if (log->wants & WANT(JOB_MOVE))
		return -EAGAIN;
	log_abandon_move(log);
	if (to == log->volume)
		return 0;
	log->move = must_allocate(1, sizeof(*log->move));
	*log->move = (struct move){.log = log, .to = to};
	list_append(&store->moves, &log->move->link);
	store->mover.run = run_all;
	if (!task_busy(&store->mover))
		task_start(&store->mover, &store->upkeep);
	return 0;
}

bool log_move_progress(const struct log *log, struct log_move_progress *progress)
{
	const struct move *move = log->move;

	if (!move || move->to == log->volume)
		return false;
	*progress = (struct log_move_progress){.folder = move->to->index,
					       .end_offset = log->offsets.start};
	for (uint32_t i = 0; i < move->copy_count; i++) {
		progress->bytes += move->copies[i].size;
		if (i == 0 || move->copies[i - 1].whole)
			progress->end_offset = MAX(move->copies[i].base_offset, log->offsets.start);
	}
	return true;
}
