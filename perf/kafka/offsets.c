#include "perf/kafka/offsets.h"

#include <stdlib.h>

#include "perf/kafka/router.h"
#include "protocol/errors.h"
#include "protocol/messages/list_offsets.h"

#define UNKNOWN (-1)

struct listing {
	struct router router;
	enum log_edge edge;
	int64_t *offsets;
	uint32_t missing;
};

static void ask(struct route *route)
{
	struct listing *listing = CONTAINER_OF(route->router, struct listing, router);
	struct list_offsets_request_topic topic = {
		.name = slice_of(route->router->topic->name),
		.partitions = must_allocate(route->member_count, sizeof(*topic.partitions)),
		.partition_count = (int32_t)route->member_count,
	};
	struct list_offsets_request request = {
		.replica_id = -1, .topics = &topic, .topic_count = 1};

	for (uint32_t i = 0; i < route->member_count; i++) {
		list_offsets_request_partition_init(&topic.partitions[i]);
		topic.partitions[i].index = (int32_t)route->members[i];
		topic.partitions[i].timestamp = listing->edge;
	}
	connection_send(&route->connection, API_LIST_OFFSETS, &request);
	free(topic.partitions);
}

static void replied(struct route *route, const void *response)
{
	struct listing *listing = CONTAINER_OF(route->router, struct listing, router);
	const struct list_offsets_response *reply = response;

	if (reply->topic_count != 1 ||
	    (uint32_t)reply->topics[0].partition_count != route->member_count) {
		router_misanswered(route);
		return;
	}
	for (uint32_t i = 0; i < route->member_count && route->connection.ready; i++) {
		const struct list_offsets_response_partition *part =
			&reply->topics[0].partitions[i];

		if (part->error_code != KAFKA_NONE) {
			router_refused(route, part->index, part->error_code, (struct slice){0});
		} else if ((uint32_t)part->index >= listing->router.partition_count ||
			   part->offset < 0) {
			router_misanswered(route);
		} else if (listing->offsets[part->index] == UNKNOWN) {
			listing->offsets[part->index] = part->offset;
			listing->missing--;
			router_progressed(route->router);
		}
	}
}

static const struct router_ops ops = {
	.route_size = sizeof(struct route),
	.ready = ask,
	.replied = replied,
};

int64_t *offsets_list(struct cluster *cluster, const struct topic *topic, enum log_edge edge)
{
	struct listing listing = {
		.router = {.ops = &ops,
			   .cluster = cluster,
			   .topic = topic,
			   .partition_count = topic->partition_count},
		.edge = edge,
		.offsets = must_allocate(topic->partition_count, sizeof(int64_t)),
		.missing = topic->partition_count,
	};

	for (uint32_t i = 0; i < topic->partition_count; i++)
		listing.offsets[i] = UNKNOWN;
	router_start(&listing.router);

	bool listed = LOOP_UNTIL(cluster->loop, listing.missing == 0);
	router_stop(&listing.router);
	if (listed)
		return listing.offsets;
	free(listing.offsets);
	return NULL;
}
