#include "base/byte_queue.h"

#include <string.h>

#include "base/random.h"
#include "tests/unit/unit.h"

#define CHUNK_SIZE 64
#define CHUNKS 16
#define PERIOD 251

/* Byte n of the stream is n % PERIOD, so any run of it can be lent from one buffer. */
static void expect_stream(const struct byte_queue *queue, size_t start)
{
	size_t at = start;

	for (const struct span *span = queue->first; span; span = span->next)
		for (uint32_t i = 0; i < span->size; i++, at++)
			assert_int_equal(span->data[i], at % PERIOD);
	assert_int_equal(at - start, queue->size);
}

static void test_copies_and_loans_keep_their_order(void **state UNUSED)
{
	struct random random = {unit_setting("MILLRACE_SEED", 1)};
	struct memory memory = memory_system(-1);
	struct byte_queue queue = {0};
	struct buffer_pool lender;
	struct span_pool pool;
	struct error error;
	size_t start = 0;
	unsigned refusals = 0;

	assert_int_equal(span_pool_init(&pool, &memory, CHUNK_SIZE, CHUNKS, &error), 0);
	assert_int_equal(buffer_pool_init(&lender, &memory, 1024, 2, &error), 0);
	struct buffer *source = buffer_get(&lender);
	for (size_t i = 0; i < 1024; i++)
		source->data[i] = i % PERIOD;
	assert_true(buffer_lend(source));

	for (int step = 0; step < 3000; step++) {
		struct loan next = {source, source->data + (start + queue.size) % PERIOD,
				    random_below(&random, 200)};
		uint64_t choice = random_below(&random, 20);

		if (choice == 0) {
			size_t size = random_below(&random, queue.size + 1);

			byte_queue_consume(&queue, &pool, size);
			start += size;
		} else if (choice % 2) {
			refusals +=
				byte_queue_append(&queue, &pool, next.data, next.size) < next.size;
		} else {
			refusals += !byte_queue_append_loan(&queue, &pool, &next);
		}
		expect_stream(&queue, start);
	}
	assert_true(refusals > 0);

	byte_queue_clear(&queue, &pool);
	buffer_return(source);
	assert_false(buffer_on_loan(source));
	assert_null(queue.first);
	assert_int_equal(pool.used, 0);
	assert_int_equal(buffer_pool_available(&pool.chunks), CHUNKS);
	span_pool_destroy(&pool);
	buffer_pool_destroy(&lender);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_copies_and_loans_keep_their_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
