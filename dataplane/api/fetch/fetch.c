/* A fetch's waiting and reading. Every step runs from its chore, so none is ever nested. */
#include "dataplane/api/fetch/fetch.h"

#include <errno.h>

#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/pressure.h"
#include "dataplane/partition/read.h"

#define SMALLEST_REPLY_BYTES (64 * KIB)
#define BACKOFF_NS (10 * NS_PER_MS)
/* Reads for the last of a reply's room that bring nothing. Each may have cost a block from disk. */
#define EMPTY_READS_MAX 4

struct fetch_read {
	struct partition_read read;
	struct fetch_entry *entry;
	bool clipped; /* by the room left in the reply */
};

static void wake(struct fetch *fetch)
{
	shard_defer(fetch->request->service->shard, &fetch->chore);
}

static bool has_enough(const struct fetch *fetch)
{
	uint64_t ready_bytes = 0;

	list_for_each(link, &fetch->session->active) {
		const struct fetch_cursor *cursor = CONTAINER_OF(link, struct fetch_cursor, active);

		if (fetch_cursor_is_stuck(cursor))
			return true;
		/* The first batch of a reply goes whatever the limit. */
		ready_bytes +=
			MIN(cursor->ready_bytes, (uint64_t)MAX(cursor->position.max_bytes, 1));
	}
	return ready_bytes >= fetch->min_bytes || fetch->session->cursors.count == 0;
}

static void read_finished(struct visit *visit)
{
	struct fetch_read *read = CONTAINER_OF(visit, struct fetch_read, read.visit);
	struct fetch_entry *entry = read->entry;
	struct fetch *fetch = entry->fetch;

	entry->error = visit->error;
	entry->view = read->read.view;
	entry->splice.extract = read->read.extraction.extract;
	if (read->read.extraction.extract)
		fetch->taken_bytes += read->read.extraction.extract->size;
	else if (!visit->error && read->clipped)
		fetch->empty_reads++;
	fetch->promised_bytes -= read->read.extraction.read.max_bytes;
	fetch->starved |= read->read.extraction.starved;
	fetch->reads_out--;
	wake(fetch);
}

/* False if its share of the reply depends on reads that are still out. */
static bool start_read(struct fetch *fetch, struct fetch_entry *entry)
{
	const struct fetch_position *position = &entry->cursor->position;
	size_t claimed = fetch->taken_bytes + fetch->promised_bytes;
	size_t room = fetch->max_bytes - MIN(claimed, fetch->max_bytes);
	bool first = claimed == 0 && fetch->reads_out == 0;

	if (fetch->reads_out > 0 && room < (size_t)position->max_bytes)
		return false;
	if (!first && (room < BATCH_HEADER_SIZE || fetch->empty_reads >= EMPTY_READS_MAX))
		return true;

	struct fetch_read *read = request_allocate(fetch->request, struct fetch_read, 1);
	if (!read)
		return true;
	read->entry = entry;
	read->clipped = !first && room < (size_t)position->max_bytes;
	read->read = (struct partition_read){
		.visit = {.key = entry->key,
			  .leader_epoch = position->leader_epoch,
			  .finished = read_finished},
		.extraction.read.offset = position->offset,
		.extraction.read.max_bytes = MIN(room, (size_t)position->max_bytes),
		.extraction.read.at_least_one = first,
		.read_committed = fetch->session->read_committed,
		.from_any_replica = fetch->session->from_any_replica,
	};
	fetch->promised_bytes += read->read.extraction.read.max_bytes;
	fetch->reads_out++;
	partition_read_start(&read->read, fetch->request->service->partitions);
	return true;
}

static void read_on(struct fetch *fetch)
{
	for (; fetch->next_entry < fetch->entry_count; fetch->next_entry++) {
		struct fetch_entry *entry = &fetch->entries[fetch->next_entry];

		if (entry->readable && !start_read(fetch, entry))
			return;
	}
	if (fetch->reads_out > 0)
		return;
	if (fetch->starved)
		pressure_note_shortage(fetch->request->service);

	/* An empty reply would only bring the same request straight back. */
	if (fetch->starved && fetch->taken_bytes == 0 && !fetch->due && !fetch->backed_off) {
		fetch->backed_off = true;
		shard_arm(fetch->request->service->shard, &fetch->backoff, BACKOFF_NS);
	}
	if (!timer_armed(&fetch->backoff))
		fetch_report(fetch);
}

/* Replies shrink as their memory runs out, so that a few slow readers cannot take all of it. */
static size_t reply_limit(const struct service *service)
{
	size_t budget = service->shard->budget.reply_bytes;
	size_t room = budget - MIN(service->reply_bytes, budget);

	return MIN(MAX(room / 4, SMALLEST_REPLY_BYTES), (size_t)service->settings->fetch_max_bytes);
}

static void begin_reading(struct fetch *fetch)
{
	struct request *request = fetch->request;
	struct list *active = &fetch->session->active;

	list_for_each(link, active)
		fetch->entry_count++;
	fetch->entries = request_allocate(request, struct fetch_entry, fetch->entry_count);
	if (!fetch->entries) {
		fetch_leave(fetch);
		request_out_of_memory(request);
		return;
	}
	struct fetch_entry *entry = fetch->entries;
	list_for_each(link, active) {
		struct fetch_cursor *cursor = CONTAINER_OF(link, struct fetch_cursor, active);

		*entry++ = (struct fetch_entry){
			.fetch = fetch,
			.cursor = cursor,
			.key = cursor->watch.visit.key,
			.error = cursor->error,
			.view = cursor->view,
			.readable = cursor->ready_bytes > 0 && request->connection->stream &&
				    !fetch->withheld,
		};
	}
	fetch->max_bytes = MIN(fetch->max_bytes, reply_limit(request->service));
	read_on(fetch);
}

static void take_step(struct fetch *fetch)
{
	if (fetch->entries)
		read_on(fetch);
	else if (fetch->session->awaited > 0)
		return;
	else if (fetch_session_review(fetch->session))
		wake(fetch);
	else if (fetch->due || has_enough(fetch))
		begin_reading(fetch);
	else
		list_for_each(link, &fetch->session->active)
			fetch_cursor_watch(CONTAINER_OF(link, struct fetch_cursor, active));
}

static void advance(struct chore *chore)
{
	struct fetch *fetch = CONTAINER_OF(chore, struct fetch, chore);
	struct connection *connection = fetch->request->connection;

	if (unlikely(connection->throttle.metered))
		throttle_resume_clock(connection);
	take_step(fetch);
	if (unlikely(connection->throttle.metered))
		throttle_pause_clock(connection);
}

static void stop_waiting(struct fetch *fetch)
{
	fetch->due = true;
	wake(fetch);
}

static void deadline_passed(struct timer *timer)
{
	stop_waiting(CONTAINER_OF(timer, struct fetch, deadline));
}

static void hurry(struct request *request)
{
	stop_waiting(request->work);
}

static void backoff_passed(struct timer *timer)
{
	wake(CONTAINER_OF(timer, struct fetch, backoff));
}

static void start(struct fetch *fetch, int32_t max_wait_ms)
{
	struct request *request = fetch->request;
	struct service *service = request->service;

	/* The session has its own copy of all that the request said. */
	frame_release(&request->frame);
	if (heap_room(&service->sessions) < service->sessions.limit / 4)
		pressure_end_long_polls(service);

	if (unlikely(request->connection->throttle.metered)) {
		size_t limit = throttle_fetch_limit(request);

		fetch->max_bytes = MIN(fetch->max_bytes, limit);
		fetch->withheld = limit == 0;
	}
	fetch->due = max_wait_ms <= 0 || fetch->withheld;
	if (!fetch->due) {
		request->work = fetch;
		request_may_wait(request, hurry);
		shard_arm(service->shard, &fetch->deadline, (uint64_t)max_wait_ms * NS_PER_MS);
	}
	fetch->session->changed = &fetch->chore;
	fetch_session_refresh(fetch->session);
	wake(fetch);
}

void handle_fetch(struct request *request, const void *body)
{
	const struct fetch_request *asked = body;

	if (unlikely(!admit_isolation(request, asked->isolation_level)))
		return;

	struct fetch *fetch = request_allocate(request, struct fetch, 1);
	int result = -ENOMEM;

	if (fetch) {
		*fetch = (struct fetch){
			.request = request,
			.min_bytes = (size_t)MAX(MIN(asked->min_bytes, asked->max_bytes), 0),
			.max_bytes = (size_t)MAX(asked->max_bytes, 0),
			.chore.run = advance,
			.deadline.fire = deadline_passed,
			.backoff.fire = backoff_passed,
		};
		result = fetch_join(fetch, asked);
	}
	if (result == 0)
		start(fetch, asked->max_wait_ms);
	else if (result > 0)
		request_reply(request, &(struct fetch_response){.error_code = (int16_t)result});
	else
		request_out_of_memory(request);
}
