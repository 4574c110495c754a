#include "base/hash_table.h"

#include "tests/unit/unit.h"

#define COUNT 1000

static struct hash_link links[COUNT];

/* Entries 2n and 2n + 1 collide. */
static uint64_t hash_of(size_t index)
{
	size_t key = index / 2;

	return hash_bytes(&key, sizeof(key));
}

static bool holds(const struct hash_table *table, size_t index)
{
	hash_table_for_each_match(link, table, hash_of(index))
		if (link == &links[index])
			return true;
	return false;
}

static void test_entries_survive_growth_and_removal(void **state UNUSED)
{
	struct hash_table table = {0};
	size_t visited = 0;

	for (size_t i = 0; i < COUNT; i++) {
		assert_false(holds(&table, i));
		hash_table_insert(&table, &links[i], hash_of(i));
		assert_true(holds(&table, i));
	}
	hash_table_for_each(link, &table) {
		visited++;
		if ((link - links) % 3 == 0)
			hash_table_remove(&table, link);
	}
	assert_int_equal(visited, COUNT);
	assert_int_equal(table.count, COUNT * 2 / 3);
	for (size_t i = 0; i < COUNT; i++)
		assert_int_equal(holds(&table, i), i % 3 != 0);
	hash_table_destroy(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_entries_survive_growth_and_removal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
