/* What the APIs that make and change partitions have in common. */
#pragma once

#include "control/controller/api/exchange.h"

#define DUPLICATE_TOPIC VERDICT(KAFKA_INVALID_REQUEST, "Duplicate topic name.")
#define NO_SUCH_PARTITION VERDICT(KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "There is no such partition.")
#define TOO_MANY_PARTITIONS             \
	VERDICT(KAFKA_POLICY_VIOLATION, \
		"Excessively large number of partitions per request. The most is 10000.")
_Static_assert(PARTITIONS_PER_REQUEST_MAX == 10000, "the message states the limit");

struct new_partitions {
	int32_t count;
	int32_t replication_factor;
	const struct broker_ids *assignments; /* one for each, or NULL to have them placed */
};

struct verdict check_topic_name(struct exchange *exchange, struct slice name);

/* One partition's replicas, as a client chose them. It may keep those that it has `held`. */
struct verdict check_replicas(struct exchange *exchange, struct broker_ids replicas,
			      struct broker_ids held);

/* The same for a new partition. */
struct verdict check_assignment(struct exchange *exchange, int32_t index,
				struct broker_ids replicas, int32_t replication_factor);

/* Whether the cluster has the brokers and the room. */
struct verdict check_new_partitions(struct exchange *exchange,
				    const struct new_partitions *partitions);

void add_partitions(struct exchange *exchange, struct uuid topic_id,
		    const struct new_partitions *partitions);
