#include "tests/unit/protocol/workshop.h"

#include "base/check.h"

int workshop_open(void **state)
{
	struct workshop *shop = must_allocate(1, sizeof(*shop));

	heap_init(&shop->heap, WORKSHOP_HEAP);
	heap_init(&shop->supplies, GIB);
	codecs_init(&shop->codecs, &shop->heap);
	codecs_init(&shop->supply_codecs, &shop->supplies);
	arena_init(&shop->arena, &shop->supplies, GIB, NULL, 0);
	*state = shop;
	return 0;
}

int workshop_close(void **state)
{
	struct workshop *shop = *state;

	codecs_trim(&shop->codecs);
	codecs_trim(&shop->supply_codecs);
	arena_release(&shop->arena);

	size_t leaked = shop->heap.used + shop->supplies.used;
	heap_trim(&shop->heap);
	heap_trim(&shop->supplies);
	free(shop);
	assert_int_equal(leaked, 0);
	return 0;
}

uint8_t *workshop_zeros(struct workshop *shop, size_t size)
{
	uint8_t *bytes = arena_allocate(&shop->arena, 1, size);

	ASSERT(bytes);
	return memset(bytes, 0, size);
}

static struct slice keep(struct workshop *shop, struct slice bytes)
{
	return (struct slice){memcpy(workshop_zeros(shop, bytes.size), bytes.data, bytes.size),
			      bytes.size};
}

struct slice workshop_batch(struct workshop *shop, const struct batch_options *options,
			    const struct record *records, size_t count)
{
	struct batch_builder builder;
	struct slice batch;

	batch_builder_open(&builder, &shop->supply_codecs, options, NULL, 0);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(batch_builder_add(&builder, &records[i]), 0);
	assert_int_equal(batch_builder_finish(&builder, &batch), 0);
	batch = keep(shop, batch);
	batch_builder_close(&builder);
	return batch;
}

struct slice workshop_wrap(struct workshop *shop, enum codec codec, struct slice payload,
			   int32_t count)
{
	struct batch_options options = batch_options_default();
	size_t size = BATCH_HEADER_SIZE + payload.size;
	uint8_t *batch = workshop_zeros(shop, size);

	memcpy(batch, workshop_batch(shop, &options, NULL, 0).data, BATCH_HEADER_SIZE);
	memcpy(batch + BATCH_HEADER_SIZE, payload.data, payload.size);
	batch_set_length(batch, (int32_t)(size - BATCH_PREFIX_SIZE));
	batch_set_attributes(batch, codec);
	batch_set_record_count(batch, count);
	batch_set_last_offset_delta(batch, count - 1);
	batch_update_crc(batch);
	return (struct slice){batch, size};
}

struct slice workshop_compress(struct workshop *shop, enum codec codec, struct slice plain)
{
	struct byte_vector output = {.heap = &shop->supplies};
	struct compressor stream;

	if (codec == CODEC_NONE)
		return plain;
	compressor_open(&stream, &shop->supply_codecs, codec, CODEC_DEFAULT_LEVEL);
	assert_int_equal(compressor_write(&stream, plain, true, &output), 0);
	compressor_close(&stream);

	struct slice compressed = keep(shop, (struct slice){output.data, output.size});
	byte_vector_release(&output);
	return compressed;
}

static bool same_or_both_null(struct slice a, struct slice b)
{
	return slice_equal(a, b) && !a.data == !b.data;
}

bool records_equal(const struct record *a, const struct record *b)
{
	return a->offset == b->offset && a->timestamp == b->timestamp &&
	       same_or_both_null(a->key, b->key) && same_or_both_null(a->value, b->value) &&
	       a->header_count == b->header_count && slice_equal(a->headers, b->headers);
}
