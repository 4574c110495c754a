/* What a log can say at once, from memory: its offsets, epochs, producers and size. */
#include "storage/log/state.h"

const struct log_offsets *log_offsets(const struct log *log)
{
	return &log->offsets;
}

void log_set_committed(struct log *log, int64_t offset)
{
	struct log_offsets *offsets = &log->offsets;
	struct producers *producers = &log->files.ledger->producers;

	offsets->stable = offsets->committed = MIN(MAX(offset, offsets->start), offsets->end);
	log->files.ledger->committed = offsets->committed;
	if (unlikely(!list_empty(&producers->unstable)))
		offsets->stable =
			MAX(producers_commit(producers, offsets->committed), offsets->start);
}

void log_set_start(struct log *log, int64_t offset)
{
	if (offset <= log->offsets.start)
		return;
	log->offsets.start = log->files.ledger->start = offset;
	epochs_cut_start(&log->files.ledger->epochs, offset);
	log_set_committed(log, log->offsets.committed);
}

static uint32_t position_of(const struct log *log, int64_t offset)
{
	const struct tail *tail = &log->tail;
	struct mark mark;

	if (offset >= log->offsets.end || log->error)
		return tail->end;
	if (offset == log->durable.offset)
		return log->durable.position;
	if (!tail_find(tail, offset, &mark))
		return tail_start(tail);
	while (mark.offset < offset && mark.position < tail->end) {
		uint8_t header[BATCH_AT_BASE_TIMESTAMP];

		tail_copy(tail, mark.position, sizeof(header), header);
		if (batch_last_offset(header) >= offset)
			break;
		mark = (struct mark){batch_last_offset(header) + 1,
				     mark.position + batch_size(header)};
	}
	return mark.position;
}

uint64_t log_bytes_below(const struct log *log, int64_t offset)
{
	int64_t bytes = (int64_t)(log->earlier_bytes + position_of(log, offset));

	return MAX(bytes, 0);
}

void log_begin_epoch(struct log *log, int32_t epoch)
{
	epochs_begin(&log->files.ledger->epochs, epoch, log->offsets.end);
}

int32_t log_latest_epoch(const struct log *log)
{
	return epochs_latest(&log->files.ledger->epochs);
}

int32_t log_epoch_at(const struct log *log, int64_t offset)
{
	return epochs_at(&log->files.ledger->epochs, offset);
}

struct log_epoch log_epoch_end(const struct log *log, int32_t epoch)
{
	return epochs_end(&log->files.ledger->epochs, epoch, log->offsets.end);
}

bool log_find_producer(const struct log *log, int64_t id, struct log_producer *producer)
{
	const struct producer *found = producers_find(&log->files.ledger->producers, id);

	if (found)
		*producer = producer_describe(found);
	return found != NULL;
}

void log_each_producer(const struct log *log,
		       void (*visit)(void *context, const struct log_producer *producer),
		       void *context)
{
	hash_table_for_each(link, &log->files.ledger->producers.table) {
		struct log_producer producer =
			producer_describe(CONTAINER_OF(link, struct producer, by_id));

		visit(context, &producer);
	}
}

struct log_usage log_usage(const struct log *log)
{
	struct log_usage usage = {.segments = log->files.count, .folder = log->volume->index};

	for (uint32_t i = 0; i < log->files.count; i++)
		usage.bytes += files_segment_size(&log->files, log->files.segments[i]);
	return usage;
}
