#include "base/buffer.h"

#include <pthread.h>

#include "tests/unit/unit.h"

#define COUNT 8

static struct memory memory;
static struct buffer_pool pool;

static int set_up(void **state UNUSED)
{
	struct error error;

	memory = memory_system(-1);
	return buffer_pool_init(&pool, &memory, 4096, COUNT, &error);
}

static int tear_down(void **state UNUSED)
{
	assert_int_equal(buffer_pool_available(&pool), COUNT);
	assert_int_equal(pool.lent, 0);
	buffer_pool_destroy(&pool);
	return 0;
}

static void test_loan_outlives_owner(void **state UNUSED)
{
	struct buffer *buffer = buffer_get(&pool);

	assert_true(buffer_lend(buffer));
	buffer_retain(buffer);
	buffer_put(buffer);
	buffer_return(buffer);
	assert_int_equal(buffer_pool_available(&pool), COUNT - 1);
	buffer_return(buffer);
}

static void test_borrowers_cannot_take_the_whole_pool(void **state UNUSED)
{
	struct buffer *buffers[COUNT];

	for (int i = 0; i < COUNT; i++) {
		buffers[i] = buffer_get(&pool);
		assert_int_equal(buffer_lend(buffers[i]), i < COUNT / 2);
	}
	assert_null(buffer_get(&pool));

	/* A second loan of the same buffer pins nothing more. */
	assert_true(buffer_lend(buffers[0]));
	buffer_return(buffers[0]);

	for (int i = 0; i < COUNT; i++)
		buffer_put(buffers[i]);
	assert_int_equal(buffer_pool_available(&pool), COUNT / 2);
	for (int i = 0; i < COUNT / 2; i++)
		buffer_return(buffers[i]);
}

static void *return_loan(void *buffer)
{
	buffer_return(buffer);
	return NULL;
}

static void test_put_races_with_return(void **state UNUSED)
{
	for (int round = 0; round < 500; round++) {
		struct buffer *buffer = buffer_get(&pool);
		pthread_t borrower;

		assert_true(buffer_lend(buffer));
		assert_int_equal(pthread_create(&borrower, NULL, return_loan, buffer), 0);
		buffer_put(buffer);
		pthread_join(borrower, NULL);
		assert_int_equal(buffer_pool_available(&pool), COUNT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_loan_outlives_owner, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_borrowers_cannot_take_the_whole_pool, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_put_races_with_return, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
