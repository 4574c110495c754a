#include "perf/load/producers.h"

#include <stdlib.h>

#include "perf/load/request.h"
#include "protocol/errors.h"
#include "protocol/messages/produce.h"

#define PACER_BURST 1024

struct produce_route {
	struct route route;
	uint32_t cursor;		  /* the member that gets the next batch */
	uint64_t to_resend;		  /* batches */
	uint32_t batch_counts[LANE_RING]; /* of the requests in flight, by correlation id */
	struct request request;
};

static struct producer *producer_of(const struct route *route)
{
	return CONTAINER_OF(route->router, struct producer, router);
}

static struct produce_route *produce_route_of(struct route *route)
{
	return CONTAINER_OF(route, struct produce_route, route);
}

static uint64_t now_ns(const struct producers *all)
{
	return all->cluster->loop->clock.now_ns;
}

/* Request n of the schedule is for producer n modulo their count. */
static uint64_t schedule_ns(const struct producers *all, uint64_t n)
{
	uint64_t rate = all->workload->rate;

	return all->began_ns + n / rate * NS_PER_S + n % rate * NS_PER_S / rate;
}

static uint64_t due_ns(const struct producer *producer, uint64_t request)
{
	const struct producers *all = producer->all;

	return schedule_ns(all,
			   request * all->workload->connections + (uint64_t)(producer - all->each));
}

static bool shape(struct produce_route *out, uint32_t batches)
{
	struct producers *all = producer_of(&out->route)->all;

	out->batch_counts[out->route.connection.sent % LANE_RING] = batches;
	return likely(out->request.slot_count == batches) ||
	       request_shape(&out->request, &out->route.connection, all->cluster, all->topic,
			     all->payload, batches);
}

static void fill(struct produce_route *out, uint32_t slot, uint32_t lane_index)
{
	struct producer *producer = producer_of(&out->route);
	struct lane *lane = &producer->lanes[lane_index];
	struct batch_name name = {producer->identity, producer->router.partitions[lane_index],
				  lane->next++};

	request_fill(&out->request, slot, &name, out->route.connection.loop->clock.wall_ms,
		     lane->due_ns[name.number % LANE_RING]);
}

static bool resend(struct produce_route *out)
{
	struct route *route = &out->route;
	struct producer *producer = producer_of(route);
	uint32_t batches = 0;

	for (uint32_t i = 0; i < route->member_count; i++)
		batches += producer->lanes[route->members[i]].next <
			   producer->lanes[route->members[i]].issued;
	batches = MIN(batches, (uint32_t)producer->all->workload->batches);
	if (!shape(out, batches))
		return false;
	for (uint32_t i = 0, slot = 0; slot < batches; i++)
		if (producer->lanes[route->members[i]].next <
		    producer->lanes[route->members[i]].issued)
			fill(out, slot++, route->members[i]);
	out->to_resend -= batches;
	return true;
}

static bool issue(struct produce_route *out)
{
	struct route *route = &out->route;
	struct producer *producer = producer_of(route);
	struct producers *all = producer->all;
	uint32_t batches = MIN(route->member_count, (uint32_t)all->workload->batches);

	if (all->issued_records >= all->record_limit) {
		all->held = true;
		return false;
	}
	if ((all->workload->rate && producer->started == producer->fallen_due) ||
	    !shape(out, batches))
		return false;

	uint64_t due = all->workload->rate ? due_ns(producer, producer->started++) : now_ns(all);
	for (uint32_t slot = 0; slot < batches; slot++) {
		uint32_t index = route->members[out->cursor];
		struct lane *lane = &producer->lanes[index];

		lane->due_ns[lane->issued++ % LANE_RING] = due;
		fill(out, slot, index);
		out->cursor = out->cursor + 1 < route->member_count ? out->cursor + 1 : 0;
	}
	all->issued_records += (uint64_t)batches * all->payload->records;
	return true;
}

/* Returns whether it sent anything. */
static bool pump(struct route *route)
{
	struct produce_route *out = produce_route_of(route);
	struct connection *connection = &route->connection;
	uint64_t window = producer_of(route)->all->workload->in_flight;
	uint32_t sent = connection->sent;

	while (connection->ready && connection_in_flight(connection) < window &&
	       out->request.pieces_left == 0 && (out->to_resend ? resend(out) : issue(out)))
		request_send(&out->request, connection);
	return connection->sent != sent;
}

static void pump_producer(struct producer *producer)
{
	struct list *routes = &producer->router.routes;
	struct link *first_served = NULL;

	list_for_each(at, routes)
		if (pump(CONTAINER_OF(at, struct route, link)) && !first_served)
			first_served = at;
	/* Its brokers take turns at the requests that fall due. */
	if (first_served) {
		link_remove(first_served);
		list_append(routes, first_served);
	}
}

static void on_ready(struct route *route)
{
	struct produce_route *out = produce_route_of(route);
	struct producer *producer = producer_of(route);

	for (uint32_t i = 0; i < route->member_count; i++) {
		struct lane *lane = &producer->lanes[route->members[i]];

		lane->next = lane->acknowledged;
		out->to_resend += lane->issued - lane->acknowledged;
	}
	pump(route);
}

static void on_writable(struct route *route)
{
	request_continue(&produce_route_of(route)->request, route->connection.stream);
	pump(route);
}

/* Returns when the batch fell due, or 0 if it was not accepted. */
static uint64_t acknowledge(struct route *route, const struct produce_response_partition *answer)
{
	struct producer *producer = producer_of(route);
	struct lane *lane = producer_lane(producer, (uint32_t)answer->index);

	if (unlikely(!lane || lane->acknowledged == lane->next)) {
		router_misanswered(route);
		return 0;
	}
	if (unlikely(answer->error_code != KAFKA_NONE)) {
		router_refused(route, answer->index, answer->error_code, answer->error_message);
		return 0;
	}
	router_progressed(&producer->router);
	producer->all->acknowledged_records += producer->all->payload->records;
	lane->offset_sum += (uint64_t)answer->base_offset;
	return lane->due_ns[lane->acknowledged++ % LANE_RING];
}

static void on_replied(struct route *route, const void *response)
{
	const struct produce_response *reply = response;
	struct producers *all = producer_of(route)->all;
	uint32_t batches =
		produce_route_of(route)->batch_counts[(route->connection.answered - 1) % LANE_RING];
	uint64_t earliest_ns = UINT64_MAX;

	if (unlikely(reply->topic_count != 1 ||
		     (uint32_t)reply->topics[0].partition_count != batches)) {
		router_misanswered(route);
		return;
	}
	for (uint32_t i = 0; i < batches; i++) {
		uint64_t due = acknowledge(route, &reply->topics[0].partitions[i]);

		if (unlikely(due == 0))
			return;
		earliest_ns = MIN(earliest_ns, due);
	}
	all->acknowledged_requests++;
	hdr_record(&all->latency, now_ns(all) - earliest_ns);
	pump(route);
}

static void on_release(struct route *route)
{
	request_destroy(&produce_route_of(route)->request);
}

static const struct router_ops router_ops = {
	.route_size = sizeof(struct produce_route),
	.ready = on_ready,
	.replied = on_replied,
	.writable = on_writable,
	.release = on_release,
};

static int compare_leaders(const void *left, const void *right, void *context)
{
	const int32_t *leaders = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	if (leaders[a] != leaders[b])
		return leaders[a] < leaders[b] ? -1 : 1;
	return (a > b) - (a < b);
}

/* Neighbours share a leader, so that most producers need only one connection. */
static void order_partitions(struct producers *all)
{
	uint32_t count = all->topic->partition_count;

	all->order = must_allocate(2 * (size_t)count, sizeof(*all->order));
	all->places = must_allocate(count, sizeof(*all->places));
	for (uint32_t i = 0; i < count; i++)
		all->order[i] = i;
	qsort_r(all->order, count, sizeof(*all->order), compare_leaders, all->topic->leaders);
	for (uint32_t i = 0; i < count; i++) {
		all->order[count + i] = all->order[i];
		all->places[all->order[i]] = i;
	}
}

static bool open_producer(struct producers *all, uint64_t index)
{
	struct producer *producer = &all->each[index];

	if (!admin_new_producer(all->cluster, &producer->identity))
		return false;
	producer->all = all;
	producer->first_place = (uint32_t)(index * all->lane_count % all->topic->partition_count);
	producer->lanes = must_allocate(all->lane_count, sizeof(*producer->lanes));
	producer->router = (struct router){
		.ops = &router_ops,
		.cluster = all->cluster,
		.topic = all->topic,
		.partitions = all->order + producer->first_place,
		.partition_count = all->lane_count,
	};
	hash_table_insert(&all->by_id, &producer->by_id, (uint64_t)producer->identity.id);
	router_start(&producer->router);
	return LOOP_UNTIL(all->cluster->loop, router_ready(&producer->router));
}

bool producers_open(struct producers *all, struct cluster *cluster, const struct topic *topic,
		    const struct workload *workload, const struct payload *payload)
{
	all->cluster = cluster;
	all->topic = topic;
	all->workload = workload;
	all->payload = payload;
	all->lane_count = (uint32_t)MAX(workload->batches,
					howmany(topic->partition_count, workload->connections));
	ASSERT(all->lane_count <= topic->partition_count);
	all->each = must_allocate(workload->connections, sizeof(*all->each));
	order_partitions(all);
	for (uint64_t i = 0; i < workload->connections; i++)
		if (!open_producer(all, i))
			return false;
	return true;
}

void producers_destroy(struct producers *all)
{
	if (!all->each)
		return;
	all->cluster->loop->alarm = NULL;
	for (uint64_t i = 0; i < all->workload->connections; i++) {
		router_stop(&all->each[i].router);
		free(all->each[i].lanes);
	}
	hash_table_destroy(&all->by_id);
	free(all->each);
	free(all->order);
	free(all->places);
	all->each = NULL;
}

static void pace(struct alarm *alarm)
{
	struct producers *all = CONTAINER_OF(alarm, struct producers, pacer);

	for (unsigned i = 0; i < PACER_BURST && alarm->due_ns <= now_ns(all); i++) {
		struct producer *producer = &all->each[all->scheduled % all->workload->connections];

		hdr_record(&all->lateness, now_ns(all) - alarm->due_ns);
		producer->fallen_due++;
		pump_producer(producer);
		alarm->due_ns = schedule_ns(all, ++all->scheduled);
	}
}

void producers_start(struct producers *all, uint64_t record_limit)
{
	all->began_ns = now_ns(all);
	if (all->workload->rate) {
		all->pacer = (struct alarm){all->began_ns, pace};
		all->cluster->loop->alarm = &all->pacer;
	}
	all->held = true;
	producers_allow(all, record_limit);
}

void producers_allow(struct producers *all, uint64_t record_limit)
{
	uint64_t count = all->workload->connections;

	all->record_limit = record_limit;
	if (!all->held || all->issued_records >= record_limit)
		return;
	all->held = false;
	for (uint64_t i = 0; i < count && !all->held; i++)
		pump_producer(&all->each[all->next_released++ % count]);
}

uint64_t producers_stop(struct producers *all, uint64_t since_ns)
{
	bool owes = all->workload->rate && all->issued_records < all->record_limit;
	uint64_t unsent = 0;

	all->record_limit = 0;
	all->cluster->loop->alarm = NULL;
	for (uint64_t i = 0; owes && i < all->workload->connections; i++) {
		struct producer *producer = &all->each[i];

		for (uint64_t due; (due = due_ns(producer, producer->started)) <= now_ns(all);
		     producer->started++, unsent++)
			if (due >= since_ns)
				hdr_record(&all->latency, now_ns(all) - due);
	}
	return unsent;
}

uint64_t producers_retries(const struct producers *all)
{
	uint64_t retries = 0;

	for (uint64_t i = 0; i < all->workload->connections; i++)
		retries += all->each[i].router.retries;
	return retries;
}

struct producer *producers_find(const struct producers *all, int64_t id)
{
	struct hash_link *link = hash_table_find(&all->by_id, (uint64_t)id);

	return link ? CONTAINER_OF(link, struct producer, by_id) : NULL;
}

struct lane *producer_lane(const struct producer *producer, uint32_t partition)
{
	const struct producers *all = producer->all;
	uint32_t count = all->topic->partition_count;

	if (partition >= count)
		return NULL;

	uint32_t place = all->places[partition];
	uint32_t index =
		place + (place < producer->first_place ? count : 0) - producer->first_place;
	return index < all->lane_count ? &producer->lanes[index] : NULL;
}
