#include "perf/load/check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "perf/load/consumer.h"

#define TAIL_BYTES MIB

/* What has been read of one lane. */
struct lane_reading {
	bool begun;
	uint64_t next;
	uint64_t offset_sum;
};

struct reading {
	const struct producers *all;
	enum read_back extent;
	struct lane_reading *lanes; /* by producer, then by lane */
	uint64_t *records;
};

bool check_growth(const struct producers *all, const struct growth *growth)
{
	uint32_t count = all->topic->partition_count;
	uint64_t *acknowledged = must_allocate(count, sizeof(*acknowledged));

	for (uint64_t i = 0; i < all->workload->connections; i++)
		for (uint32_t j = 0; j < all->lane_count; j++)
			acknowledged[all->each[i].router.partitions[j]] +=
				all->each[i].lanes[j].acknowledged * all->payload->records;
	for (uint32_t i = 0; i < count; i++) {
		int64_t grown = growth->ends[i] - growth->starts[i];

		if (grown != (int64_t)acknowledged[i])
			loop_fail(all->cluster->loop,
				  "%s-%u grew by %" PRId64 " records, but %" PRIu64
				  " were acknowledged%s",
				  all->topic->name, i, grown, acknowledged[i],
				  grown > (int64_t)acknowledged[i]
					  ? "; is another client writing to it?"
					  : "");
	}
	free(acknowledged);
	return !all->cluster->loop->failed;
}

/* A tail starts anywhere, so its first batch is numbered by its distance from the lane's end. */
static uint64_t number_in_tail(const struct lane *lane, uint32_t records, const uint8_t *batch)
{
	uint64_t behind =
		(lane->acknowledged * records - (uint64_t)batch_base_sequence(batch)) & INT32_MAX;

	return lane->acknowledged - behind / records;
}

static const char *find_problem(struct reading *reading, uint32_t partition, struct slice batch)
{
	const struct producers *all = reading->all;
	const struct producer *producer = producers_find(all, batch_producer_id(batch.data));
	const struct lane *lane = producer ? producer_lane(producer, partition) : NULL;

	if (!lane)
		return "none of this run's producers sent it here";

	struct lane_reading *read = &reading->lanes[(producer - all->each) * all->lane_count +
						    (lane - producer->lanes)];
	if (!read->begun && reading->extent == READ_BACK_TAIL)
		read->next = number_in_tail(lane, all->payload->records, batch.data);
	read->begun = true;
	read->offset_sum += (uint64_t)batch_base_offset(batch.data);

	struct batch_name name = {producer->identity, partition, read->next++};
	return payload_difference(all->payload, &name, batch);
}

static void on_batch(struct consumer *consumer, uint32_t partition, struct slice batch)
{
	struct reading *reading = consumer->owner;
	const char *problem = find_problem(reading, partition, batch);

	if (problem)
		loop_fail(reading->all->cluster->loop, "%s-%u, the batch at offset %" PRId64 ": %s",
			  reading->all->topic->name, partition, batch_base_offset(batch.data),
			  problem);
	else
		*reading->records += reading->all->payload->records;
}

static void check_lanes(const struct reading *reading, const struct producer *producer)
{
	const struct producers *all = reading->all;

	for (uint32_t i = 0; i < all->lane_count; i++) {
		const struct lane_reading *read =
			&reading->lanes[(producer - all->each) * all->lane_count + i];
		const struct lane *lane = &producer->lanes[i];
		bool whole = reading->extent == READ_BACK_ALL;
		const char *problem = NULL;

		if ((whole || read->begun) && read->next != lane->acknowledged)
			problem = "the log does not end with the last batch that was acknowledged";
		else if (whole && read->offset_sum != lane->offset_sum)
			problem = "its batches are not at the offsets that were acknowledged";
		if (problem)
			loop_fail(all->cluster->loop, "%s-%u, producer %" PRId64 ": %s",
				  all->topic->name, producer->router.partitions[i],
				  producer->identity.id, problem);
	}
}

static int64_t *first_offsets(const struct reading *reading, const struct growth *growth)
{
	const struct payload *payload = reading->all->payload;
	uint32_t count = reading->all->topic->partition_count;
	int64_t tail = (int64_t)howmany(TAIL_BYTES, payload_batch_size(payload)) * payload->records;
	int64_t *offsets = must_allocate(count, sizeof(*offsets));

	for (uint32_t i = 0; i < count; i++)
		offsets[i] = reading->extent == READ_BACK_ALL
				     ? growth->starts[i]
				     : MAX(growth->starts[i], growth->ends[i] - tail);
	return offsets;
}

bool check_read_back(const struct producers *all, const struct growth *growth,
		     enum read_back extent, uint64_t *records)
{
	static const struct consumer_handler handler = {.batch = on_batch};
	struct loop *loop = all->cluster->loop;
	struct reading reading = {.all = all, .extent = extent, .records = records};
	struct consumer consumer;

	if (extent == READ_BACK_NONE)
		return true;
	reading.lanes =
		must_allocate(all->workload->connections * all->lane_count, sizeof(*reading.lanes));

	int64_t *starts = first_offsets(&reading, growth);
	consumer_start(&consumer, all->cluster, all->topic, starts, &handler, &reading);
	consumer_finish_at(&consumer, growth->ends);
	if (LOOP_UNTIL(loop, consumer_finished(&consumer)))
		for (uint64_t i = 0; i < all->workload->connections; i++)
			check_lanes(&reading, &all->each[i]);
	consumer_stop(&consumer);
	free(starts);
	free(reading.lanes);
	return !loop->failed;
}
