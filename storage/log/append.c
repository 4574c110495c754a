/* Appending: one copy into the tail, and a note for the next commit round. */
#include "base/prefetch.h"
#include "protocol/errors.h"
#include "storage/log/state.h"

/* With write_caching, the longest that a record stays only in memory, whatever flush.ms allows. */
#define LONGEST_FLUSH_MS 1000
#define CACHED_BULK_WRITES 4
#define NEXT_APPEND_BYTES (3 * CACHE_LINE)

static int put_off(struct log *log)
{
	log->refused = true;
	log->admitted = false;
	return -EAGAIN;
}

static bool must_roll(const struct log *log, const uint8_t *batch, int64_t end_offset)
{
	const struct segment_summary *active = &log->files.ledger->active.summary;
	int64_t age_ms = active->first_timestamp >= 0
				 ? MAX(batch_max_timestamp(batch), 0) - active->first_timestamp
				 : log->store->clock->wall_ms - active->began_ms;

	/* Kafka's tools take a segment's offsets to fit in 31 bits. */
	return (active->size + batch_size(batch) > log->roll_bytes || age_ms > log->roll_ms ||
		end_offset - active->base_offset > INT32_MAX ||
		active->aborted_count >= log->store->tuning.aborted_limit) &&
	       active->size > 0;
}

static int take_pages(struct log *log, size_t size, int64_t end_offset)
{
	struct store *store = log->store;
	struct mark end = {end_offset, log->tail.end + size};

	if (size > store->largest_append)
		return KAFKA_MESSAGE_TOO_LARGE;
	/* Those that wait go first, or small batches could keep a large one out for ever. */
	if ((list_empty(&store->waiters) || log->admitted) &&
	    tail_extend(&log->tail, &store->pages, log_end_mark(log), end)) {
		log->admitted = false;
		return 0;
	}
	store->counters.memory_waits++;
	log->wanted_bytes = size;
	list_append(&store->waiters, &log->waiting);
	return put_off(log);
}

static int make_room(struct log *log, struct slice batch, int64_t end_offset)
{
	if (unlikely((int64_t)batch.size > log->volume->allowance))
		return volume_refuse(log->volume, log) == -EAGAIN ? put_off(log) : -ENOSPC;
	if (unlikely(must_roll(log, batch.data, end_offset))) {
		log_want(log, JOB_ROLL);
		return put_off(log);
	}
	return likely(batch.size <= log->tail.room) ? 0 : take_pages(log, batch.size, end_offset);
}

static void copy_in(struct tail *tail, const struct ledger_step *step)
{
	uint8_t prefix[BATCH_AT_MAGIC];
	size_t size = step->batch.size;
	bool fits = size <= tail->room;
	uint8_t *to = likely(fits) ? tail->next : prefix;

	memcpy(to, step->batch.data, likely(fits) ? size : sizeof(prefix));
	batch_set_base_offset(to, step->base_offset);
	batch_set_leader_epoch(to, step->leader_epoch);
	if (likely(fits)) {
		tail->next += size;
		tail->room -= size;
		tail->end += size;
	} else {
		tail_write(tail, prefix, sizeof(prefix));
		tail_write(tail, step->batch.data + sizeof(prefix), size - sizeof(prefix));
	}
	/* Pages are cold, and among many logs the processor cannot guess the next copy. */
	prefetch_to_write(tail->next + CACHE_LINE, MIN(tail->room, NEXT_APPEND_BYTES));
}

/* On a beat that logs with the same interval share, so that one round serves them all. */
static uint64_t next_flush_ns(const struct log *log)
{
	uint64_t now_ns = log->store->clock->now_ns;
	uint64_t interval_ns = MIN((uint64_t)log->config.flush_ms, LONGEST_FLUSH_MS) * NS_PER_MS;

	return interval_ns ? now_ns - now_ns % interval_ns + interval_ns : now_ns;
}

static void note_cached(struct log *log)
{
	const struct log_config *config = &log->config;
	struct store *store = log->store;

	log->offsets.safe = log->offsets.end;
	log->events |= EVENT_ADVANCED;
	log_poke(log);
	if (log->tail.end - log->due.position >= CACHED_BULK_WRITES * store->tuning.bulk_bytes ||
	    (uint64_t)(log->offsets.end - log->due.offset) >= (uint64_t)config->flush_messages)
		log_flush_now(log);
	else if (!timer_armed(&log->flush))
		timer_arm(store->options.timers, &log->flush, next_flush_ns(log));
}

static void note_appended(struct log *log, size_t size)
{
	struct store *store = log->store;
	struct journal *journal = &log->volume->journal;

	if (unlikely(log->unsaved_bytes == 0)) {
		list_append(&store->unsaved, &log->unsaved);
		store->unsaved_logs++;
	}
	log->unsaved_bytes += size;
	log->changed = true;
	store->unsaved_bytes += size;
	store->counters.appends++;
	store->counters.appended_bytes += size;
	volume_spend(log->volume, size);
	journal->waiting_bytes += size;
	if (log->caching)
		note_cached(log);
	else if (!link_listed(&log->dirty))
		list_append(&journal->dirty, &log->dirty);
}

static int append(struct log *log, const struct ledger_step *step)
{
	int64_t end_offset = step->base_offset + batch_last_offset_delta(step->batch.data) + 1;
	int result = make_room(log, step->batch, end_offset);

	if (unlikely(result))
		return result;
	copy_in(&log->tail, step);
	ledger_apply(log->files.ledger, step, log->files.index_interval,
		     log->store->clock->wall_ms);
	log->offsets.end = end_offset;
	note_appended(log, step->batch.size);
	return 0;
}

static int check_state(struct log *log)
{
	if (likely(!log->error && !(log->wants & GATING_JOBS) &&
		   !(log->refused && link_listed(&log->waiting))))
		return 0;
	return log->error ? -EIO : put_off(log);
}

static int report_duplicate(struct log *log, const struct producer_batch *original,
			    struct log_appended *appended)
{
	log->store->counters.duplicates++;
	*appended = (struct log_appended){
		.base_offset = original->base_offset,
		.end_offset = original->base_offset + original->last_offset_delta + 1,
		.max_timestamp = original->max_timestamp,
		.duplicate = true,
	};
	return 0;
}

int log_append(struct log *log, struct slice batch, int32_t leader_epoch,
	       struct log_appended *appended)
{
	const struct producer_batch *original = NULL;
	int result = check_state(log);

	if (unlikely(result))
		return result;
	if (unlikely(batch.size > log->roll_bytes))
		return KAFKA_RECORD_LIST_TOO_LARGE;

	struct ledger *ledger = log->files.ledger;
	struct ledger_step step = {batch, log->offsets.end, leader_epoch,
				   ledger_producer_of(ledger, batch.data)};
	if (batch_producer_id(batch.data) >= 0)
		result = producers_check(&ledger->producers, step.producer, batch, &original);
	if (unlikely(original))
		return report_duplicate(log, original, appended);
	if (likely(result == 0))
		result = append(log, &step);
	*appended = (struct log_appended){step.base_offset, log->offsets.end,
					  batch_max_timestamp(batch.data), false};
	return result;
}

int log_append_replica(struct log *log, struct slice batch)
{
	int result = check_state(log);

	if (unlikely(result))
		return result;
	if (batch.size < BATCH_HEADER_SIZE || batch_size(batch.data) != batch.size ||
	    !header_is_plausible(batch.data, batch.size, 0))
		return KAFKA_CORRUPT_MESSAGE;
	if (batch_base_offset(batch.data) < log->offsets.end)
		return -ERANGE;

	struct ledger_step step = ledger_step_of(log->files.ledger, batch);
	return append(log, &step);
}
