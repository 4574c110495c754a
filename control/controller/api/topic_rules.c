#include "control/controller/api/topic_rules.h"

#include <stdlib.h>

#include "control/controller/elections.h"
#include "control/controller/placement.h"

#define INVALID_NAME "Topic name is invalid: "
#define INCLUDES "The manual partition assignment includes "
#define UNCORDON "'millrace cluster uncordon' undoes that."
#define UNABLE "Unable to replicate the partition %d time(s): "

struct verdict check_topic_name(struct exchange *exchange, struct slice name)
{
	const int16_t code = KAFKA_INVALID_TOPIC_EXCEPTION;

	if (topic_name_is_legal(name))
		return SUCCESS;
	if (!name.size)
		return VERDICT(code, INVALID_NAME "the empty string is not allowed");
	if (slice_equal(name, SLICE(".")) || slice_equal(name, SLICE("..")))
		return exchange_verdict(exchange, code, INVALID_NAME "'%.*s' is not allowed",
					QUOTED(name));
	if (name.size > TOPIC_NAME_MAX)
		return exchange_verdict(
			exchange, code,
			INVALID_NAME
			"the length of '%.*s' is longer than the max allowed length %d",
			QUOTED(name), TOPIC_NAME_MAX);
	return exchange_verdict(exchange, code,
				INVALID_NAME "'%.*s' contains one or more characters other than "
					     "ASCII alphanumerics, '.', '_' and '-'",
				QUOTED(name));
}

struct verdict check_replicas(struct exchange *exchange, struct broker_ids replicas,
			      struct broker_ids held)
{
	const int16_t code = KAFKA_INVALID_REPLICA_ASSIGNMENT;

	if (!replicas.count)
		return VERDICT(code, INCLUDES "an empty replica list.");
	for (size_t i = 0; i < replicas.count; i++) {
		int32_t id = replicas.items[i];

		if (!image_broker(exchange->image, id))
			return exchange_verdict(
				exchange, code,
				INCLUDES "broker %d, but no such broker is registered.", id);
		if (broker_ids_contain((struct broker_ids){replicas.items, i}, id))
			return exchange_verdict(exchange, code,
						INCLUDES "the broker %d more than once.", id);
		if (broker_is_cordoned(exchange->image, id) && !broker_ids_contain(held, id))
			return exchange_verdict(exchange, code,
						INCLUDES "broker %d, which is cordoned. " UNCORDON,
						id);
	}
	return SUCCESS;
}

struct verdict check_assignment(struct exchange *exchange, int32_t index,
				struct broker_ids replicas, int32_t replication_factor)
{
	const int16_t code = KAFKA_INVALID_REPLICA_ASSIGNMENT;
	struct verdict verdict = check_replicas(exchange, replicas, (struct broker_ids){0});
	bool any_active = false;

	if (verdict.code)
		return verdict;
	for (size_t i = 0; i < replicas.count; i++)
		any_active |= broker_is_active(exchange->image, replicas.items[i]);
	if (replicas.count != (size_t)replication_factor)
		return exchange_verdict(
			exchange, code,
			INCLUDES "a partition with %zu replica(s), but this is not consistent with "
				 "previous partitions, which have %d replica(s).",
			replicas.count, replication_factor);
	if (!any_active)
		return exchange_verdict(exchange, code,
					"All brokers specified in the manual partition assignment "
					"for partition %d are fenced or in controlled shutdown.",
					index);
	return SUCCESS;
}

static bool any_broker_is_active(const struct image *image)
{
	image_for_each_broker(broker, image)
		if (!broker->fenced)
			return true;
	return false;
}

struct verdict check_new_partitions(struct exchange *exchange,
				    const struct new_partitions *partitions)
{
	const struct image *image = exchange->image;
	int32_t factor = partitions->replication_factor;
	struct placement_choice choice = placement_choice(image);

	if (!any_broker_is_active(image))
		return exchange_verdict(exchange, KAFKA_INVALID_REPLICATION_FACTOR,
					UNABLE "All brokers are currently fenced.", factor);
	if ((size_t)factor > image->brokers.count)
		return exchange_verdict(exchange, KAFKA_INVALID_REPLICATION_FACTOR,
					UNABLE "The target replication factor of %d cannot be "
					       "reached because only %zu broker(s) are registered.",
					factor, factor, image->brokers.count);
	if (!partitions->assignments && (!choice.active_count || (size_t)factor > choice.count))
		return exchange_verdict(exchange, KAFKA_INVALID_REPLICATION_FACTOR,
					UNABLE "%zu of the %zu broker(s) are cordoned. " UNCORDON,
					factor, image->brokers.count - choice.count,
					image->brokers.count);
	if (image->partition_count + (size_t)partitions->count >
	    (size_t)image->settings->max_partitions)
		return exchange_verdict(exchange, KAFKA_POLICY_VIOLATION,
					"The cluster has %zu partition(s), and %d more would "
					"exceed max.partitions, which is %d.",
					image->partition_count, partitions->count,
					image->settings->max_partitions);
	return SUCCESS;
}

/* A new partition is empty, so every replica that is active is in sync. */
static void add_partition(struct exchange *exchange, struct uuid topic_id, int32_t index,
			  struct broker_ids replicas, int32_t *isr)
{
	struct partition_image partition = {.index = index, .replicas = replicas, .isr = {isr, 0}};

	for (size_t i = 0; i < replicas.count; i++)
		if (broker_is_active(exchange->image, replicas.items[i]))
			isr[partition.isr.count++] = replicas.items[i];
	partition.leader = isr[0];

	struct partition_record record = partition_record_of(topic_id, &partition);

	proposal_add(exchange->proposal, RECORD_PARTITION, &record);
}

void add_partitions(struct exchange *exchange, struct uuid topic_id,
		    const struct new_partitions *partitions)
{
	size_t factor = (size_t)partitions->replication_factor;
	int32_t first = image_topic_by_id(exchange->image, topic_id)->partition_count;
	int32_t *placed = must_allocate(2 * factor, sizeof(*placed));
	struct placement placement;

	/* Each topic starts at a random broker, and added partitions go on from where it left off.
	 */
	placement_begin(&placement, exchange->image,
			load_be16(topic_id.bytes + 14) + (uint32_t)first);
	for (int32_t i = 0; i < partitions->count; i++) {
		if (!partitions->assignments)
			placement_next(&placement, placed, factor);
		add_partition(exchange, topic_id, first + i,
			      partitions->assignments ? partitions->assignments[i]
						      : (struct broker_ids){placed, factor},
			      placed + factor);
	}
	placement_end(&placement);
	free(placed);
}
