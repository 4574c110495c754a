#include "perf/workload.h"

#include <strings.h>

#define SHAPE(connection_count, partition_count, batch_count, record_count, size)             \
	.connections = (connection_count), .in_flight = WORKLOAD_MAX_IN_FLIGHT,               \
	.partitions = (partition_count), .batches = (batch_count), .records = (record_count), \
	.record_size = (size)

const struct workload workloads[] = {
	{"small", "64 connections, 16 partitions, one 100 B record a request",
	 SHAPE(64, 16, 1, 1, 100)},
	{"partitions", "50 connections, 1,000 partitions, a record for each of 20 a request",
	 SHAPE(50, 1000, 20, 1, 100)},
	{"bulk", "4 connections, 16 partitions, batches of 256 x 1,000 B",
	 SHAPE(4, 16, 1, 256, 1000)},
	{"latency", "16 connections, 100 B, open loop at 10,000 a second", SHAPE(16, 16, 1, 1, 100),
	 .rate = 10000},
	{"delivery", "latency, also timed to a waiting consumer", SHAPE(16, 16, 1, 1, 100),
	 .rate = 10000, .consumers = 1},
	{"latency-synced", "latency at 2,000 a second, for a broker that syncs",
	 SHAPE(16, 16, 1, 1, 100), .rate = 2000},
	{"fan-out", "batches of 10 x 100 B to 16 partitions, each read by 16 consumers",
	 SHAPE(16, 16, 1, 10, 100), .consumers = 16},
	{"catch-up", "one consumer reads a backlog of 4 GiB while latency runs",
	 SHAPE(16, 16, 1, 1, 100), .rate = 10000, .backlog_bytes = 4 * GIB},
	{"replicated", "small with 3 replicas and min.insync.replicas=2", SHAPE(64, 16, 1, 1, 100),
	 .replicas = 3, .topic_config = "min.insync.replicas=2"},
	{"custom", "one connection, partition and 100 B record, for the options to shape",
	 SHAPE(1, 1, 1, 1, 100)},
};

const size_t workload_count = ARRAY_SIZE(workloads);

const struct workload *workload_find(const char *name)
{
	for (size_t i = 0; i < workload_count; i++)
		if (!strcasecmp(name, workloads[i].name))
			return &workloads[i];
	return NULL;
}
