#include "dataplane/partition/extract.h"

#include "dataplane/partition/partition.h"

/* Below this a copy is cheaper than a loan, and pins nothing. */
#define SMALLEST_LOAN (2 * KIB)

static void free_pieces(struct heap *heap, struct piece *piece)
{
	while (piece) {
		struct piece *next = piece->next;

		if (piece->loan.buffer)
			buffer_return(piece->loan.buffer);
		heap_free(heap, piece);
		piece = next;
	}
}

static void free_extract(struct message *release)
{
	struct extract *extract = CONTAINER_OF(release, struct extract, release);

	free_pieces(&extract->owner->extracts, extract->first);
	heap_free(&extract->owner->extracts, extract->aborted);
	heap_free(&extract->owner->extracts, extract);
}

void extract_release(struct extract *extract, struct partition_table *holder)
{
	if (!extract)
		return;
	if (extract->owner == holder)
		free_extract(&extract->release);
	else
		shard_send(holder->shard, extract->owner_shard, &extract->release, free_extract);
}

static struct piece *make_piece(struct partition_table *owner, struct buffer *buffer,
				const uint8_t *data, size_t size)
{
	bool lent = buffer && size >= SMALLEST_LOAN && buffer_lend(buffer);
	struct piece *piece = heap_allocate(&owner->extracts, sizeof(*piece) + (lent ? 0 : size));

	if (!piece) {
		if (lent)
			buffer_return(buffer);
		return NULL;
	}
	piece->next = NULL;
	if (lent) {
		piece->loan = (struct loan){buffer, data, size};
		owner->counters.lent_bytes += size;
	} else {
		piece->loan = (struct loan){NULL, memcpy(piece->copy, data, size), size};
		owner->counters.copied_bytes += size;
	}
	return piece;
}

static bool take(struct log_read *log_read, struct buffer *buffer, const uint8_t *data, size_t size)
{
	struct partition_read *read = CONTAINER_OF(log_read, struct partition_read, read);
	struct piece *piece = make_piece(read->visit.owner, buffer, data, size);

	if (!piece) {
		read->starved = true;
		return false;
	}
	*read->end = piece;
	read->end = &piece->next;
	return true;
}

static void cut(struct extract *extract, size_t size)
{
	struct piece **at = &extract->first;

	extract->size = size;
	for (; size > 0; at = &(*at)->next) {
		(*at)->loan.size = MIN((*at)->loan.size, size);
		size -= (*at)->loan.size;
	}
	free_pieces(&extract->owner->extracts, *at);
	*at = NULL;
}

static void finish(struct partition_read *read, int result, size_t size)
{
	cut(read->extract, result == 0 ? size : 0);
	if (read->extract->size == 0) {
		free_extract(&read->extract->release);
		read->extract = NULL;
	}
	visit_finish(&read->visit, visit_error_of(result));
}

static bool grow_aborted(struct extract *extract)
{
	int32_t capacity = MAX(2 * extract->aborted_capacity, 8);
	void *grown =
		heap_allocate(&extract->owner->extracts, capacity * sizeof(*extract->aborted));

	if (!grown)
		return false;
	if (extract->aborted)
		memcpy(grown, extract->aborted, extract->aborted_count * sizeof(*extract->aborted));
	heap_free(&extract->owner->extracts, extract->aborted);
	extract->aborted = grown;
	extract->aborted_capacity = capacity;
	return true;
}

static void take_aborted(struct log_aborted *aborted, int64_t producer_id, int64_t first_offset)
{
	struct partition_read *read = CONTAINER_OF(aborted, struct partition_read, aborted);
	struct extract *extract = read->extract;

	if (extract->aborted_count == extract->aborted_capacity && !grow_aborted(extract))
		read->starved = read->aborted_incomplete = true;
	else
		extract->aborted[extract->aborted_count++] =
			(struct fetch_response_aborted_transaction){producer_id, first_offset};
}

/* Records without the whole list would show the consumer what was aborted. */
static void aborted_done(struct log_op *op, int result)
{
	struct partition_read *read = CONTAINER_OF(op, struct partition_read, aborted.op);

	finish(read, result, read->aborted_incomplete ? 0 : read->read.size);
}

static void read_done(struct log_op *op, int result)
{
	struct partition_read *read = CONTAINER_OF(op, struct partition_read, read.op);

	if (result != 0 || read->read.size == 0 || !read->read_committed) {
		finish(read, result, read->read.size);
		return;
	}
	read->aborted_incomplete = false;
	read->aborted = (struct log_aborted){.op.done = aborted_done,
					     .offset = read->read.offset,
					     .end_offset = read->read.next_offset,
					     .take = take_aborted};
	result = log_find_aborted(read->log, &read->aborted);
	if (result != LOG_PENDING)
		aborted_done(&read->aborted.op, result);
}

static void run(struct visit *visit, struct partition *partition)
{
	struct partition_read *read = CONTAINER_OF(visit, struct partition_read, visit);
	struct partition_table *owner = visit->owner;

	read->view = partition_view_of(partition->offsets);
	read->extract = heap_allocate(&owner->extracts, sizeof(*read->extract));
	if (!read->extract) {
		read->starved = true;
		visit_finish(visit, KAFKA_NONE);
		return;
	}
	*read->extract = (struct extract){.owner = owner, .owner_shard = owner->shard->index};
	read->end = &read->extract->first;
	read->log = partition->log;
	read->read.end_offset = partition_view_end(&read->view, read->read_committed);

	int result = log_read(partition->log, &read->read);
	if (result != LOG_PENDING)
		read_done(&read->read.op, result);
}

void partition_read_start(struct partition_read *read, struct partition_table *home)
{
	read->read.op = (struct log_op){.done = read_done};
	read->read.take = take;
	read->extract = NULL;
	read->starved = false;
	visit_start(&read->visit, home, run);
}
