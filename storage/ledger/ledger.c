#include "storage/ledger/ledger.h"

#include <stdlib.h>

#include "storage/disk/envelope.h"

#define LEDGER_MAGIC ENVELOPE_MAGIC('M', 'R', 'L', 'G')
#define FIXED_BYTES 49

struct ledger *ledger_create(int64_t offset, int64_t now_ms)
{
	struct ledger *ledger = must_allocate(1, sizeof(*ledger));

	index_builder_init(&ledger->active, offset, now_ms);
	producers_init(&ledger->producers);
	ledger->start = ledger->committed = offset;
	ledger->last_abort_offset = -1;
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	index_builder_free(&ledger->active);
	epochs_free(&ledger->epochs);
	producers_free(&ledger->producers);
	free(ledger);
}

int ledger_seal(struct task *task, struct ledger *ledger, const char *path, int64_t now_ms,
		struct segment_summary *sealed)
{
	struct segment_summary *summary = &ledger->active.summary;

	summary->sealed_ms = now_ms;
	summary->open_from = producers_open_from(&ledger->producers, summary->end_offset);
	return index_seal(task, &ledger->active, path, sealed);
}

void ledger_begin_segment(struct ledger *ledger, int64_t base_offset, int64_t now_ms)
{
	index_builder_free(&ledger->active);
	index_builder_init(&ledger->active, base_offset, now_ms);
}

struct slice ledger_encode(const struct ledger *ledger, const uint8_t *partial)
{
	size_t size = ENVELOPE_BYTES + FIXED_BYTES + index_builder_size(&ledger->active) +
		      epochs_size(&ledger->epochs) + producers_size(&ledger->producers) +
		      ledger_partial_size(ledger);
	struct writer writer = envelope_begin(must_allocate(size, 1), size);

	write_uuid(&writer, ledger->topic_id);
	write_uint64(&writer, ledger->generation);
	write_int64(&writer, ledger->start);
	write_int64(&writer, ledger->committed);
	write_int64(&writer, ledger->last_abort_offset);
	write_int8(&writer, (int8_t)ledger->cut);
	index_builder_encode(&ledger->active, &writer);
	epochs_encode(&ledger->epochs, &writer);
	producers_encode(&ledger->producers, &writer);
	write_raw(&writer, (struct slice){partial, ledger_partial_size(ledger)});
	return envelope_end(&writer, LEDGER_MAGIC);
}

static bool is_consistent(const struct ledger *ledger)
{
	const struct segment_summary *active = &ledger->active.summary;

	return active->base_offset >= 0 && active->end_offset >= active->base_offset &&
	       active->size <= INT32_MAX && ledger->start >= 0 &&
	       ledger->start <= active->end_offset && (unsigned)ledger->cut <= CUT_ALL;
}

int ledger_decode(struct slice bytes, struct ledger **ledger, uint8_t *partial)
{
	struct reader reader;
	int result = envelope_open(bytes, LEDGER_MAGIC, &reader);

	if (result < 0)
		return result;

	struct ledger *made = ledger_create(0, 0);
	made->topic_id = read_uuid(&reader);
	made->generation = read_uint64(&reader);
	made->start = read_int64(&reader);
	made->committed = read_int64(&reader);
	made->last_abort_offset = read_int64(&reader);
	made->cut = (enum ledger_cut)read_int8(&reader);
	index_builder_decode(&made->active, &reader);
	epochs_decode(&made->epochs, &reader);
	producers_decode(&made->producers, &reader);

	struct slice last = read_raw(&reader, ledger_partial_size(made));
	if (!last.data || !reader_ok(&reader) || !is_consistent(made)) {
		ledger_destroy(made);
		return -EBADMSG;
	}
	if (partial)
		memcpy(partial, last.data, last.size);
	*ledger = made;
	return 0;
}
