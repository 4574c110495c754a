#include "perf/load/consumer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "protocol/batch.h"
#include "protocol/errors.h"
#include "protocol/messages/fetch.h"

/* The sizes are the Java consumer's defaults. */
#define PARTITION_BYTES MIB
#define FETCH_BYTES (50 * MIB)
#define FETCH_WAIT_MS 200

struct fetch_route {
	struct route route;
	uint32_t first; /* the member to ask for first: the last ones may find the reply full */
	struct fetch_request_partition *asked;
};

static struct consumer *consumer_of(const struct route *route)
{
	return CONTAINER_OF(route->router, struct consumer, router);
}

static bool wants(const struct consumer *consumer, uint32_t partition)
{
	return !consumer->ends || consumer->positions[partition] < consumer->ends[partition];
}

static int32_t list_wanted(struct fetch_route *in)
{
	const struct route *route = &in->route;
	const struct consumer *consumer = consumer_of(route);
	int32_t count = 0;

	for (uint32_t i = 0; i < route->member_count; i++) {
		uint32_t partition = route->members[(in->first + i) % route->member_count];

		if (!wants(consumer, partition))
			continue;

		struct fetch_request_partition *entry = &in->asked[count++];
		fetch_request_partition_init(entry);
		entry->index = (int32_t)partition;
		entry->offset = consumer->positions[partition];
		entry->max_bytes = PARTITION_BYTES;
	}
	in->first += FETCH_BYTES / PARTITION_BYTES;
	return count;
}

static void fetch(struct route *route)
{
	struct fetch_route *in = CONTAINER_OF(route, struct fetch_route, route);
	struct fetch_request request;

	if (!in->asked)
		in->asked = must_allocate(route->member_count, sizeof(*in->asked));

	struct fetch_request_topic topic = {
		.name = slice_of(route->router->topic->name),
		.id = route->router->topic->id,
		.partitions = in->asked,
		.partition_count = list_wanted(in),
	};
	if (topic.partition_count == 0)
		return;
	fetch_request_init(&request);
	request.max_wait_ms = FETCH_WAIT_MS;
	request.min_bytes = 1;
	request.max_bytes = FETCH_BYTES;
	request.topics = &topic;
	request.topic_count = 1;
	connection_send(&route->connection, API_FETCH, &request);
}

static void fail_at(struct consumer *consumer, uint32_t partition, const char *problem)
{
	loop_fail(consumer->router.cluster->loop, "%s-%u, offset %" PRId64 ": %s",
		  consumer->router.topic->name, partition, consumer->positions[partition], problem);
}

static void take_batches(struct consumer *consumer, uint32_t partition, struct slice rest)
{
	int64_t *position = &consumer->positions[partition];

	for (struct slice batch; wants(consumer, partition) && batch_next(&rest, &batch);) {
		int32_t last_delta = batch_last_offset_delta(batch.data);

		if (batch_base_offset(batch.data) != *position || last_delta < 0 ||
		    *position >= INT64_MAX - last_delta) {
			fail_at(consumer, partition, "the broker sent a batch of other offsets");
			return;
		}
		consumer->handler->batch(consumer, partition, batch);
		*position += (int64_t)last_delta + 1;
		consumer->records += (uint32_t)batch_record_count(batch.data);
		consumer->bytes += batch.size;
		consumer->progress_ns = consumer->router.cluster->loop->clock.now_ns;
		consumer->unfinished -= !wants(consumer, partition);
	}
}

static void take_partition(struct route *route, const struct fetch_response_partition *part)
{
	if (part->error_code != KAFKA_NONE)
		router_refused(route, part->index, part->error_code, (struct slice){0});
	else if ((uint32_t)part->index >= route->router->partition_count)
		router_misanswered(route);
	else
		take_batches(consumer_of(route), (uint32_t)part->index,
			     records_bytes(part->records));
}

static void check_progress(struct consumer *consumer)
{
	const struct cluster *cluster = consumer->router.cluster;

	if (!consumer->ends ||
	    cluster->loop->clock.now_ns - consumer->progress_ns < cluster->timeout_ns)
		return;
	for (uint32_t i = 0; i < consumer->router.partition_count; i++)
		if (wants(consumer, i))
			fail_at(consumer, i, "the log goes on, but the broker sends no more of it");
}

static void on_replied(struct route *route, const void *response)
{
	struct consumer *consumer = consumer_of(route);
	const struct fetch_response *reply = response;

	if (reply->error_code != KAFKA_NONE)
		router_refused(route, (int32_t)route->members[0], reply->error_code,
			       (struct slice){0});
	for (int32_t i = 0; i < reply->topic_count; i++)
		for (int32_t j = 0; j < reply->topics[i].partition_count && route->connection.ready;
		     j++)
			take_partition(route, &reply->topics[i].partitions[j]);
	if (consumer->handler->fetched)
		consumer->handler->fetched(consumer);
	check_progress(consumer);
	if (route->connection.ready) {
		router_progressed(&consumer->router);
		fetch(route);
	}
}

static void on_release(struct route *route)
{
	free(CONTAINER_OF(route, struct fetch_route, route)->asked);
}

static const struct router_ops router_ops = {
	.route_size = sizeof(struct fetch_route),
	.ready = fetch,
	.replied = on_replied,
	.release = on_release,
};

void consumer_start(struct consumer *consumer, struct cluster *cluster, const struct topic *topic,
		    const int64_t *starts, const struct consumer_handler *handler, void *owner)
{
	*consumer = (struct consumer){
		.router = {.ops = &router_ops,
			   .cluster = cluster,
			   .topic = topic,
			   .partition_count = topic->partition_count},
		.handler = handler,
		.owner = owner,
		.positions = must_allocate(topic->partition_count, sizeof(*starts)),
	};
	memcpy(consumer->positions, starts, topic->partition_count * sizeof(*starts));
	router_start(&consumer->router);
}

void consumer_stop(struct consumer *consumer)
{
	router_stop(&consumer->router);
	free(consumer->positions);
	consumer->positions = NULL;
}

void consumer_finish_at(struct consumer *consumer, const int64_t *ends)
{
	consumer->ends = ends;
	consumer->progress_ns = consumer->router.cluster->loop->clock.now_ns;
	for (uint32_t i = 0; i < consumer->router.partition_count; i++)
		consumer->unfinished += wants(consumer, i);
}
