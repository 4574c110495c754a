#include "dataplane/partition/replication/sender.h"

#define CALLS_MAX 4
#define STEPS_MAX 512
#define REQUEST_BYTES (2 * MIB)
#define STEP_BYTES MIB

/* A read for one follower. If it has to wait for the disk, the others go on without it. */
struct feed {
	struct extraction extraction;
	struct progress *progress; /* NULL once it is disowned */
	bool pending;
	int result;
};

struct sent_step {
	struct partition_key key;
	uint64_t generation;
	bool throttled;
	struct splice splice;
};

struct replicate_call {
	struct call call;
	int32_t step_count;
	struct sent_step steps[];
};

static void free_feed(struct feed *feed, struct partition_table *table)
{
	extract_release(feed->extraction.extract, table->shard);
	heap_free(&table->replication.heap, feed);
}

void sender_abandon_feed(struct progress *progress)
{
	struct feed *feed = progress->feed;

	progress->feed = NULL;
	if (feed && feed->pending)
		feed->progress = NULL;
	else if (feed)
		free_feed(feed, progress->peer->table);
}

static void fed(struct extraction *extraction, int result)
{
	struct feed *feed = CONTAINER_OF(extraction, struct feed, extraction);

	extraction->owner->replication.promised_bytes -= extraction->read.max_bytes;
	feed->pending = false;
	feed->result = result;
	if (feed->progress)
		peer_queue(feed->progress);
	else
		free_feed(feed, extraction->owner);
}

/*
 * Reads begin only while half of the heap is free. The rest is for requests and replies, which give
 * memory back. Followers that are catching up leave a further quarter to those that are awaited.
 */
static bool may_read(const struct replication *replication, bool awaited)
{
	return replication->heap.used + replication->promised_bytes <
	       replication->heap.limit / (awaited ? 2 : 4);
}

static void start_feed(struct progress *progress, size_t most_bytes)
{
	struct partition *partition = progress->leadership->partition;
	struct replication *replication = &partition->table->replication;
	struct heap *heap = &replication->heap;
	struct feed *feed = NULL;

	if (may_read(replication, progress_is_awaited(progress)))
		feed = heap_allocate_zeroed(heap, sizeof(*feed));
	if (!feed)
		return;
	feed->progress = progress;
	feed->extraction.done = fed;
	feed->extraction.read = (struct log_read){
		.offset = progress->expected.end,
		.end_offset = partition->offsets->end,
		.max_bytes = MIN(most_bytes, heap->limit / 16),
		.at_least_one = true,
	};
	progress->feed = feed;
	feed->result = extraction_start(&feed->extraction, partition, heap);
	feed->pending = feed->result == LOG_PENDING;
	if (feed->pending)
		replication->promised_bytes += feed->extraction.read.max_bytes;
}

/* The follower's next records and where they end; or NULL, and it will be queued again. */
static struct extract *next_records(struct progress *progress, int64_t *end)
{
	size_t most_bytes = throttle_admit(progress, STEP_BYTES);

	if (most_bytes == 0)
		return NULL;
	if (!progress->feed)
		start_feed(progress, most_bytes);

	struct feed *feed = progress->feed;
	if (feed && feed->pending)
		return NULL;

	struct extract *extract = feed ? feed->extraction.extract : NULL;
	if (extract) {
		*end = feed->extraction.read.next_offset;
		feed->extraction.extract = NULL;
	} else if (feed && feed->result < 0) {
		/* Such as when retention has overtaken it, which comparing logs sorts out. */
		progress_reset(progress);
	} else {
		peer_queue_later(progress);
	}
	sender_abandon_feed(progress);
	return extract;
}

static bool prepare_step(struct progress *progress, struct replicate_request_step *step,
			 struct sent_step *sent)
{
	int64_t end = progress->expected.end;
	struct extract *extract = NULL;

	if (progress->probing ||
	    (progress_wants_records(progress) && !(extract = next_records(progress, &end))))
		return false;
	*sent = (struct sent_step){
		.key = progress->leadership->partition->key,
		.generation = progress->generation,
		.splice.extract = extract,
	};
	progress_describe_step(progress, step);
	if (extract) {
		step->records = (struct records){.size = extract->size, .external = &sent->splice};
		step->throttle_rate = throttle_note_sent(progress, extract->size);
		sent->throttled = step->throttle_rate != 0;
	}
	progress_step_sent(progress, end);
	return true;
}

static struct progress *progress_of(struct peer *peer, const struct sent_step *sent)
{
	struct partition *partition = partition_table_find(peer->table, &sent->key);

	if (partition && partition->leadership)
		leadership_for_each(progress, partition->leadership)
			if (progress->generation == sent->generation)
				return progress;
	return NULL;
}

static bool answered(struct peer *peer, struct call *head, struct reader *reply)
{
	struct replicate_call *call = CONTAINER_OF(head, struct replicate_call, call);
	struct replicate_response response;

	if (!replicate_response_decode(&response, reply, 0) ||
	    response.result_count != call->step_count)
		return false;
	for (int32_t i = 0; i < call->step_count; i++) {
		struct progress *progress = progress_of(peer, &call->steps[i]);

		if (!progress)
			continue;
		if (call->steps[i].throttled)
			throttle_note_answer(progress, response.results[i].throttle_wait_us);
		progress_step_answered(progress, &response.results[i], response.broker_epoch);
	}
	return true;
}

/* A request in the making. */
struct load {
	struct replicate_call *call;
	struct replicate_request_step *steps;
	struct splice **end;
	size_t bytes;
};

static void add_step(struct load *load, struct progress *progress)
{
	struct replicate_call *call = load->call;
	struct sent_step *sent = &call->steps[call->step_count];

	if (!prepare_step(progress, &load->steps[call->step_count], sent))
		return;
	call->step_count++;
	if (sent->splice.extract) {
		load->bytes += sent->splice.extract->size;
		*load->end = &sent->splice;
		load->end = &sent->splice.next;
	}
}

static bool can_serve(const struct peer *peer, const struct list *queue)
{
	return !list_empty(queue) &&
	       (queue == &peer->ready || may_read(&peer->table->replication, false));
}

/* Takes each of the first `most` followers once, though it may queue itself again. */
static void fill(struct load *load, struct peer *peer, struct list *queue, size_t most)
{
	for (; most > 0 && load->bytes < REQUEST_BYTES && can_serve(peer, queue); most--)
		add_step(load, CONTAINER_OF(list_pop(queue), struct progress, due));
}

static size_t count_up_to(const struct list *queue, size_t most)
{
	size_t count = 0;

	for (const struct link *at = queue->head.next; at != &queue->head && count < most;
	     at = at->next)
		count++;
	return count;
}

/* False if memory is short. */
static bool send_request(struct peer *peer)
{
	struct replication *replication = &peer->table->replication;
	struct replicate_request_step steps[STEPS_MAX];
	size_t ready = count_up_to(&peer->ready, STEPS_MAX);
	size_t catching_up = count_up_to(&peer->catching_up, STEPS_MAX - ready);
	struct replicate_call *call = heap_allocate(
		&replication->heap, sizeof(*call) + (ready + catching_up) * sizeof(*call->steps));

	if (!call)
		return false;
	*call = (struct replicate_call){.call.answered = answered};

	struct load load = {call, steps, &call->call.parcel.splices, 0};

	fill(&load, peer, &peer->ready, ready);
	fill(&load, peer, &peer->catching_up, catching_up);
	if (call->step_count == 0) {
		heap_free(&replication->heap, call);
		return true;
	}
	replication->counters.requests++;
	replication->counters.sent_bytes += load.bytes;
	peer_call(peer, &call->call, PEER_API_REPLICATE, &replicate_request_type,
		  &(struct replicate_request){steps, call->step_count});
	return true;
}

void sender_run(struct peer *peer)
{
	while (peer->proved && !peer->unwritten && peer->call_count < CALLS_MAX &&
	       !(list_empty(&peer->ready) && list_empty(&peer->catching_up))) {
		bool has_memory =
			can_serve(peer, &peer->ready) || can_serve(peer, &peer->catching_up);

		if (!has_memory || !send_request(peer)) {
			peer_send_later(peer);
			return;
		}
	}
}
