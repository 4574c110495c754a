/* Batches to append, and a read that gathers what it is given. */
#pragma once

#include <stdlib.h>

#include "protocol/batch_builder.h"
#include "storage/log.h"

/* Zero means one record with no value, at time 0, from no producer. */
struct batch_plan {
	unsigned extra_records; /* each one millisecond later than the last */
	size_t value_bytes;	/* in all */
	uint64_t content;	/* seeds the values */
	int64_t timestamp;
	int64_t producer_id; /* 0 for none */
	int16_t epoch;
	int32_t sequence;
	bool transactional;
	enum codec codec;
	unsigned
		keys; /* if not 0, records have one-byte keys below this, and some are tombstones */
};

/* The caller frees these. */
struct slice make_batch(struct batch_plan plan);
struct slice make_marker(int64_t producer_id, int16_t epoch, struct marker marker,
			 int64_t timestamp);

static inline void free_batch(struct slice batch)
{
	free((void *)batch.data);
}

/* Zero it, and set the limits in `read`. The caller frees `bytes`. */
struct gathering {
	struct log_read read;
	uint8_t *bytes;
	size_t size;
	size_t room; /* it refuses more than this, unless it is 0 */
	int result;  /* LOG_PENDING until there is one */
};

void gather(struct log *log, struct gathering *gathering);
