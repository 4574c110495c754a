#include "base/uring.h"

#include "tests/unit/unit.h"

#define COUNT 200

static struct uring_op ops[COUNT];
static size_t completed;

static void done(struct uring_op *op, int result, unsigned cqe_flags UNUSED)
{
	assert_int_equal(result, 0);
	assert_ptr_equal(op, &ops[completed++]);
}

static void test_more_entries_than_the_ring_holds(void **state UNUSED)
{
	struct error error;
	struct uring uring;

	assert_int_equal(uring_init(&uring, 4, NULL, &error), 0);
	for (size_t i = 0; i < COUNT; i++) {
		ops[i].done = done;
		io_uring_prep_nop(uring_prepare(&uring, &ops[i]));
	}
	while (uring_submit(&uring))
		;
	while (uring_reap(&uring, 7))
		;
	assert_int_equal(completed, COUNT);
	uring_destroy(&uring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_more_entries_than_the_ring_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
