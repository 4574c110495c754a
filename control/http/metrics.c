#include "control/http/metrics.h"

#include <string.h>

#include "base/counters.h"
#include "control/http/exposition.h"

#define METRIC(type, name, path, ...)                             \
	{                                                         \
		"millrace_" name, type, path, .help = __VA_ARGS__ \
	}
#define GAUGE(...) METRIC(METRIC_GAUGE, __VA_ARGS__)
#define COUNTER(...) METRIC(METRIC_COUNTER, __VA_ARGS__)
#define HISTOGRAM(...) METRIC(METRIC_HISTOGRAM, __VA_ARGS__)

static const struct metric metrics[] = {
	/* The node. */
	GAUGE("build_info", "broker.version<version>", "The release that is running"),
	GAUGE("node_id", "broker.node_id", "This node's id"),
	GAUGE("node_state", "broker.state<state>",
	      "One of starting, running, fenced, no controller and stopping"),
	GAUGE("listening", "serving.listening",
	      "Whether it has begun to take clients; absent while a shard does not answer"),
	GAUGE("uptime_seconds", "process.uptime_ms", "Time since the start", .scale = 1e-3),
	COUNTER("cpu_seconds_total", "process.cpu_ns",
		"Processor time of the process, polling included", .scale = 1e-9),
	GAUGE("resident_memory_bytes", "process.resident_bytes",
	      "Resident memory, apart from hugepages"),
	COUNTER("log_lines_left_out_total", "process.log_lines_left_out",
		"Lines that the log's rate limits left out"),

	/* Requests. */
	COUNTER("requests_total", "requests[api=api].count", "Requests that have ended"),
	COUNTER("request_errors_total", "requests[api=api].errors[error=name].count",
		"Requests that failed in any part, by their first error"),
	HISTOGRAM("request_duration_seconds", "requests[api=api].duration",
		  "Time from a request's decoding until its reply was ready"),

	/* Shards. */
	GAUGE("shard_connections", "shards[shard=index].connections", "Open connections"),
	GAUGE("shard_replicas", "shards[shard=index].replicas",
	      "Partitions whose logs the shard has"),
	COUNTER("shard_stage_cycles_total", "shards[shard=index].counters.stage_cycles{stage}",
		"Busy cycles by stage, estimated from a sample of turns"),
	GAUGE("pool_used_bytes", "shards[shard=index].pools[pool=name].used_bytes",
	      "Memory in use in a pool or a heap"),
	GAUGE("pool_limit_bytes", "shards[shard=index].pools[pool=name].limit_bytes",
	      "The most that a pool or a heap gives"),

	/* Ports. */
	GAUGE("port_link_up", "ports[port=name].link=up", "Whether the link is up"),
	GAUGE("port_speed_bytes_per_second", "ports[port=name].speed_mbps",
	      "The link's speed, or 0 if it is unknown", .scale = 125000),
	GAUGE("port_buffer_used_bytes", "ports[port=name].buffer_used_bytes",
	      "Packet buffers in use, those in receive rings included"),
	GAUGE("port_buffer_limit_bytes", "ports[port=name].buffer_limit_bytes",
	      "All packet buffers"),
	GAUGE("net_open_connections", "ports[port=name].connections",
	      "TCP connections, neither half-open nor in TIME_WAIT"),
	GAUGE("net_half_open_connections", "ports[port=name].half_open_connections",
	      "TCP handshakes under way"),
	GAUGE("net_time_wait_connections", "ports[port=name].time_wait_connections",
	      "TCP connections in TIME_WAIT"),
	GAUGE("net_neighbors", "ports[port=name].neighbors", "ARP entries, summed over the shards"),

	/* Storage. */
	HISTOGRAM("commit_duration_seconds", "storage.commits",
		  "Time from the oldest append of a commit round until the round was durable"),
	HISTOGRAM("disk_duration_seconds", "storage.operations[operation=name].duration",
		  "Time that the disks took over an operation"),
	GAUGE("folder_online", "storage.folders[folder=path].online",
	      "Whether a log folder is in use"),
	GAUGE("folder_size_bytes", "storage.folders[folder=path].size_bytes",
	      "The size of a log folder's file system"),
	GAUGE("folder_free_bytes", "storage.folders[folder=path].free_bytes",
	      "The space that is left there"),

	/* This broker's partitions. */
	GAUGE("replicas", "partitions.replicas", "Replicas that this broker has"),
	GAUGE("out_of_sync_replicas", "partitions.out_of_sync_replicas",
	      "Those that are not in their in-sync sets"),
	GAUGE("failed_replicas", "partitions.failed_replicas",
	      "Those that are offline until a restart"),
	GAUGE("led_partitions", "partitions.led", "Partitions that this broker leads"),
	GAUGE("under_replicated_partitions", "partitions.under_replicated",
	      "Led partitions with a replica out of sync"),
	GAUGE("under_min_isr_partitions", "partitions.under_min_isr",
	      "Led partitions with fewer in sync than min.insync.replicas"),

	/* The cluster, as this node last heard. */
	GAUGE("cluster_info", "cluster.id<cluster_id>", "The cluster that this node is in"),
	GAUGE("cluster_topics", "cluster.topics", "Topics"),
	GAUGE("cluster_partitions", "cluster.partitions", "Partitions"),
	GAUGE("cluster_offline_partitions", "cluster.offline_partitions",
	      "Partitions with no leader"),
	GAUGE("cluster_moving_partitions", "cluster.moving_partitions",
	      "Partitions that are being reassigned"),
	GAUGE("cluster_broker_fenced", "brokers[broker=id].fenced",
	      "Whether a registered broker is fenced"),
	GAUGE("quorum_has_controller", "cluster.has_controller",
	      "Whether this node is in touch with a controller"),
	GAUGE("quorum_is_controller", "cluster.is_controller",
	      "Whether this node is the controller"),
	GAUGE("quorum_controller_id", "cluster.controller_id",
	      "The last controller in the metadata log"),
	GAUGE("quorum_epoch", "cluster.controller_epoch", "Rises with each new controller"),
	GAUGE("quorum_applied_offset", "cluster.metadata_offset",
	      "The last entry of the metadata log that this node has applied"),
	GAUGE("quorum_member_role", "quorum[node=id].role<role>",
	      "One of leader, voter and joining"),
	GAUGE("quorum_member_last_offset", "quorum[node=id].last_offset",
	      "Where a member's metadata log ends, if this node knows"),

	/* The groups that this broker coordinates. */
	GAUGE("groups", "groups.count", "Groups, named below or not"),
	GAUGE("groups_lag_offsets", "groups.lag", "The lag of all groups, named below or not"),
	GAUGE("groups_lag_age_seconds", "groups.age_ms", "Time since the lags were measured",
	      .scale = 1e-3),
	GAUGE("group_lag_offsets", "groups.worst[group=id].lag",
	      "High watermarks less committed offsets, summed over a group's partitions"),
	GAUGE("group_max_lag_offsets", "groups.worst[group=id].max_lag",
	      "The lag of a group's worst partition"),
	GAUGE("group_members", "groups.worst[group=id].members", "A group's members"),
	GAUGE("group_unmeasured_partitions", "groups.worst[group=id].unmeasured_partitions",
	      "Partitions that a group's lag lacks, as no leader answered"),

	/* The RocketMQ name service. */
	GAUGE("namesrv_connections", "namesrv.connections", "Open connections to the name service"),
	GAUGE("namesrv_topics", "namesrv.topics", "RocketMQ topics that have routes"),
	GAUGE("namesrv_routes", "namesrv.routes", "Pairs of a RocketMQ topic and a broker name"),
};

/* A unit comes last, and is a base unit: bytes_sent is sent_bytes, and busy_ns is busy_seconds. */
static void write_counter(FILE *to, json_t *status, const char *place, const char *group,
			  const struct counter_info *counter)
{
	const char *stem = counter->name, *unit = "";
	int length = (int)strlen(stem);
	char name[128], path[128];
	struct metric metric = {name, METRIC_COUNTER, path, counter->help, 0};

	if (strncmp(stem, "bytes_", strlen("bytes_")) == 0) {
		stem += strlen("bytes_");
		unit = "_bytes";
	} else if (length > 3 && strcmp(stem + length - 3, "_ns") == 0) {
		length -= 3;
		unit = "_seconds";
		metric.scale = 1e-9;
	}
	snprintf(name, sizeof(name), "millrace_%s_%.*s%s_total", group, length, stem, unit);
	snprintf(path, sizeof(path), "%s.%s", place, counter->name);
	exposition_write(to, &metric, status);
}

static void write_table(FILE *to, json_t *status, const char *place, const char *group)
{
	const struct counter_table *table = counter_table_find(group);

	for (size_t i = 0; table && i < table->count; i++)
		write_counter(to, status, place, group, &table->entries[i]);
}

/* The counters of a section's first row, which show what tables its rows have. */
static json_t *tables_in(json_t *status, const char *section)
{
	return json_object_get(json_array_get(json_object_get(status, section), 0), "counters");
}

/* A table that both have is shown by port. */
static void write_tables(FILE *to, json_t *status)
{
	json_t *of_ports = tables_in(status, "ports"), *unused;
	const char *group;
	char place[96];

	json_object_foreach(tables_in(status, "shards"), group, unused) {
		snprintf(place, sizeof(place), "shards[shard=index].counters.%s", group);
		if (!json_object_get(of_ports, group) && strcmp(group, "stage_cycles") != 0)
			write_table(to, status, place, group);
	}
	json_object_foreach(of_ports, group, unused) {
		snprintf(place, sizeof(place), "ports[port=name].counters.%s", group);
		write_table(to, status, place, group);
	}
	write_table(to, status, "namesrv.counters", "namesrv");
}

void metrics_write(FILE *to, json_t *status)
{
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		exposition_write(to, &metrics[i], status);
	write_tables(to, status);
}
