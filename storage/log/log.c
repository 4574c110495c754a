/* A log's life, from log_open until its memory is freed, and its callbacks. */
#include <stdlib.h>

#include "storage/log/query.h"

static void flush_cached(struct timer *timer)
{
	log_flush_now(CONTAINER_OF(timer, struct log, flush));
}

static void apply_config(struct log *log)
{
	const struct log_config *config = &log->config;
	uint64_t roll_ms = config->segment_ms;

	if (config->cleanup_compact)
		roll_ms = MIN(roll_ms, (uint64_t)config->max_compaction_lag_ms);
	roll_ms = MIN(roll_ms, INT64_MAX);
	roll_ms -= random_below(&log->store->random,
				MIN((uint64_t)MAX(config->segment_jitter_ms, 0), roll_ms));
	log->roll_ms = (int64_t)roll_ms;
	log->roll_bytes = MIN((uint64_t)config->segment_bytes, SEGMENT_BYTES_LIMIT);
	log->caching = config->write_caching && config->flush_messages != 1;
	log->files.index_interval = index_interval(config->index_interval_bytes);
	cleaner_enroll(log);
}

struct log *log_open(struct store *store, const struct log_name *name,
		     const struct log_config *config, const struct log_handler *handler,
		     void *owner)
{
	struct partition_name folder;
	bool is_legal = partition_name_format(slice_of(name->topic), name->partition, &folder);
	size_t name_size = strlen(folder.text);
	struct log *log = must_allocate(1, sizeof(*log) + name_size + 1);

	memcpy(log->name, folder.text, name_size + 1);
	log->name_size = name_size;
	log->store = store;
	log->topic_id = name->topic_id;
	log->is_new = name->is_new;
	log->config = *config;
	log->handler = handler;
	log->owner = owner;
	log->pins[0].log = log->pins[1].log = log;
	log->flush.fire = flush_cached;
	list_init(&log->saves);
	list_init(&log->cuts);
	list_init(&log->queries_waiting);
	list_append(&store->logs, &log->in_store);
	store->log_count++;
	log->opening = true;
	atomic_fetch_add(&store->folders->logs_opening, 1);
	log_want(log, JOB_OPEN);
	if (!is_legal || uuid_is_zero(name->topic_id))
		log_fail(log, -EINVAL);
	return log;
}

void log_configure(struct log *log, const struct log_config *config)
{
	log->config = *config;
	apply_config(log);
	log_flush_now(log);
	log_review(log);
}

void log_adopt_ledger(struct log *log, const uint8_t *partial)
{
	const struct segment_summary *active = &log->files.ledger->active.summary;
	struct mark end = {active->end_offset, active->size};

	log_set_stored(log, log->tail.end);
	tail_reset(&log->tail, end.position, partial);
	log_end_draining(log);
	log->journaled = log->durable = log->bulk_end = log->held = log->due = end;
	log->bulk_to = 0;
	log->stored = log->allocated = end.position;
	log->offsets.end = log->offsets.safe = end.offset;
	apply_config(log);
}

void log_finish_op(struct log *log, struct log_op *op, int result)
{
	link_remove(&op->link);
	op->state = (void *)(intptr_t)result;
	list_append(&log->store->finished, &op->link);
}

static void cancel_waits(struct log *log, int result)
{
	link_remove(&log->waiting);
	timer_cancel(&log->flush);
	log_finish_cuts(log, result);
	log_abandon_saves(log, result);
	task_wake_all(&log->queries_waiting);
	log_poke(log);
}

void log_fail(struct log *log, int error)
{
	if (log->error)
		return;
	log->error = error;
	log->events |= EVENT_FAILED;
	log->store->counters.logs_failed++;
	link_remove(&log->dirty);
	cancel_waits(log, -EIO);
}

void log_close(struct log *log)
{
	log->given_up = true;
	cancel_waits(log, -ECANCELED);
	log_want(log, JOB_CLOSE);
}

void log_delete(struct log *log)
{
	log->store->deletions++;
	log->given_up = true;
	link_remove(&log->dirty);
	cancel_waits(log, -ECANCELED);
	log_want(log, JOB_DELETE);
}

static void run_callbacks(struct log *log)
{
	unsigned events = log->events;

	log->events = 0;
	if (unlikely(events & EVENT_OPENED) && !log->given_up && !log->error)
		log->handler->opened(log->owner);
	if (events & EVENT_ADVANCED && !log->given_up)
		log->handler->advanced(log->owner);
	if (unlikely(events & EVENT_FAILED) && !log->given_up)
		log->handler->failed(log->owner, log->error);
	if (unlikely(log->refused) && !log->given_up && !log->error &&
	    !(log->wants & GATING_JOBS) && !link_listed(&log->waiting)) {
		log->refused = false;
		log->handler->writable(log->owner);
	}
}

/* Gives back what an ended log shares with others. Its job may have been using all of it. */
static void let_go(struct log *log)
{
	log_end_replacement(log, -EIO);
	log_abandon_saves(log, -EIO);
	if (!log->volume)
		return;
	link_remove(&log->dirty);
	journal_unpin(&log->volume->journal, &log->pins[0]);
	journal_unpin(&log->volume->journal, &log->pins[1]);
	log_set_stored(log, log->tail.end);
	tail_reset(&log->tail, 0, NULL);
	log_end_draining(log);
}

static void destroy(struct log *log)
{
	let_go(log);
	log_abandon_move(log);
	log_drop_segments(log, 0, log->files.count);
	files_close(&log->files);
	if (log->claimed)
		catalog_release(&log->store->folders->catalog, log->name);
	timer_cancel(&log->retry);
	link_remove(&log->poked);
	link_remove(&log->in_store);
	link_remove(&log->cleaning.link);
	log->store->log_count--;
	free(log);
}

static bool is_finished(const struct log *log)
{
	unsigned unfinished = log->error ? WANT(JOB_DELETE) : GATING_JOBS;

	return log->given_up && !(log->wants & unfinished) && !task_busy(&log->job) &&
	       !log->holds && (!log->volume || log->last_round <= log->volume->journal.completed);
}

/* A close of a log that has not changed needs no job, which makes stopping with many quick. */
static bool closes_as_it_is(const struct log *log)
{
	if (task_busy(&log->job) || log->holds)
		return false;
	if (log->wants == (WANT(JOB_OPEN) | WANT(JOB_CLOSE)))
		return !log->claimed;
	return log->wants == WANT(JOB_CLOSE) && log_is_saved(log);
}

static void attend_unusual(struct log *log)
{
	if (log->opening && (log->error || log->given_up || !(log->wants & WANT(JOB_OPEN)))) {
		log->opening = false;
		atomic_fetch_sub(&log->store->folders->logs_opening, 1);
	}
	if (!log->holds)
		task_wake(&log->job);
	if (log->error && !task_begun(&log->job))
		let_go(log);
	if (log->error)
		return;
	if (closes_as_it_is(log))
		log->wants = 0;
	if (log->wants & GATING_JOBS)
		log->due = log_end_mark(log);
	else if (log->wants & WANT(JOB_SAVE) && !log->capture.data && !log->given_up)
		log_capture(log);
}

void log_attend(struct log *log)
{
	run_callbacks(log);
	if (unlikely(log->wants || log->error || log->opening || log->given_up)) {
		attend_unusual(log);
		if (is_finished(log)) {
			destroy(log);
			return;
		}
	}
	if (likely(!log->error && !(log->wants & (WANT(JOB_OPEN) | WANT(JOB_DELETE)))))
		log_request_entry(log);
	log_start_job(log);
}
