/* Each shard's counters, and how full its pools and heaps are. */
#include "base/check.h"
#include "dataplane/crew/status/survey.h"

#define GROUPS_MAX (16 + NIC_MAX_PORTS * PORT_COUNTER_GROUPS)
#define POOLS_MAX 24

struct pool_use {
	const char *name;
	size_t used_bytes, limit_bytes;
};

struct shard_report {
	size_t connections, partitions, heap_bytes;
	size_t pool_count, group_count;
	struct pool_use pools[POOLS_MAX];
	struct counter_copy groups[GROUPS_MAX];
};

static void add_pool(struct shard_report *report, const char *name, size_t used, size_t limit)
{
	ASSERT(report->pool_count < POOLS_MAX);
	report->pools[report->pool_count++] = (struct pool_use){name, used, limit};
}

static void add_heap(struct shard_report *report, const char *name, const struct heap *heap)
{
	add_pool(report, name, heap->used, heap->limit);
	report->heap_bytes += heap->used;
}

static void take_heaps(struct shard_report *report, const struct worker *worker)
{
	const struct service *service = &worker->service;

	add_heap(report, "connections", &worker->shard.heap);
	add_heap(report, "client_requests", &service->for_clients.requests);
	add_heap(report, "client_frames", &service->for_clients.frames);
	add_heap(report, "peer_requests", &service->for_peers.requests);
	add_heap(report, "peer_frames", &service->for_peers.frames);
	add_heap(report, "login_requests", &service->for_strangers.requests);
	add_heap(report, "login_frames", &service->for_strangers.frames);
	add_heap(report, "replication", &worker->partitions.replication.heap);
	add_heap(report, "fetch_sessions", &service->sessions);
	add_heap(report, "fetch_copies", &worker->partitions.extracts);
}

static void take_pools(struct shard_report *report, const struct worker *worker)
{
	const struct coordinators *coordinators = &worker->coordinators;
	const struct buffer_pool *chunks = &worker->shard.spans.chunks;
	struct store_memory store = store_memory(worker->shard.store);

	for (size_t i = 0; i < coordinators->type_count; i++) {
		const struct machine_memory *memory = &coordinators->memories[i];

		add_pool(report,
			 coordinators->types[i] == &txns_machine ? "transactions" : "groups",
			 memory->heap.used + memory->charged, memory->limit);
	}
	add_pool(report, "coordinator_replies", coordinators->replies.used,
		 coordinators->replies.limit);
	add_pool(report, "stream_queues",
		 (size_t)(chunks->count - chunks->free_count) * chunks->buffer_size,
		 (size_t)chunks->count * chunks->buffer_size);
	add_pool(report, "log_tails", store.unwritten_bytes, store.tail_bytes);
	add_pool(report, "block_cache", store.cached_bytes, store.cache_bytes);
}

static void add_group(struct shard_report *report, const struct counter_table *table,
		      const void *values)
{
	ASSERT(report->group_count < GROUPS_MAX);
	counters_copy(&report->groups[report->group_count++], table, values);
}

static void take_counters(struct shard_report *report, const struct worker *worker)
{
	const struct shard *shard = &worker->shard;

	add_group(report, &loop_counter_table, &shard->counters);
	add_group(report, &stage_counter_table, shard->stages.cycles);
	add_group(report, &api_counter_table, &worker->service.counters);
	add_group(report, &partition_counter_table, &worker->partitions.counters);
	add_group(report, &replication_counter_table, &worker->partitions.replication.counters);
	add_group(report, &store_counter_table, store_counters(shard->store));
	add_group(report, &coordinator_counter_table, &worker->coordinators.counters);
	add_group(report, &txn_counter_table, &worker->txn_agent.outlet.counters);
	add_group(report, &sockets_counter_table, sockets_counters(shard->sockets));
	add_group(report, &tls_counter_table, tls_counters(shard->tls));
	for (unsigned port = 0; port < worker->crew->options.nic->port_count; port++) {
		struct port_counter_group groups[PORT_COUNTER_GROUPS];

		port_thread_counters(shard->ports, port, groups);
		for (size_t i = 0; i < PORT_COUNTER_GROUPS; i++)
			add_group(report, groups[i].table, groups[i].values);
	}
}

static void take(struct errand *errand, void *place)
{
	struct shard_report *report = place;
	const struct worker *worker = errand->worker;

	report->connections = worker->service.connection_count;
	report->partitions = worker->partitions.partitions.count;
	take_heaps(report, worker);
	take_pools(report, worker);
	take_counters(report, worker);
}

static json_t *describe_shard(const struct shard_report *report, unsigned index, int core)
{
	json_t *counters = json_object(), *pools = json_array();

	for (size_t i = 0; i < report->group_count; i++)
		counters_describe(counters, report->groups[i].table, report->groups[i].values);
	for (const struct pool_use *pool = report->pools; pool < report->pools + report->pool_count;
	     pool++)
		json_array_append_new(pools,
				      json_pack("{ss sI sI}", "name", pool->name, "used_bytes",
						(json_int_t)pool->used_bytes, "limit_bytes",
						(json_int_t)pool->limit_bytes));
	return json_pack("{si so sI sI sI so so}", "index", (int)index, "core",
			 core < 0 ? json_null() : json_integer(core), "connections",
			 (json_int_t)report->connections, "replicas",
			 (json_int_t)report->partitions, "heap_bytes",
			 (json_int_t)report->heap_bytes, "pools", pools, "counters", counters);
}

static json_t *describe(struct crew *crew, void *place)
{
	const struct shard_report *reports = place;
	json_t *shards = json_array();

	for (unsigned i = 0; i < crew->count; i++)
		json_array_append_new(
			shards,
			describe_shard(&reports[i], i, nic_file_shard_core(crew->options.nic, i)));
	return shards;
}

const struct section shards_section = {"shards", sizeof(struct shard_report), take, NULL, describe};
