#include "tests/unit/protocol/shape.h"

/* A field as a run of items, however it is held. The count is -1 for null. */
struct items {
	uint8_t *first;
	int32_t count;
};

static struct items items_of(const struct shape_field *field, const void *value)
{
	uint8_t *member = (uint8_t *)value + field->offset;

	if (field->count_offset)
		return (struct items){*(void **)member, *(const int32_t *)((const uint8_t *)value +
									   field->count_offset)};
	if (field->is_pointer)
		return (struct items){*(void **)member, *(void **)member ? 1 : -1};
	return (struct items){member, 1};
}

static bool one_in(struct sampler *sampler, uint64_t odds)
{
	return random_below(&sampler->random, odds) == 0;
}

static void *allocate(struct sampler *sampler, size_t count, size_t size)
{
	void *memory = arena_allocate(sampler->arena, count, size);

	ASSERT(memory);
	return memory;
}

/* Some are just either side of needing a second byte for their size. */
static struct slice random_bytes(struct sampler *sampler)
{
	size_t size = random_below(&sampler->random, 4) + (one_in(sampler, 16) ? 125 : 0);
	uint8_t *data = allocate(sampler, 1, size);

	random_fill(&sampler->random, data, size);
	return (struct slice){data, size};
}

static void fill_item(const struct shape_field *field, void *item, bool null,
		      struct sampler *sampler)
{
	switch (field->kind) {
	case SHAPE_FIXED:
		random_fill(&sampler->random, item, field->item_size);
		break;
	case SHAPE_BOOL:
		*(bool *)item = one_in(sampler, 2);
		break;
	case SHAPE_SLICE:
		*(struct slice *)item = null ? (struct slice){0} : random_bytes(sampler);
		break;
	case SHAPE_RECORDS:
		*(struct records *)item =
			records_of(null ? (struct slice){0} : random_bytes(sampler));
		break;
	case SHAPE_STRUCT:
		shape_fill(field->item, item, sampler);
		break;
	}
}

static void fill_field(const struct shape_field *field, uint8_t *value, struct sampler *sampler)
{
	bool null = sampler->version >= field->null_since && one_in(sampler, 4);

	if (!field->count_offset && !field->is_pointer) {
		fill_item(field, value + field->offset, null, sampler);
		return;
	}

	int32_t count = field->is_pointer ? 1 : (int32_t)random_below(&sampler->random, 3);
	uint8_t *items = null ? NULL : allocate(sampler, (size_t)count, field->item_size);
	*(void **)(value + field->offset) = items;
	if (field->count_offset)
		*(int32_t *)(value + field->count_offset) = null ? -1 : count;
	for (int32_t i = 0; items && i < count; i++)
		fill_item(field, items + i * field->item_size, false, sampler);
}

void shape_fill(const struct shape *shape, void *value, struct sampler *sampler)
{
	shape->init(value);
	for (const struct shape_field *field = shape->fields; field->name; field++)
		if (sampler->version >= field->since && sampler->version <= field->until &&
		    !(field->tagged && one_in(sampler, 3)))
			fill_field(field, value, sampler);
}

static const char *item_difference(const struct shape_field *field, const void *a, const void *b,
				   int16_t version)
{
	if (field->kind == SHAPE_STRUCT)
		return shape_difference(field->item, a, b, version);
	if (field->kind == SHAPE_FIXED || field->kind == SHAPE_BOOL)
		return memcmp(a, b, field->item_size) != 0 ? field->name : NULL;

	bool records = field->kind == SHAPE_RECORDS;
	struct slice x =
		records ? records_bytes(*(const struct records *)a) : *(const struct slice *)a;
	struct slice y =
		records ? records_bytes(*(const struct records *)b) : *(const struct slice *)b;
	bool same = slice_equal(x, y) && (version < field->null_since || !x.data == !y.data);
	return same ? NULL : field->name;
}

const char *shape_difference(const struct shape *shape, const void *a, const void *b,
			     int16_t version)
{
	const char *found = NULL;

	for (const struct shape_field *field = shape->fields; field->name && !found; field++) {
		struct items x = items_of(field, a), y = items_of(field, b);

		if (x.count != y.count)
			return field->name;
		for (int32_t i = 0; i < x.count && !found; i++)
			found = item_difference(field, x.first + i * field->item_size,
						y.first + i * field->item_size, version);
	}
	return found;
}
