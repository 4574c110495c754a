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

	free_pieces(extract->heap, extract->first);
	heap_free(extract->heap, extract->aborted);
	heap_free(extract->heap, extract);
}

void extract_release(struct extract *extract, struct shard *holder)
{
	if (!extract)
		return;
	if (extract->owner_shard == holder->index)
		free_extract(&extract->release);
	else
		shard_send(holder, extract->owner_shard, &extract->release, free_extract);
}

static struct piece *make_piece(struct extraction *extraction, struct buffer *buffer,
				const uint8_t *data, size_t size)
{
	bool lent = buffer && size >= SMALLEST_LOAN && buffer_lend(buffer);
	struct piece *piece =
		heap_allocate(extraction->extract->heap, sizeof(*piece) + (lent ? 0 : size));

	if (!piece) {
		if (lent)
			buffer_return(buffer);
		return NULL;
	}
	piece->next = NULL;
	if (lent) {
		piece->loan = (struct loan){buffer, data, size};
		extraction->owner->counters.lent_bytes += size;
	} else {
		piece->loan = (struct loan){NULL, memcpy(piece->copy, data, size), size};
		extraction->owner->counters.copied_bytes += size;
	}
	return piece;
}

static bool take(struct log_read *log_read, struct buffer *buffer, const uint8_t *data, size_t size)
{
	struct extraction *extraction = CONTAINER_OF(log_read, struct extraction, read);
	struct piece *piece = make_piece(extraction, buffer, data, size);

	if (!piece) {
		extraction->starved = true;
		return false;
	}
	*extraction->end = piece;
	extraction->end = &piece->next;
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
	free_pieces(extract->heap, *at);
	*at = NULL;
}

static void conclude(struct extraction *extraction, int result)
{
	cut(extraction->extract, result == 0 ? extraction->read.size : 0);
	if (extraction->extract->size == 0) {
		free_extract(&extraction->extract->release);
		extraction->extract = NULL;
	}
}

static void read_done(struct log_op *op, int result)
{
	struct extraction *extraction = CONTAINER_OF(op, struct extraction, read.op);

	conclude(extraction, result);
	extraction->done(extraction, result);
}

int extraction_start(struct extraction *extraction, struct partition *partition, struct heap *heap)
{
	struct extract *extract = heap_allocate(heap, sizeof(*extract));

	extraction->extract = extract;
	extraction->starved = !extract;
	if (!extract)
		return 0;
	*extract = (struct extract){.heap = heap, .owner_shard = partition->table->shard->index};
	extraction->owner = partition->table;
	extraction->end = &extract->first;
	extraction->read.op = (struct log_op){.done = read_done};
	extraction->read.take = take;

	int result = log_read(partition->log, &extraction->read);
	if (result != LOG_PENDING)
		conclude(extraction, result);
	return result;
}
