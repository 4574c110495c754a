#include <string.h>

#include "base/arena.h"
#include "base/random.h"
#include "tests/unit/unit.h"

static void test_heap_stays_within_its_limit(void **state UNUSED)
{
	struct random random = {unit_setting("MILLRACE_SEED", 1)};
	void *blocks[64] = {0};
	unsigned refusals = 0;
	struct heap heap;

	heap_init(&heap, MIB);
	for (int step = 0; step < 20000; step++) {
		void **block = &blocks[random_below(&random, ARRAY_SIZE(blocks))];
		size_t size = random_below(&random, (size_t)1 << random_below(&random, 20));

		heap_free(&heap, *block);
		size_t room = heap_room(&heap);
		*block = heap_allocate_zeroed(&heap, size);
		if (*block)
			assert_true(room - heap_room(&heap) >= size);
		else
			assert_true(room < size + size / 4 + 64);
		refusals += !*block;
		assert_true(heap.used + heap.cached <= MIB);
	}
	assert_true(refusals > 0);
	assert_null(heap_allocate(&heap, SIZE_MAX));

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		heap_free(&heap, blocks[i]);
	heap_trim(&heap);
	assert_int_equal(heap.used + heap.cached, 0);
}

static void test_arena_starts_in_place_and_stops_at_its_limit(void **state UNUSED)
{
	uint64_t space[4];
	struct arena arena;
	struct heap heap;

	heap_init(&heap, MIB);
	arena_init(&arena, &heap, 10000, space, sizeof(space));
	assert_ptr_equal(arena_allocate(&arena, 3, 1), &space[0]);
	assert_ptr_equal(arena_allocate(&arena, 3, 8), &space[1]);
	assert_int_equal(heap.used, 0);

	assert_null(arena_allocate(&arena, SIZE_MAX / 2, 4));
	assert_null(arena_allocate(&arena, 10001, 1));
	assert_non_null(arena_allocate(&arena, 9000, 1));
	assert_null(arena_allocate(&arena, 2000, 1));

	arena_release(&arena);
	assert_int_equal(heap.used, 0);
	heap_trim(&heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_heap_stays_within_its_limit),
		cmocka_unit_test(test_arena_starts_in_place_and_stops_at_its_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
