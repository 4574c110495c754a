#include "dataplane/partition/replication/sender.h"

#define MOST_CALLS 4
#define MOST_STEPS 512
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

	feed->pending = false;
	feed->result = result;
	if (feed->progress)
		peer_queue(feed->progress);
	else
		free_feed(feed, extraction->owner);
}

static void start_feed(struct progress *progress)
{
	struct partition *partition = progress->leadership->partition;
	struct heap *heap = &partition->table->replication.heap;
	struct feed *feed = heap_allocate_zeroed(heap, sizeof(*feed));

	if (!feed)
		return;
	feed->progress = progress;
	feed->extraction.done = fed;
	feed->extraction.read = (struct log_read){
		.offset = progress->expected.end,
		.end_offset = partition->offsets->end,
		.max_bytes = STEP_BYTES,
		.at_least_one = true,
	};
	progress->feed = feed;
	feed->result = extraction_start(&feed->extraction, partition, heap);
	feed->pending = feed->result == LOG_PENDING;
}

/* The follower's next records and where they end; or NULL, and it will be queued again. */
static struct extract *next_records(struct progress *progress, int64_t *end)
{
	if (!progress->feed)
		start_feed(progress);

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
	if (extract)
		step->records = (struct records){.size = extract->size, .external = &sent->splice};
	progress_step_sent(progress, end);
	return true;
}

static struct progress *progress_of(struct peer *peer, const struct sent_step *sent)
{
	struct partition *partition = partition_table_find(peer->table, &sent->key);

	if (partition && partition->leadership)
		leadership_for_each(progress,
				    partition->leadership) if (progress->generation ==
							       sent->generation) return progress;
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

		if (progress)
			progress_step_answered(progress, &response.results[i],
					       response.broker_epoch);
	}
	return true;
}

/* Takes each of the first `most` followers once, though it may queue itself again. */
static void fill(struct peer *peer, struct replicate_call *call,
		 struct replicate_request_step *steps, size_t most)
{
	struct splice **end = &call->call.parcel.splices;
	size_t bytes = 0;

	for (; most > 0 && bytes < REQUEST_BYTES; most--) {
		struct progress *progress =
			CONTAINER_OF(list_pop(&peer->ready), struct progress, due);
		struct sent_step *sent = &call->steps[call->step_count];

		if (!prepare_step(progress, &steps[call->step_count], sent))
			continue;
		call->step_count++;
		if (sent->splice.extract) {
			bytes += sent->splice.extract->size;
			*end = &sent->splice;
			end = &sent->splice.next;
		}
	}
	peer->table->replication.counters.sent_bytes += bytes;
}

/* False if memory is short. */
static bool send_request(struct peer *peer)
{
	struct replication *replication = &peer->table->replication;
	struct replicate_request_step steps[MOST_STEPS];
	size_t due = 0;

	for (struct link *at = peer->ready.head.next; at != &peer->ready.head && due < MOST_STEPS;
	     at = at->next)
		due++;

	/* The rest of the heap is for the replies, which give memory back. */
	struct replicate_call *call = NULL;
	if (heap_room(&replication->heap) > replication->heap.limit / 2)
		call = heap_allocate(&replication->heap,
				     sizeof(*call) + due * sizeof(struct sent_step));
	if (!call)
		return false;
	*call = (struct replicate_call){.call.answered = answered};
	fill(peer, call, steps, due);
	if (call->step_count == 0) {
		heap_free(&replication->heap, call);
		return true;
	}
	replication->counters.requests++;
	peer_call(peer, &call->call, PEER_API_REPLICATE, &replicate_request_type,
		  &(struct replicate_request){steps, call->step_count});
	return true;
}

void sender_run(struct peer *peer)
{
	while (peer->proved && !peer->unwritten && peer->call_count < MOST_CALLS &&
	       !list_empty(&peer->ready)) {
		if (send_request(peer))
			continue;
		peer_queue_later(CONTAINER_OF(list_pop(&peer->ready), struct progress, due));
		return;
	}
}
