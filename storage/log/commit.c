/*
 * A log's part in commit rounds. A little goes whole into the journal. A lot is *bulk*: its whole
 * blocks go straight to the segment in a synced write, and only the rest goes to the journal.
 */
#include "storage/log/state.h"

static bool pin_is_durable(const struct log *log, const struct pin *pin)
{
	return link_listed(&pin->link) && pin->round <= log->volume->journal.completed;
}

bool log_may_write(const struct log *log)
{
	return pin_is_durable(log, &log->pins[0]) || pin_is_durable(log, &log->pins[1]);
}

/* Where the next entry's new bytes would start. */
static uint32_t covered(const struct log *log)
{
	return MAX(log->journaled.position, log->bulk_to);
}

static bool is_due(const struct log *log)
{
	return log->journaled.offset < (log->caching ? log->due.offset : log->offsets.end);
}

static bool is_bulk(const struct log *log)
{
	return log->tail.end - covered(log) >= log->store->tuning.bulk_bytes;
}

static bool owes_bulk_entry(const struct log *log)
{
	return log->journaled.offset < log->bulk_end.offset;
}

bool log_bulk_ready(const struct log *log)
{
	return is_bulk(log) && is_due(log) && !owes_bulk_entry(log) && log_may_write(log);
}

/* Where the next entry should end. False if none is needed. */
static bool next_entry_end(const struct log *log, struct mark *end)
{
	if (likely(!is_bulk(log))) {
		*end = log_end_mark(log);
		return is_due(log) || owes_bulk_entry(log);
	}
	*end = owes_bulk_entry(log) ? log->bulk_end : log->journaled;
	/* With no pin, an entry with nothing new makes the bulk write safe. */
	return owes_bulk_entry(log) || (is_due(log) && !link_listed(&log->pins[0].link) &&
					!link_listed(&log->pins[1].link));
}

void log_request_entry(struct log *log)
{
	struct mark end;

	if (!link_listed(&log->dirty) && next_entry_end(log, &end))
		list_append(&log->volume->journal.dirty, &log->dirty);
}

void log_flush_now(struct log *log)
{
	log->due = log_end_mark(log);
	log_poke(log);
}

static void declare(const struct log *log, struct journal_entry *entry)
{
	entry->declares = true;
	entry->position = ALIGN_DOWN(entry->position, BLOCK_BYTES);
	entry->topic_id = log->topic_id;
	entry->base_offset = log->files.ledger->active.summary.base_offset;
	entry->name = (struct slice){(const uint8_t *)log->name, log->name_size};
}

enum entry_result log_write_entry(struct log *log, struct writer *writer, struct mark *mark)
{
	struct journal *journal = &log->volume->journal;
	struct pin *pin = &log->pins[journal->active];
	struct journal_entry entry = {
		.generation = log->files.ledger->generation,
		.position = covered(log),
		.acknowledged = log->durable.position,
	};

	if (unlikely(is_bulk(log)))
		log_poke(log);
	if (!next_entry_end(log, mark))
		return ENTRY_NOT_NEEDED;
	if (unlikely(!link_listed(&pin->link)))
		declare(log, &entry);
	entry.size = mark->position - entry.position;
	if (unlikely(entry_encoded_size(&entry) > (size_t)(writer->end - writer->next)))
		return ENTRY_TOO_LARGE;
	tail_copy(&log->tail, entry.position, entry.size, entry_encode(writer, &entry));
	if (unlikely(entry.declares))
		journal_pin(journal, pin);
	log->journaled = *mark;
	log->last_round = journal->begun + 1;
	return ENTRY_WRITTEN;
}

void log_set_durable(struct log *log, struct mark mark)
{
	if (mark.offset > log->durable.offset)
		log->durable = mark;
	if (mark.offset > log->offsets.safe) {
		log->offsets.safe = mark.offset;
		log->events |= EVENT_ADVANCED;
	}
}

void log_committed_to(struct log *log, struct mark mark)
{
	log_poke(log);
	if (unlikely(log->error))
		return;
	if (unlikely(log_bulk_out(log)) && mark.position > log->bulk_from)
		log->held = mark;
	else
		log_set_durable(log, mark);
}
