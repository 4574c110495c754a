#include "dataplane/api/pressure.h"

#include "dataplane/api/request.h"

#define RETRY_NS NS_PER_MS
#define RETRY_BURST 256
#define SWEEP_NS (250 * NS_PER_MS)

static void retry(struct timer *timer)
{
	struct service *service = CONTAINER_OF(timer, struct service, retry_timer);
	struct link *link;

	for (int i = 0; i < RETRY_BURST && (link = list_pop(&service->starved)); i++)
		connection_wake(CONTAINER_OF(link, struct connection, starved_link));
	if (!list_empty(&service->starved))
		shard_arm(service->shard, timer, RETRY_NS);
}

static bool memory_is_short(struct service *service)
{
	struct shard *shard = service->shard;
	uint64_t since_ns =
		atomic_load_explicit(&service->shared->shortage_ns, memory_order_relaxed);

	return since_ns + 2 * SWEEP_NS > shard->clock.now_ns ||
	       service->reply_bytes > shard->budget.reply_bytes / 4 * 3 ||
	       buffer_pool_available(&shard->spans.chunks) < shard->spans.chunks.count / 4;
}

static void reset_stalled(struct service *service)
{
	for (struct link *link; (link = list_first(&service->holding));) {
		struct connection *connection = CONTAINER_OF(link, struct connection, holding_link);

		if (connection->progress_ns + STALL_NS > service->shard->clock.now_ns)
			break;
		service->counters.closed_stalled++;
		connection_abort(connection);
	}
}

static void sweep(struct timer *timer)
{
	struct service *service = CONTAINER_OF(timer, struct service, sweep_timer);

	if (memory_is_short(service))
		reset_stalled(service);
	if (!list_empty(&service->holding))
		shard_arm(service->shard, timer, SWEEP_NS);
}

void pressure_init(struct service *service)
{
	list_init(&service->starved);
	list_init(&service->holding);
	list_init(&service->long_polls);
	service->retry_timer.fire = retry;
	service->sweep_timer.fire = sweep;
}

void pressure_note_shortage(struct service *service)
{
	atomic_store_explicit(&service->shared->shortage_ns, service->shard->clock.now_ns,
			      memory_order_relaxed);
}

void pressure_end_long_polls(struct service *service)
{
	for (struct link *link; (link = list_first(&service->long_polls));)
		request_hurry(CONTAINER_OF(link, struct request, long_poll_link));
}

void pressure_wait(struct connection *connection)
{
	struct service *service = connection->service;

	pressure_note_shortage(service);
	if (link_listed(&connection->starved_link))
		return;
	service->counters.memory_waits++;
	list_append(&service->starved, &connection->starved_link);
	if (!timer_armed(&service->retry_timer))
		shard_arm(service->shard, &service->retry_timer, RETRY_NS);
}

void pressure_track(struct connection *connection, size_t moved_bytes)
{
	struct service *service = connection->service;
	/* A request that we have paused is not the client's fault. */
	bool holding =
		connection->output_blocked || (connection->frame.data && !connection->paused);

	if (!holding) {
		link_remove(&connection->holding_link);
		return;
	}
	connection->progress_bytes += moved_bytes;
	if (link_listed(&connection->holding_link) && connection->progress_bytes < STALL_BYTES)
		return;
	connection->progress_bytes = 0;
	connection->progress_ns = service->shard->clock.now_ns;
	link_remove(&connection->holding_link);
	list_append(&service->holding, &connection->holding_link);
	if (!timer_armed(&service->sweep_timer))
		shard_arm(service->shard, &service->sweep_timer, SWEEP_NS);
}
