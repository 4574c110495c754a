#include "app/status_summary.h"

#include <string.h>

#include "app/status_figures.h"
#include "app/status_text.h"
#include "base/common.h"

#define GROUPS_SHOWN 10

/* Two readings of one part of the status. */
struct change {
	json_t *now, *before;
	double seconds; /* 1 for totals */
};

struct table {
	const char *title, *path;
	const char *key;		      /* by which a row is found in the earlier status */
	json_t *(*row)(struct change change); /* NULL leaves the row out */
	bool has_rates;
	size_t most_rows; /* or 0 */
};

static double rate(struct change change, const char *path)
{
	return figure_growth(change.now, change.before, path) / change.seconds;
}

static json_t *quantile(struct change change, const char *path, double share)
{
	return cell_quantile(figure_at(change.now, path), figure_at(change.before, path), share);
}

static json_t *fullest_pool(json_t *shard)
{
	const char *name = "";
	double most = -1;
	size_t index;
	json_t *pool;

	json_array_foreach(figure_at(shard, "pools"), index, pool) {
		double share =
			figure_number(pool, "used_bytes") / figure_number(pool, "limit_bytes");

		/* A cache is meant to be full. */
		if (share > most && strcmp(figure_text(pool, "name"), "block_cache") != 0) {
			most = share;
			name = figure_text(pool, "name");
		}
	}
	return json_sprintf("%.0f%% %s", 100 * most, name);
}

static json_t *shard_row(struct change shard)
{
	double busy = rate(shard, "counters.loop.busy_ns");

	return json_pack("{sO? so sO? sO? so so so so}", "shard", figure_at(shard.now, "index"),
			 "busy", cell_share(busy, busy + rate(shard, "counters.loop.idle_ns")),
			 "conns", figure_at(shard.now, "connections"), "replicas",
			 figure_at(shard.now, "replicas"), "requests",
			 cell_count(rate(shard, "counters.api.requests")), "in",
			 cell_bytes(rate(shard, "counters.partitions.appended_bytes")), "out",
			 cell_bytes(rate(shard, "counters.partitions.lent_bytes") +
				    rate(shard, "counters.partitions.copied_bytes")),
			 "fullest pool", fullest_pool(shard.now));
}

static double errors_of(json_t *api)
{
	double count = 0;
	size_t index;
	json_t *error;

	json_array_foreach(figure_at(api, "errors"), index, error)
		count += figure_number(error, "count");
	return count;
}

static json_t *request_row(struct change api)
{
	if (rate(api, "count") <= 0)
		return NULL;
	return json_pack("{sO? so so so so}", "api", figure_at(api.now, "api"), "requests",
			 cell_count(rate(api, "count")), "errors",
			 cell_count((errors_of(api.now) - errors_of(api.before)) / api.seconds),
			 "p50", quantile(api, "duration", 0.5), "p99",
			 quantile(api, "duration", 0.99));
}

static json_t *port_row(struct change port)
{
	return json_pack("{sO? sO? sO? so so so so}", "port", figure_at(port.now, "name"),
			 "address", figure_at(port.now, "address"), "link",
			 figure_at(port.now, "link"), "in",
			 cell_bytes(rate(port, "counters.device.rx_bytes")), "out",
			 cell_bytes(rate(port, "counters.device.tx_bytes")), "missed",
			 cell_count(rate(port, "counters.device.rx_missed")), "resent",
			 cell_count(rate(port, "counters.net.retransmits")));
}

static json_t *folder_row(struct change folder)
{
	double size = figure_number(folder.now, "size_bytes");
	double left = figure_number(folder.now, "free_bytes");

	return json_pack("{sO? so so sO?}", "online", figure_at(folder.now, "online"), "free",
			 size > 0 ? cell_bytes(left) : json_null(), "used",
			 cell_share(size - left, size), "folder", figure_at(folder.now, "path"));
}

/* Names come last, where a long one moves no other column. */
static json_t *group_row(struct change group)
{
	bool partial = figure_number(group.now, "unmeasured_partitions") > 0;

	return json_pack(
		"{so sO? sO? sO?}", "lag",
		json_sprintf("%.0f%s", figure_number(group.now, "lag"), partial ? "+?" : ""),
		"state", figure_at(group.now, "state"), "members", figure_at(group.now, "members"),
		"group", figure_at(group.now, "id"));
}

static json_t *whole_row(struct change change)
{
	return json_incref(change.now);
}

static const struct table tables[] = {
	{"Shards", "shards", "index", shard_row, true, 0},
	{"Requests", "requests", "api", request_row, true, 0},
	{"Groups furthest behind", "groups.worst", "id", group_row, false, GROUPS_SHOWN},
	{"Ports", "ports", "name", port_row, true, 0},
	{"Log folders", "storage.folders", "path", folder_row, false, 0},
	{"Brokers", "brokers", "id", whole_row, false, 0},
	{"Quorum", "quorum", "id", whole_row, false, 0},
	{"RocketMQ brokers", "rocketmq_brokers", "address", whole_row, false, 0},
};

static void print_table(FILE *to, const struct table *table, struct change status)
{
	json_t *earlier = table->has_rates ? figure_at(status.before, table->path) : NULL;
	json_t *rows = json_array(), *row;
	const char *span = status.before ? ", each second" : ", since the start";
	size_t index;

	json_array_foreach(figure_at(status.now, table->path), index, row)
		if (!table->most_rows || index < table->most_rows)
			json_array_append_new(rows,
					      table->row((struct change){
						      row, figure_row(earlier, row, table->key),
						      status.seconds}));
	if (json_array_size(rows)) {
		fprintf(to, "\n%s%s\n", table->title, table->has_rates ? span : "");
		status_print_table(to, rows, 2);
	}
	json_decref(rows);
}

static void print_identity(FILE *to, json_t *now)
{
	long seconds = (long)figure_number(now, "process.uptime_ms") / 1000;

	fprintf(to, "Node %.0f is %s. Millrace %s, up %ldd %02ld:%02ld:%02ld\n",
		figure_number(now, "broker.node_id"), figure_text(now, "broker.state"),
		figure_text(now, "broker.version"), seconds / 86400, seconds / 3600 % 24,
		seconds / 60 % 60, seconds % 60);
	fprintf(to, "Cluster     %s, ", figure_text(now, "cluster.id"));
	if (json_is_true(figure_at(now, "cluster.has_controller")))
		fprintf(to, "controller %.0f", figure_number(now, "cluster.controller_id"));
	else
		fputs("no controller", to);
	fprintf(to, ", topics %.0f\n", figure_number(now, "cluster.topics"));
	fprintf(to, "Partitions  %.0f in the cluster, %.0f with a replica here, %.0f led here\n",
		figure_number(now, "cluster.partitions"), figure_number(now, "partitions.replicas"),
		figure_number(now, "partitions.led"));
	fprintf(to, "Health      %.0f offline, %.0f under min ISR, %.0f under-replicated\n",
		figure_number(now, "cluster.offline_partitions"),
		figure_number(now, "cluster.under_min_isr_partitions"),
		figure_number(now, "cluster.under_replicated_partitions"));
}

static void print_commits(FILE *to, struct change status)
{
	json_t *median = quantile(status, "storage.commits", 0.5);
	json_t *tail = quantile(status, "storage.commits", 0.99);

	fprintf(to, "Commits     p50 %s, p99 %s\n", json_string_value(median) ?: "-",
		json_string_value(tail) ?: "-");
	json_decref(median);
	json_decref(tail);
}

static void print_silences(FILE *to, json_t *now)
{
	const char *name;
	json_t *section;

	json_object_foreach(now, name, section)
		if (figure_at(section, "error"))
			fprintf(to, "Missing     %s: %s\n", name, figure_text(section, "error"));
}

void status_summarize(FILE *to, json_t *now, json_t *before)
{
	double elapsed_ms = figure_growth(now, before, "process.uptime_ms");
	struct change status = {now, before, before ? MAX(elapsed_ms, 1) / 1000 : 1};

	print_identity(to, now);
	print_commits(to, status);
	print_silences(to, now);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		print_table(to, &tables[i], status);
}
