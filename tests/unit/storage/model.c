#include "tests/unit/storage/model.h"

#include "base/check.h"
#include "tests/unit/storage/table.h"

static int64_t end_of_first(const struct model *model, size_t count)
{
	return count ? batch_last_offset(model->batches[count - 1].data) + 1 : model->first_offset;
}

int64_t model_end(const struct model *model)
{
	return end_of_first(model, model->count);
}

/* The batches that end at or before the offset. */
static size_t count_below(const struct model *model, int64_t offset)
{
	size_t count = model->count;

	while (count && end_of_first(model, count) > offset)
		count--;
	return count;
}

void model_add(struct model *model, struct slice batch)
{
	model->batches = must_resize(model->batches, model->count + 1, sizeof(batch));
	model->batches[model->count++] = batch;
}

static void keep_first(struct model *model, size_t count)
{
	while (model->count > count)
		free_batch(model->batches[--model->count]);
}

void model_restart_at(struct model *model, int64_t offset)
{
	keep_first(model, 0);
	free(model->batches);
	*model = (struct model){NULL, 0, offset, offset, offset, offset, offset, model->compacted};
}

int64_t model_cut_end(const struct model *model, int64_t offset)
{
	return end_of_first(model, count_below(model, offset));
}

const char *model_adopt(struct model *model, const struct log_offsets *offsets)
{
	size_t count = count_below(model, offsets->end);

	if (offsets->end < model->promised)
		return "an acknowledged record was lost";
	if (offsets->end != end_of_first(model, count))
		return "the log has records that it should not, or ends inside a batch";
	if (offsets->start < MIN(model->start_floor, offsets->end))
		return "deleted records came back";
	if (offsets->start > model->start_ceiling)
		return "the start moved by itself";
	keep_first(model, count);
	model->promised = offsets->end;
	model->start_floor = MIN(model->start_floor, offsets->end);
	model->start_ceiling = offsets->start;
	return NULL;
}

const uint8_t *model_last_of_producer(const struct model *model, int64_t producer_id, bool markers)
{
	for (size_t i = model->count; i-- > 0;) {
		const uint8_t *batch = model->batches[i].data;

		if (batch_producer_id(batch) == producer_id &&
		    (markers || !batch_has(batch, BATCH_CONTROL)))
			return batch;
	}
	return NULL;
}

static bool is_what_is_left(const struct model *model, size_t index, struct slice batch)
{
	return slice_equal(batch, model->batches[index]) ||
	       (model->compacted && table_allows(model, index, batch));
}

const char *model_check_read(const struct model *model, const struct gathering *gathering)
{
	const struct log_read *read = &gathering->read;
	struct slice rest = {gathering->bytes, read->size};
	size_t next = count_below(model, read->offset);
	unsigned count = 0;

	if (read->size > gathering->size)
		return "a read claimed more than it handed over";
	for (struct slice batch; batch_next(&rest, &batch); next++, count++) {
		for (; next < model->count &&
		       end_of_first(model, next) < batch_base_offset(batch.data);
		     next++)
			if (!is_what_is_left(model, next, (struct slice){0}))
				return "a record was skipped";
		if (next < model->count && !is_what_is_left(model, next, batch))
			return "a record was changed or repeated";
		if (next == model->count || batch_base_offset(batch.data) >= read->end_offset)
			return "a read gave a batch that it should not";
	}
	if (rest.size || (count && read->next_offset != end_of_first(model, next)))
		return "a read ended inside a batch";
	if (read->size > read->max_bytes && !(read->at_least_one && count == 1))
		return "a read passed its limit";
	return NULL;
}

/* The index of the marker that ends the transaction which a batch is in, or the count. */
static size_t marker_after(const struct model *model, size_t index)
{
	int64_t producer_id = batch_producer_id(model->batches[index].data);

	while (index < model->count &&
	       !(batch_producer_id(model->batches[index].data) == producer_id &&
		 batch_has(model->batches[index].data, BATCH_CONTROL)))
		index++;
	return index;
}

static bool is_transactional_data(const uint8_t *batch)
{
	return batch_has(batch, BATCH_TRANSACTIONAL) && !batch_has(batch, BATCH_CONTROL);
}

enum outcome model_outcome(const struct model *model, size_t index)
{
	struct marker marker;

	if (!is_transactional_data(model->batches[index].data))
		return OUTCOME_COMMITTED;
	index = marker_after(model, index);
	if (index == model->count || !batch_read_marker(model->batches[index], &marker))
		return OUTCOME_OPEN;
	return marker.type == MARKER_ABORT ? OUTCOME_ABORTED : OUTCOME_COMMITTED;
}

const char *model_check_stable(const struct model *model, const struct log_offsets *offsets)
{
	int64_t stable = offsets->committed;

	for (size_t i = 0; i < model->count; i++) {
		const uint8_t *batch = model->batches[i].data;
		size_t marker = is_transactional_data(batch) ? marker_after(model, i) : SIZE_MAX;

		if (marker == model->count ||
		    (marker < model->count && end_of_first(model, marker + 1) > offsets->committed))
			stable = MIN(stable, batch_base_offset(batch));
	}
	return offsets->stable == MAX(stable, offsets->start) ? NULL : "the stable offset is wrong";
}

const char *model_check_epochs(const struct model *model, const struct log *log)
{
	for (size_t i = count_below(model, log_offsets(log)->start); i < model->count; i++) {
		const uint8_t *batch = model->batches[i].data;

		if (log_epoch_at(log, batch_last_offset(batch)) != batch_leader_epoch(batch))
			return "a leader epoch is wrong";
	}
	return NULL;
}

/* -1 if the marker ends no transaction. */
static int64_t transaction_start(const struct model *model, size_t marker)
{
	int64_t producer_id = batch_producer_id(model->batches[marker].data);
	int64_t first = -1;

	while (marker-- > 0) {
		const uint8_t *batch = model->batches[marker].data;

		if (batch_producer_id(batch) == producer_id && !is_transactional_data(batch))
			break;
		if (batch_producer_id(batch) == producer_id)
			first = batch_base_offset(batch);
	}
	return first;
}

uint64_t model_aborted_digest(const struct model *model, int64_t offset, int64_t end_offset)
{
	uint64_t digest = 0;

	for (size_t i = count_below(model, offset); i < model->count; i++) {
		struct marker marker;

		if (!batch_read_marker(model->batches[i], &marker) || marker.type != MARKER_ABORT)
			continue;

		int64_t first = transaction_start(model, i);
		if (first >= 0 && first < end_offset)
			digest = digest_add(digest, batch_producer_id(model->batches[i].data),
					    first);
	}
	return digest;
}

int64_t model_search(const struct model *model, int64_t start, int64_t timestamp)
{
	for (size_t i = count_below(model, start); i < model->count; i++) {
		const uint8_t *batch = model->batches[i].data;
		int64_t skipped = MAX(MAX(timestamp - batch_base_timestamp(batch), 0),
				      start - batch_base_offset(batch));

		if (skipped <= batch_last_offset_delta(batch))
			return batch_base_offset(batch) + skipped;
	}
	return -1;
}
