#include "control/metadata/map.h"

#include "tests/unit/control/fixture.h"

#define KEYS 200
#define VERSIONS 6

struct item {
	struct map_entry entry;
	uint8_t key;
};

/* A map, and what it should hold. */
struct version {
	struct map map;
	const struct map_entry *entries[KEYS];
};

static uint64_t hashes[KEYS];
static size_t living;

static void destroy_item(struct map_entry *entry)
{
	living--;
	free(entry);
}

static void put(struct version *version, uint8_t key)
{
	struct item *item = must_allocate(1, sizeof(*item));

	*item = (struct item){{hashes[key], {&item->key, 1}, destroy_item, 0}, key};
	living++;
	version->entries[key] = &item->entry;
	map_put(&version->map, &item->entry);
}

static void check_contents(const struct version *version)
{
	struct map_cursor cursor = map_begin(&version->map);
	unsigned visits[KEYS] = {0};
	size_t count = 0;

	for (const struct map_entry *entry; (entry = map_next(&cursor)); count++)
		visits[entry->key.data[0]]++;
	assert_int_equal(version->map.count, count);
	for (uint8_t key = 0; key < KEYS; key++) {
		assert_ptr_equal(map_find(&version->map, hashes[key], (struct slice){&key, 1}),
				 version->entries[key]);
		assert_int_equal(visits[key], version->entries[key] != NULL);
	}
}

/* Applying the differences to one version's model must give the other's. */
static void apply_difference(void *context, const struct map_entry *before,
			     const struct map_entry *after)
{
	const struct map_entry **place =
		&((struct version *)context)->entries[(before ? before : after)->key.data[0]];

	assert_ptr_not_equal(before, after);
	assert_ptr_equal(*place, before);
	*place = after;
}

static void check_difference(const struct version *before, const struct version *after)
{
	struct version model = *before;

	map_compare(&before->map, &after->map, apply_difference, &model);
	assert_memory_equal(model.entries, after->entries, sizeof(model.entries));
}

static void change_at_random(struct random *random, struct version *version,
			     const struct version *other, unsigned put_share)
{
	uint8_t key = (uint8_t)random_below(random, KEYS);
	uint64_t choice = random_below(random, 100);

	if (choice < 3) {
		struct version copy = *other;

		copy.map = map_copy(&other->map);
		map_release(&version->map);
		*version = copy;
	} else if (choice < put_share) {
		put(version, key);
	} else {
		map_remove(&version->map, hashes[key], (struct slice){&key, 1});
		version->entries[key] = NULL;
	}
}

static void run_versions(struct random *random)
{
	/* Good hashes, those that agree until the last levels, and those that wholly collide. */
	static const uint64_t masks[] = {UINT64_MAX, UINT64_C(0xff) << 56, UINT64_C(1) << 63 | 0x21,
					 0};
	uint64_t mask = masks[random_below(random, ARRAY_SIZE(masks))];
	struct version versions[VERSIONS] = {0};

	for (size_t key = 0; key < KEYS; key++)
		hashes[key] = random_next(random) & mask;
	for (unsigned step = 0; step < 4000; step++) {
		struct version *version = &versions[random_below(random, VERSIONS)];
		const struct version *other = &versions[random_below(random, VERSIONS)];

		change_at_random(random, version, other, step < 2000 ? 80 : 5);
		if (step % 40)
			continue;
		check_contents(version);
		check_contents(other);
		check_difference(version, other);
	}
	for (size_t i = 0; i < VERSIONS; i++)
		map_release(&versions[i].map);
	assert_int_equal(living, 0);
}

static void test_every_copy_keeps_its_own_contents(void **state UNUSED)
{
	for_each_seed(30, run_versions);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_copy_keeps_its_own_contents),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
