/* Takes calls to their machines, and replies back once what they depend on is committed. */
#include "dataplane/coordinator/coordinator.h"

/* New calls are refused while this much waits to be appended. */
#define QUEUED_BYTES_MAX (4 * MIB)

static struct coordinator_visit *visit_of(struct link *link)
{
	return CONTAINER_OF(link, struct coordinator_visit, visit.link);
}

static void take_from_machine(struct coordinator_visit *visit)
{
	call_unpark(&visit->call);
	visit->coordinator = NULL;
	link_remove(&visit->visit.link);
}

/*
 * A coordinator that has been replaced would give old offsets, and fence producers that are newer
 * than it knows. Without a lease, only a write that the replicas have yet to take shows otherwise.
 */
static void prove_leadership(struct coordinator *coordinator)
{
	if (list_empty(&coordinator->queued) && partition_may_be_lost(coordinator->partition))
		coordinator->host.write(&coordinator->host, coordinator->type->unused_key,
					(struct slice){0});
}

/* Even a refusal may tell of state that is not committed yet, so it waits like any reply. */
static void answer(struct machine_host *host, struct call *call, int16_t error)
{
	struct coordinator *coordinator = CONTAINER_OF(host, struct coordinator, host);
	struct coordinator_visit *visit = CONTAINER_OF(call, struct coordinator_visit, call);

	take_from_machine(visit);
	prove_leadership(coordinator);
	visit->error = error;
	visit->needs = host->written;
	list_append(&coordinator->answered, &visit->visit.link);
	shard_defer(coordinator->coordinators->table->shard, &coordinator->flush);
}

static void send_reply(struct machine_host *host, struct call *call, const void *response)
{
	struct coordinators *coordinators =
		CONTAINER_OF(host, struct coordinator, host)->coordinators;
	size_t size = call->response_type->size(response, call->version);
	struct coordinator_reply *encoded =
		heap_allocate(&coordinators->replies, sizeof(*encoded) + size);

	if (!encoded) {
		coordinators->counters.shed_calls++;
		answer(host, call, KAFKA_COORDINATOR_NOT_AVAILABLE);
		return;
	}
	struct writer writer = writer_of(encoded->bytes, size);

	encoded->heap = &coordinators->replies;
	encoded->owner_shard = coordinators->table->shard->index;
	encoded->size = size;
	call->response_type->encode(response, &writer, call->version);
	CONTAINER_OF(call, struct coordinator_visit, call)->reply = encoded;
	answer(host, call, KAFKA_NONE);
}

static void free_reply(struct message *release)
{
	struct coordinator_reply *encoded =
		CONTAINER_OF(release, struct coordinator_reply, release);

	heap_free(encoded->heap, encoded);
}

void coordinator_reply_release(struct coordinator_reply *reply, struct shard *holder)
{
	if (reply && reply->owner_shard == holder->index)
		free_reply(&reply->release);
	else if (reply)
		shard_send(holder, reply->owner_shard, &reply->release, free_reply);
}

void coordinator_calls_init(struct coordinator *coordinator)
{
	list_init(&coordinator->waiting);
	list_init(&coordinator->answered);
	coordinator->host.reply = send_reply;
	coordinator->host.refuse = answer;
}

void coordinator_calls_release(struct coordinator *coordinator)
{
	for (struct link *link; (link = list_first(&coordinator->answered));) {
		struct coordinator_visit *visit = visit_of(link);

		if (visit->needs > coordinator->host.committed)
			break;
		link_remove(link);
		visit_finish(&visit->visit, KAFKA_NONE);
	}
}

static void turn_away(struct coordinator_visit *visit, int16_t error)
{
	take_from_machine(visit);
	coordinator_reply_release(visit->reply, visit->visit.owner->shard);
	visit->reply = NULL;
	visit->error = error;
	visit_finish(&visit->visit, KAFKA_NONE);
}

void coordinator_calls_fail(struct coordinator *coordinator, int16_t error)
{
	for (struct link *link; (link = list_first(&coordinator->answered));)
		turn_away(visit_of(link), error);
	for (struct link *link; (link = list_first(&coordinator->waiting));)
		turn_away(visit_of(link), error);
}

static int16_t refusal(const struct coordinator_visit *visit, struct coordinator *coordinator)
{
	if (!coordinator)
		return KAFKA_NOT_COORDINATOR;
	if (coordinator_lacks_replicas(coordinator) &&
	    (coordinator->awaits_replicas || coordinator->type->writes(visit->call.api_key)))
		return KAFKA_COORDINATOR_NOT_AVAILABLE;
	if (!coordinator->started)
		return KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
	if (coordinator->queued_bytes <= QUEUED_BYTES_MAX && !visit->recalled)
		return KAFKA_NONE;
	coordinator->coordinators->counters.shed_calls++;
	return KAFKA_COORDINATOR_NOT_AVAILABLE;
}

static void arrive(struct visit *arrived, struct partition *partition)
{
	struct coordinator_visit *visit = CONTAINER_OF(arrived, struct coordinator_visit, visit);
	struct coordinator *coordinator = partition->resident;

	visit->error = refusal(visit, coordinator);
	if (!visit->error && visit->admit && !visit->admit(visit, partition))
		return;
	/* Told to wait, a client would ask here for ever, and never look for a successor. */
	if (visit->error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS && partition_may_be_lost(partition))
		visit->error = KAFKA_COORDINATOR_NOT_AVAILABLE;
	if (visit->error) {
		turn_away(visit, visit->error);
		return;
	}
	coordinator->coordinators->counters.calls++;
	visit->coordinator = coordinator;
	list_append(&coordinator->waiting, &arrived->link);
	coordinator_writes_mark_boundary(coordinator);

	uint64_t began_ns = visit->timed ? clock_monotonic_ns() : 0;

	visit->run(coordinator->machine, &visit->call);
	if (began_ns)
		visit->work_ns = clock_monotonic_ns() - began_ns;
	ASSERT(!visit->coordinator || visit->call.parked);
}

static void come_home(struct coordinator_visit *visit)
{
	if (--visit->away > 0)
		return;
	/* The partition itself turned it away. */
	if (visit->visit.error)
		visit->error = KAFKA_NOT_COORDINATOR;
	visit->returned(visit);
}

static void finished(struct visit *visit)
{
	come_home(CONTAINER_OF(visit, struct coordinator_visit, visit));
}

void coordinator_visit_start(struct coordinator_visit *visit, struct partition_table *home)
{
	visit->away = 1;
	visit->visit.leader_epoch = NO_LEADER_EPOCH;
	visit->visit.finished = finished;
	visit_start(&visit->visit, home, arrive);
}

static void recall_returned(struct message *message)
{
	come_home(CONTAINER_OF(message, struct coordinator_visit, recall));
}

/* It follows the visit along the same ring, so the visit has arrived, and may have left again. */
static void recall_arrived(struct message *message)
{
	struct coordinator_visit *visit = CONTAINER_OF(message, struct coordinator_visit, recall);

	visit->recalled = true;
	if (visit->coordinator)
		turn_away(visit, KAFKA_COORDINATOR_NOT_AVAILABLE);
	shard_send(visit->visit.owner->shard, visit->visit.home_shard, message, recall_returned);
}

void coordinator_visit_recall(struct coordinator_visit *visit)
{
	struct partition_table *home = visit->visit.home;

	visit->away++;
	shard_send(home->shard, partition_shard(home, &visit->visit.key), &visit->recall,
		   recall_arrived);
}
