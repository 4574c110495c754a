#include "tests/unit/storage/table.h"

#include "base/check.h"

#define ABORTED_MAX 1024

static bool has_key_after(struct slice batch, const struct record *earlier, int64_t end_offset)
{
	struct record_cursor cursor;
	struct record record;
	bool found = false;

	record_cursor_open(&cursor, NULL, batch);
	while (!found && record_cursor_next(&cursor, &record))
		found = record.offset > earlier->offset && record.offset < end_offset &&
			slice_equal(record.key, earlier->key);
	record_cursor_close(&cursor);
	return found;
}

/* Whether a tombstone or a marker went too soon shows in the table. */
static bool may_go(const struct model *model, size_t index, const struct record *record)
{
	enum outcome outcome = model_outcome(model, index);

	if (record->offset >= model->committed || outcome == OUTCOME_OPEN)
		return false;
	if (outcome == OUTCOME_ABORTED || !record->value.data ||
	    batch_has(model->batches[index].data, BATCH_CONTROL))
		return true;
	for (size_t i = index; i < model->count; i++)
		if (has_key_after(model->batches[i], record, model->committed) &&
		    model_outcome(model, i) == OUTCOME_COMMITTED)
			return true;
	return false;
}

static bool is_same_record(const struct record *a, const struct record *b)
{
	return a->offset == b->offset && a->timestamp == b->timestamp &&
	       slice_equal(a->key, b->key) && slice_equal(a->value, b->value) &&
	       !a->value.data == !b->value.data;
}

static bool is_same_batch(const uint8_t *a, const uint8_t *b)
{
	return batch_base_offset(a) == batch_base_offset(b) &&
	       batch_last_offset(a) == batch_last_offset(b) &&
	       batch_leader_epoch(a) == batch_leader_epoch(b) &&
	       batch_producer_id(a) == batch_producer_id(b) &&
	       batch_base_sequence(a) == batch_base_sequence(b) &&
	       (batch_attributes(a) | BATCH_DELETE_HORIZON) ==
		       (batch_attributes(b) | BATCH_DELETE_HORIZON);
}

bool table_allows(const struct model *model, size_t index, struct slice left)
{
	struct record_cursor all;
	struct record_cursor kept = {0};
	struct record record;
	struct record survivor;
	bool allowed = !left.size || is_same_batch(left.data, model->batches[index].data);

	if (left.size)
		record_cursor_open(&kept, NULL, left);

	bool has_survivor = left.size && record_cursor_next(&kept, &survivor);
	record_cursor_open(&all, NULL, model->batches[index]);
	while (allowed && record_cursor_next(&all, &record)) {
		if (has_survivor && is_same_record(&record, &survivor))
			has_survivor = record_cursor_next(&kept, &survivor);
		else
			allowed = may_go(model, index, &record);
	}
	record_cursor_close(&all);
	if (left.size)
		record_cursor_close(&kept);
	return allowed && !has_survivor;
}

static void apply(struct table *table, struct slice batch, const struct log_offsets *offsets)
{
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, NULL, batch);
	while (record_cursor_next(&cursor, &record))
		if (record.offset >= offsets->start && record.offset < offsets->stable)
			table->values[record.key.data[0]] =
				record.value.data ? record.offset + 1 : 0;
	record_cursor_close(&cursor);
}

struct aborted_list {
	struct log_aborted aborted;
	int result;
	size_t count;
	int64_t producer_ids[ABORTED_MAX], first_offsets[ABORTED_MAX];
};

static void take_aborted(struct log_aborted *aborted, int64_t producer_id, int64_t first_offset)
{
	struct aborted_list *list = CONTAINER_OF(aborted, struct aborted_list, aborted);

	ASSERT(list->count < ABORTED_MAX);
	list->producer_ids[list->count] = producer_id;
	list->first_offsets[list->count++] = first_offset;
}

static void found_aborted(struct log_op *op, int result)
{
	CONTAINER_OF(op, struct aborted_list, aborted.op)->result = result;
}

void table_consume(struct table *table, struct owner *owner, const struct gathering *gathering)
{
	const struct log_read *read = &gathering->read;
	struct aborted_list list = {
		.aborted = {{.done = found_aborted}, read->offset, read->next_offset, take_aborted},
	};
	struct slice rest = {gathering->bytes, read->size};
	bool aborting[TABLE_PRODUCERS] = {false};

	for (list.result = log_find_aborted(owner->log, &list.aborted); list.result == LOG_PENDING;)
		rig_turn(owner->rig);
	ASSERT(list.result == 0);
	for (struct slice batch; batch_next(&rest, &batch);) {
		int64_t id = MAX(batch_producer_id(batch.data), 0);
		struct marker marker;

		for (size_t i = 0; i < list.count; i++) {
			if (list.first_offsets[i] <= batch_last_offset(batch.data)) {
				aborting[list.producer_ids[i]] = true;
				list.first_offsets[i] = INT64_MAX;
			}
		}
		if (batch_read_marker(batch, &marker) && marker.type == MARKER_ABORT)
			aborting[id] = false;
		if (!batch_has(batch.data, BATCH_CONTROL) && !aborting[id])
			apply(table, batch, owner->offsets);
	}
}

const char *table_check(const struct table *table, const struct model *model,
			const struct log_offsets *offsets)
{
	struct table expected = {0};

	for (size_t i = 0; i < model->count; i++)
		if (!batch_has(model->batches[i].data, BATCH_CONTROL) &&
		    model_outcome(model, i) == OUTCOME_COMMITTED)
			apply(&expected, model->batches[i], offsets);
	return memcmp(table, &expected, sizeof(expected)) == 0
		       ? NULL
		       : "a key lost its latest value, or has a deleted or aborted one";
}
