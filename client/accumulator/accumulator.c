#include "client/accumulator/accumulator.h"

#include <stdlib.h>

/* The heap's classes are a quarter apart, and its blocks have a header. */
#define HEAP_HEADER_SIZE 16
#define FEWEST_NOTES 8

void accumulator_init(struct accumulator *accumulator, const struct tuning *tuning)
{
	*accumulator = (struct accumulator){.tuning = tuning};
	heap_init(&accumulator->pool, (size_t)tuning->buffer_memory);
	list_init(&accumulator->active);
	list_init(&accumulator->outstanding);
	list_init(&accumulator->done);
	list_init(&accumulator->starved);
	random_secure(&accumulator->random, sizeof(accumulator->random));
}

void accumulator_destroy(struct accumulator *accumulator)
{
	hash_table_for_each(at, &accumulator->topics)
		topic_destroy(&accumulator->topics, CONTAINER_OF(at, struct topic, link));
	hash_table_destroy(&accumulator->topics);
	heap_trim(&accumulator->pool);
}

static struct batch *allocate(struct accumulator *accumulator, size_t block_size, size_t limit,
			      bool may_overdraw)
{
	struct batch *pooled = heap_allocate(&accumulator->pool, block_size);
	struct batch *batch = pooled || !may_overdraw ? pooled : malloc(block_size);

	if (batch) {
		batch_init(batch, block_size, limit);
		batch->pooled = pooled != NULL;
	}
	return batch;
}

static void discard(struct accumulator *accumulator, struct batch *batch)
{
	if (batch && batch->pooled)
		heap_free(&accumulator->pool, batch);
	else
		free(batch);
}

static void enlist(struct batch *batch, struct partition *partition, struct link *queued_after,
		   struct link *outstanding_after)
{
	batch->partition = partition;
	link_insert_after(queued_after, &batch->queued);
	link_insert_after(outstanding_after, &batch->outstanding);
	partition->batch_count++;
	partition->topic->holds++;
}

/* A batch of the usual size has a quarter as much again for its notes. */
static size_t block_size_for(size_t limit, bool is_usual)
{
	if (!is_usual)
		return batch_block_size(limit, 1);
	return MAX(batch_block_size(limit, FEWEST_NOTES) + HEAP_HEADER_SIZE, limit + limit / 4) -
	       HEAP_HEADER_SIZE;
}

struct batch *accumulator_open(struct accumulator *accumulator, struct partition *partition,
			       size_t needed)
{
	size_t usual = (size_t)accumulator->tuning->batch_size, limit = MAX(usual, needed);
	/* A record that fits buffer.memory may not fit the pool with its batch, so it goes alone.
	 */
	struct batch *batch = allocate(accumulator, block_size_for(limit, limit == usual), limit,
				       list_empty(&accumulator->outstanding));

	if (!batch)
		return NULL;
	batch->serial = accumulator->next_serial++;
	enlist(batch, partition, partition->batches.head.previous,
	       accumulator->outstanding.head.previous);
	if (!link_listed(&partition->active))
		list_append(&accumulator->active, &partition->active);
	return batch;
}

/* Adds up the most that each half can need; or, given the halves, fills them. */
static bool deal(const struct batch *whole, struct codecs *codecs, size_t sizes[2],
		 struct batch *halves[2])
{
	struct record_cursor cursor;
	struct record record;
	int32_t index = 0;

	record_cursor_open(&cursor, codecs, whole->sealed);
	for (; record_cursor_next(&cursor, &record); index++) {
		bool half = index >= batch_count(whole) / 2;

		if (!halves)
			sizes[half] += record.key.size + record.value.size + record.headers.size +
				       RECORD_OVERHEAD_MAX;
		else if (!batch_append(halves[half], &record, batch_note(whole, index)->tag))
			break;
	}
	record_cursor_close(&cursor);
	return index == batch_count(whole);
}

static void replace(struct accumulator *accumulator, struct batch *whole, struct batch *halves[2])
{
	halves[0]->stamp = halves[1]->stamp = whole->stamp;
	if (batch_is_stamped(whole))
		halves[1]->stamp.sequence =
			sequence_add(whole->stamp.sequence, batch_count(halves[0]));
	for (size_t i = 2; i-- > 0;) {
		halves[i]->maybe_written = whole->maybe_written;
		halves[i]->serial = whole->serial;
		halves[i]->created_ns = whole->created_ns;
		halves[i]->open = false;
		halves[i]->tried = true;
		enlist(halves[i], whole->partition, &whole->queued, &whole->outstanding);
	}
	link_remove(&whole->queued);
	whole->partition->batch_count--;
	accumulator_release(accumulator, whole);
}

/* The halves may overdraw the pool, which only their delivery can empty. */
bool accumulator_split(struct accumulator *accumulator, struct batch *batch, struct codecs *codecs)
{
	size_t sizes[2] = {BATCH_HEADER_SIZE, BATCH_HEADER_SIZE};
	size_t notes = (size_t)batch_count(batch) / 2 + 1;
	struct batch *halves[2];

	if (!deal(batch, codecs, sizes, NULL))
		return false;
	for (size_t i = 0; i < 2; i++)
		halves[i] =
			allocate(accumulator, batch_block_size(sizes[i], notes), sizes[i], true);
	if (halves[0] && halves[1] && deal(batch, codecs, sizes, halves)) {
		replace(accumulator, batch, halves);
		return true;
	}
	discard(accumulator, halves[0]);
	discard(accumulator, halves[1]);
	return false;
}

void accumulator_finish(struct accumulator *accumulator, struct batch *batch)
{
	struct partition *partition = batch->partition;

	batch->state = BATCH_DONE;
	batch->open = false;
	while ((batch = partition_first(partition)) && batch->state == BATCH_DONE) {
		link_remove(&batch->queued);
		list_append(&accumulator->done, &batch->queued);
		partition->batch_count--;
	}
	if (!batch)
		link_remove(&partition->active);
}

void accumulator_release(struct accumulator *accumulator, struct batch *batch)
{
	link_remove(&batch->outstanding);
	batch->partition->topic->holds--;
	discard(accumulator, batch);
}

bool accumulator_reached(const struct accumulator *accumulator, uint64_t serial)
{
	const struct link *oldest = list_first(&accumulator->outstanding);

	return !oldest || CONTAINER_OF(oldest, struct batch, outstanding)->serial >= serial;
}
