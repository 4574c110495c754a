/* Making and ending a shard's resources. */
#include "dataplane/shard/shard.h"

#include <errno.h>

#define URING_ENTRIES 1024

static int open_transports(struct shard *shard, const struct shard_options *options,
			   struct error *error)
{
	const struct port_thread_resources resources = {
		.clock = &shard->clock,
		.timers = &shard->timers,
		.heap = &shard->heap,
		.spans = &shard->spans,
	};
	const struct sockets_config sockets = {
		.uring = &shard->uring,
		.clock = &shard->clock,
		.timers = &shard->timers,
		.heap = &shard->heap,
		.span_pool = &shard->spans,
		.memory = &shard->memory,
		.max_connections = options->max_sockets,
		.receive_buffer_size = SOCKET_BUFFER_SIZE,
		.receive_buffer_count = shard->budget.socket_buffer_count,
	};
	const struct tls_config tls = {
		.clock = &shard->clock,
		.timers = &shard->timers,
		.offload = options->tls_offload,
		.memory_bytes = shard->budget.tls_bytes,
	};

	shard->tls = tls_create(&tls);
	if (!shard->tls)
		return error_set(error, -ENOMEM, "no memory for TLS");

	int result = sockets_create(&sockets, &shard->sockets, error);
	if (result < 0 || !options->ports)
		return result;
	return port_thread_create(&shard->ports, options->ports, shard->index, &resources, error);
}

static int open_store(struct shard *shard, struct store_options store, struct error *error)
{
	shard->disk = disk_create(&shard->uring);
	disk_start_timing(shard->disk, &shard->clock);
	store.shard = shard->index;
	store.shard_count = shard->count;
	store.disk = shard->disk;
	store.clock = &shard->clock;
	store.timers = &shard->timers;
	store.heap = &shard->heap;
	store.memory = &shard->memory;
	store.memory_bytes = shard->budget.store_bytes;
	return store_create(&shard->store, &store, error);
}

int shard_init(struct shard *shard, const struct shard_options *options, struct error *error)
{
	*shard = (struct shard){
		.index = options->index,
		.count = options->count,
		.first_owner = options->first_owner,
		.budget = budget_divide(options->memory_bytes),
		.memory = options->ports ? ports_memory(options->ports, options->numa_node)
					 : memory_system(options->numa_node),
		.mailbox = options->mailbox,
		.adaptive = options->adaptive,
	};
	/* The first touch of a huge page can take milliseconds, which a request would wait for. */
	shard->memory.resident |= !options->adaptive;
	clock_update(&shard->clock);
	timers_init(&shard->timers, shard->clock.now_ns);
	heap_init(&shard->heap, shard->budget.general_bytes);
	list_init(&shard->chores);
	stage_meter_init(&shard->stages);

	int result = uring_init(&shard->uring, URING_ENTRIES, options->worker_cores, error);
	if (result == 0)
		result = span_pool_init(&shard->spans, &shard->memory, CHUNK_SIZE,
					shard->budget.chunk_count, error);
	if (result == 0)
		result = open_transports(shard, options, error);
	if (result == 0)
		result = open_store(shard, options->store, error);
	return result;
}

void shard_disconnect(struct shard *shard)
{
	tls_destroy(shard->tls);
	sockets_destroy(shard->sockets);
	if (shard->ports)
		port_thread_destroy(shard->ports);
}

void shard_destroy(struct shard *shard)
{
	store_destroy(shard->store);
	disk_destroy(shard->disk);
	span_pool_destroy(&shard->spans);
	uring_destroy(&shard->uring);
	heap_trim(&shard->heap);
}
