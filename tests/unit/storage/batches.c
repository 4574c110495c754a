#include "tests/unit/storage/batches.h"

#include "base/check.h"
#include "base/random.h"

static struct slice copy_of(struct slice bytes)
{
	return (struct slice){memcpy(must_allocate(bytes.size, 1), bytes.data, bytes.size),
			      bytes.size};
}

static struct batch_options options_of(const struct batch_plan *plan)
{
	struct batch_options options = batch_options_default();

	options.codec = plan->codec;
	if (plan->producer_id) {
		options.producer_id = plan->producer_id;
		options.producer_epoch = plan->epoch;
		options.base_sequence = plan->sequence;
		options.attributes = plan->transactional ? BATCH_TRANSACTIONAL : 0;
	}
	return options;
}

static void add_records(struct batch_builder *builder, const struct batch_plan *plan)
{
	struct random random = {plan->content};
	size_t size = plan->value_bytes / (plan->extra_records + 1);
	uint8_t *value = must_allocate(size + 1, 1);

	for (unsigned i = 0; i <= plan->extra_records; i++) {
		uint8_t key = random_below(&random, plan->keys);
		bool is_tombstone = plan->keys && random_below(&random, 4) == 0;
		const struct record record = {
			.offset = i,
			.timestamp = plan->timestamp + i,
			.key = plan->keys ? (struct slice){&key, 1} : (struct slice){0},
			.value = is_tombstone ? (struct slice){0} : (struct slice){value, size},
		};

		random_fill(&random, value, size);
		ASSERT(batch_builder_add(builder, &record) == 0);
	}
	free(value);
}

struct slice make_batch(struct batch_plan plan)
{
	const struct batch_options options = options_of(&plan);
	struct batch_builder builder;
	struct codecs codecs;
	struct heap heap;
	struct slice batch;

	heap_init(&heap, GIB);
	codecs_init(&codecs, &heap);
	batch_builder_open(&builder, &codecs, &options, NULL, 0);
	add_records(&builder, &plan);
	ASSERT(batch_builder_finish(&builder, &batch) == 0);
	batch = copy_of(batch);
	batch_builder_close(&builder);
	codecs_trim(&codecs);
	heap_trim(&heap);
	return batch;
}

struct slice make_marker(int64_t producer_id, int16_t epoch, struct marker marker,
			 int64_t timestamp)
{
	uint8_t space[MARKER_BATCH_SIZE];

	return copy_of(batch_write_marker(space, marker, producer_id, epoch, timestamp));
}

static bool take(struct log_read *read, struct buffer *buffer UNUSED, const uint8_t *data,
		 size_t size)
{
	struct gathering *gathering = CONTAINER_OF(read, struct gathering, read);

	if (gathering->room && gathering->size + size > gathering->room)
		return false;
	gathering->bytes = must_resize(gathering->bytes, gathering->size + size, 1);
	memcpy(gathering->bytes + gathering->size, data, size);
	gathering->size += size;
	return true;
}

static void done(struct log_op *op, int result)
{
	CONTAINER_OF(op, struct gathering, read.op)->result = result;
}

void gather(struct log *log, struct gathering *gathering)
{
	gathering->size = 0;
	gathering->read.op.done = done;
	gathering->read.take = take;
	gathering->result = log_read(log, &gathering->read);
}
