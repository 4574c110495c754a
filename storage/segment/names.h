/* What the files in a partition's folder are called. A segment's are named by its base offset. */
#pragma once

#include "protocol/topic_name.h"
#include "storage/disk/io.h"

#define SEGMENT_SUFFIX ".log"
#define INDEX_SUFFIX ".seekindex"
#define SNAPSHOT_SUFFIX ".ledger" /* the ledger as it was when the segment began */
#define LEDGER_NAME "ledger"

struct path segment_path(const char *folder, int64_t base_offset, const char *suffix);

/* The rest of a name that starts with an offset, or NULL. */
const char *segment_name_parse(const char *name, int64_t *base_offset);

/* "TOPIC-PARTITION". */
struct partition_name {
	char text[TOPIC_NAME_MAX + sizeof("-2147483647")];
};

/* False unless the topic's name is one that Kafka allows, and so is safe in a path. */
bool partition_name_format(struct slice topic, int32_t partition,
			   struct partition_name *name) MUST_USE;
bool partition_name_parse(const char *name, struct slice *topic, int32_t *partition) MUST_USE;

bool name_ends_with(const char *name, const char *suffix);
