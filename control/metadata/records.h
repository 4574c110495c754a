/* The kinds of record, and what each does to an image. */
#pragma once

#include "control/metadata/draft.h"
#include "control/metadata/record_types.h"

/* The feature whose level says which kinds and versions of record may be written. */
#define METADATA_FEATURE "millrace.metadata"
#define METADATA_LEVEL 1

/* These numbers are on disk, so none is ever changed or used again. */
#define RECORD_KINDS(X)                    \
	X(CLUSTER, cluster, 1)             \
	X(CONTROLLER, controller, 2)       \
	X(FEATURE, feature, 3)             \
	X(BROKER, broker, 4)               \
	X(FENCE, fence, 5)                 \
	X(BROKER_CONFIG, broker_config, 6) \
	X(TOPIC, topic, 7)                 \
	X(TOPIC_CONFIG, topic_config, 8)   \
	X(PARTITION, partition, 9)         \
	X(DELETION, deletion, 10)          \
	X(PURGE, purge, 11)                \
	X(PRODUCER_IDS, producer_ids, 12)

/* RECORD_TOPIC is the kind of a struct topic_record, and so on. */
enum record_kind {
#define X(NAME, name, number) RECORD_##NAME = (number),
	RECORD_KINDS(X)
#undef X
};

/* Room for a record of any kind. */
union any_record {
#define X(NAME, name, number) struct name##_record name;
	RECORD_KINDS(X)
#undef X
};

/* NULL for a kind that this release does not know. */
const struct message_type *record_type(uint32_t kind);

/* Returns NULL, or else why the record does not fit the draft, which is then unchanged. */
const char *record_apply(struct draft *draft, enum record_kind kind, const void *record) MUST_USE;

/* Borrows the partition's arrays. */
struct partition_record partition_record_of(struct uuid topic_id,
					    const struct partition_image *partition);

/* Borrows the endpoint's strings. */
struct broker_record_endpoint endpoint_record_of(const struct broker_endpoint *endpoint);
