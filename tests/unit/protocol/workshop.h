/* A heap and its codecs for one test, checked for leaks at its end, and batches made to order. */
#pragma once

#include "base/arena.h"
#include "protocol/batch_builder.h"
#include "tests/unit/protocol/support.h"

#define WORKSHOP_HEAP (256 * MIB)
#define NOW_MS INT64_C(1700000000000)

struct workshop {
	struct heap heap;
	struct codecs codecs;
	struct heap supplies; /* for the test's own batches, so that they do not count in `heap` */
	struct codecs supply_codecs;
	struct arena arena; /* likewise */
};

int workshop_open(void **state);
int workshop_close(void **state);
#define workshop_test(test) cmocka_unit_test_setup_teardown(test, workshop_open, workshop_close)

/* These last until the end of the test, and may be written to. */
uint8_t *workshop_zeros(struct workshop *shop, size_t size);
struct slice workshop_batch(struct workshop *shop, const struct batch_options *options,
			    const struct record *records, size_t count);

/* A batch with a sound header around bytes that are already in the codec's format. */
struct slice workshop_wrap(struct workshop *shop, enum codec codec, struct slice payload,
			   int32_t count);
struct slice workshop_compress(struct workshop *shop, enum codec codec, struct slice plain);

bool records_equal(const struct record *a, const struct record *b);
