/* The kinds of record, and what each does to an image. */
#pragma once

#include "control/metadata/draft.h"
#include "control/metadata/record_types.h"

/* The feature whose level says which kinds and versions of record may be written. */
#define METADATA_FEATURE "millrace.metadata"
#define METADATA_LEVEL 2

/*
 * Each kind with its number, which is on disk and so is never changed or used again, and the level
 * from which it may be written.
 */
#define RECORD_KINDS(X)                       \
	X(CLUSTER, cluster, 1, 1)             \
	X(CONTROLLER, controller, 2, 1)       \
	X(FEATURE, feature, 3, 1)             \
	X(BROKER, broker, 4, 1)               \
	X(FENCE, fence, 5, 1)                 \
	X(BROKER_CONFIG, broker_config, 6, 1) \
	X(TOPIC, topic, 7, 1)                 \
	X(TOPIC_CONFIG, topic_config, 8, 1)   \
	X(PARTITION, partition, 9, 1)         \
	X(DELETION, deletion, 10, 1)          \
	X(PURGE, purge, 11, 1)                \
	X(PRODUCER_IDS, producer_ids, 12, 1)  \
	X(ACL, acl, 13, 2)                    \
	X(QUOTA, quota, 14, 2)                \
	X(CREDENTIAL, credential, 15, 2)      \
	X(TOKEN, token, 16, 2)                \
	X(KEY_VALUE, key_value, 17, 2)        \
	X(NODE, node, 18, 1)                  \
	X(DEPARTURE, departure, 19, 1)        \
	X(CORDON, cordon, 20, 1)

/* RECORD_TOPIC is the kind of a struct topic_record, and so on. */
enum record_kind {
#define X(NAME, name, number, level) RECORD_##NAME = (number),
	RECORD_KINDS(X)
#undef X
};

/* Room for a record of any kind. */
union any_record {
#define X(NAME, name, number, level) struct name##_record name;
	RECORD_KINDS(X)
#undef X
};

/* NULL for a kind that this release does not know. */
const struct message_type *record_type(uint32_t kind);

/* Whether the cluster's metadata level has reached that of the kind. */
bool record_is_allowed(const struct image *image, enum record_kind kind);

/* Returns NULL, or else why the record does not fit the draft, which is then unchanged. */
const char *record_apply(struct draft *draft, enum record_kind kind, const void *record) MUST_USE;

/* Borrows the partition's arrays. */
struct partition_record partition_record_of(struct uuid topic_id,
					    const struct partition_image *partition);

/* Borrows the endpoint's strings. */
struct broker_record_endpoint endpoint_record_of(const struct broker_endpoint *endpoint);
