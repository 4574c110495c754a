/* What compaction may remove, and the table of keys that a consumer must end up with regardless. */
#pragma once

#include "tests/unit/storage/model.h"
#include "tests/unit/storage/rig.h"

#define TABLE_KEYS 32
#define TABLE_PRODUCERS 8

/* Whether `left`, which may be empty, is something that compaction could leave of a batch. */
bool table_allows(const struct model *model, size_t index, struct slice left);

/* For each key, one more than the offset of its value; 0 if it has none. */
struct table {
	int64_t values[TABLE_KEYS];
};

/* Takes in a read as Kafka's consumer does under read_committed. */
void table_consume(struct table *table, struct owner *owner, const struct gathering *gathering);
const char *table_check(const struct table *table, const struct model *model,
			const struct log_offsets *offsets);
