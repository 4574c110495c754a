#include "storage/compaction/source.h"

#include <stdlib.h>

/* An operation on the log that a task waits for. */
struct errand {
	struct log_aborted aborted; /* any operation uses its `op` */
	struct task *task;
	int result;

	struct aborted_span *spans;
	size_t count, capacity;
};

/* From its first offset until the producer's next abort marker. */
struct aborted_span {
	int64_t producer_id;
	int64_t first_offset;
	int64_t marker_offset; /* INT64_MAX until it has been read */
};

static void errand_done(struct log_op *op, int result)
{
	struct errand *errand = CONTAINER_OF(op, struct errand, aborted.op);

	errand->result = result;
	task_wake(errand->task);
}

static int errand_wait(struct errand *errand)
{
	while (errand->result == LOG_PENDING)
		task_wait(errand->task);
	return errand->result;
}

int source_query(struct task *task, struct log *log,
		 int (*run)(struct task *task, struct log *log, struct log_op *op))
{
	struct errand errand = {
		.aborted.op.done = errand_done, .task = task, .result = LOG_PENDING};

	query_start(log, &errand.aborted.op, run);
	return errand_wait(&errand);
}

static void add_span(struct log_aborted *aborted, int64_t producer_id, int64_t first_offset)
{
	struct errand *errand = CONTAINER_OF(aborted, struct errand, aborted);

	if (errand->count == errand->capacity) {
		errand->capacity = MAX(2 * errand->capacity, 16);
		errand->spans =
			must_resize(errand->spans, errand->capacity, sizeof(*errand->spans));
	}
	errand->spans[errand->count++] =
		(struct aborted_span){producer_id, first_offset, INT64_MAX};
}

static int compare_spans(const void *a, const void *b)
{
	const struct aborted_span *x = a, *y = b;

	if (x->producer_id != y->producer_id)
		return x->producer_id < y->producer_id ? -1 : 1;
	return (x->first_offset > y->first_offset) - (x->first_offset < y->first_offset);
}

/* The producer's last span that starts at or before this offset, if it has not ended. */
static struct aborted_span *span_at(const struct errand *errand, int64_t producer_id,
				    int64_t offset)
{
	const struct aborted_span key = {producer_id, offset, 0};
	size_t low = 0;

	for (size_t high = errand->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_spans(&errand->spans[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	struct aborted_span *span = low > 0 ? &errand->spans[low - 1] : NULL;

	return span && span->producer_id == producer_id && offset < span->marker_offset ? span
											: NULL;
}

static bool is_aborted(const struct errand *errand, const uint8_t *batch)
{
	if (!batch_has(batch, BATCH_TRANSACTIONAL))
		return false;

	struct aborted_span *span =
		span_at(errand, batch_producer_id(batch), batch_base_offset(batch));
	if (span && batch_has(batch, BATCH_CONTROL))
		span->marker_offset = batch_base_offset(batch);
	return span && !batch_has(batch, BATCH_CONTROL);
}

static int find_aborted(struct pass *pass, const struct source *source, struct errand *errand)
{
	errand->aborted = (struct log_aborted){
		.op.done = errand_done,
		.offset = source->summary.base_offset,
		.end_offset = source->end_offset,
		.take = add_span,
	};
	errand->result = log_find_aborted(pass->log, &errand->aborted);

	int result = errand_wait(errand);
	if (errand->count > 0)
		qsort(errand->spans, errand->count, sizeof(*errand->spans), compare_spans);
	return result;
}

int source_read(struct pass *pass, const struct source *source,
		int (*take)(struct pass *pass, const struct source_batch *batch, void *context),
		void *context)
{
	struct path path =
		files_path(&pass->log->files, source->summary.base_offset, SEGMENT_SUFFIX);
	struct errand errand = {.task = pass->task};
	struct source_batch batch;
	struct scan scan;

	int result = scan_open(&scan, pass->task, path.text, source->summary.size);
	scan.next_offset = source->summary.base_offset;
	scan.end_offset = source->end_offset;
	if (result == 0)
		result = pass_interrupted(pass);
	if (result == 0)
		result = find_aborted(pass, source, &errand);
	while (result == 0 && (result = scan_next(&scan, &batch.bytes)) > 0) {
		batch.aborted = is_aborted(&errand, batch.bytes.data);
		pass_spend(pass, BATCH_HEADER_SIZE);
		result = pass_interrupted(pass);
		if (result == 0)
			result = take(pass, &batch, context);
	}
	scan_close(&scan);
	free(errand.spans);
	/* What looks like damage may be a truncation. */
	return result < 0 && pass_interrupted(pass) ? pass_interrupted(pass) : result;
}
