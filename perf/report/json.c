#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

#include "perf/report/report.h"

#define FORMAT_VERSION 1

static json_t *integer(uint64_t value)
{
	return json_integer((json_int_t)value);
}

/* JSON holds only UTF-8, and a message may quote any bytes. */
static json_t *any_text(const char *text)
{
	json_t *valid = json_string(text);
	struct error copy;

	if (valid)
		return valid;
	snprintf(copy.text, sizeof(copy.text), "%s", text);
	for (char *at = copy.text; *at; at++)
		if ((unsigned char)*at >= 0x80)
			*at = '?';
	return json_string(copy.text);
}

static json_t *describe_workload(const struct options *options)
{
	const struct workload *load = &options->workload;
	json_t *configs = json_array();

	for (size_t i = 0; i < options->topic_config_count; i++)
		json_array_append_new(configs, any_text(options->topic_configs[i]));
	return json_pack("{ss so so so so so so so so so}", "name", load->name, "connections",
			 integer(load->connections), "in_flight", integer(load->in_flight),
			 "partitions", integer(load->partitions), "batches", integer(load->batches),
			 "records", integer(load->records), "record_size",
			 integer(load->record_size), "rate", integer(load->rate), "consumers",
			 integer(load->consumers), "topic_configs", configs);
}

static json_t *describe_cluster(const struct options *options, const struct results *results)
{
	return json_pack("{so ss so so si si}", "bootstrap", any_text(options->bootstrap),
			 "transport", options->nic_path ? "dpdk" : "sockets", "brokers",
			 integer(results->broker_count), "replicas",
			 integer(results->replica_count), "produce_version",
			 results->produce_version, "fetch_version", results->fetch_version);
}

static json_t *describe_latency(const struct hdr *histogram)
{
	static const double percents[] = {0,  10, 25,	50,   75,    90,    95,
					  98, 99, 99.5, 99.9, 99.95, 99.99, 99.999};
	char name[16];

	if (histogram->count == 0)
		return json_null();

	json_t *latency = json_pack("{so sf so}", "count", integer(histogram->count), "mean",
				    histogram->sum / (double)histogram->count, "max",
				    integer(histogram->max));
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		snprintf(name, sizeof(name), "p%g", percents[i]);
		json_object_set_new(latency, name, integer(hdr_percentile(histogram, percents[i])));
	}
	return latency;
}

static json_t *describe_tally(const struct tally *tally, const struct workload *load)
{
	return json_pack("{sf sf sf sf sf sf sf}", "seconds", (double)tally->elapsed_ns / NS_PER_S,
			 "requests_per_s", tally_rate(tally, tally->requests), "records_per_s",
			 tally_rate(tally, tally->records), "value_bytes_per_s",
			 tally_rate(tally, tally->records * load->record_size),
			 "delivered_records_per_s", tally_rate(tally, tally->delivered_records),
			 "backlog_bytes_per_s", tally_rate(tally, tally->backlog_bytes),
			 "generator_busy_share", tally_busy_share(tally));
}

static json_t *describe_intervals(const struct results *results, const struct workload *load)
{
	json_t *intervals = json_array();

	for (size_t i = 0; i < results->interval_count; i++) {
		const struct interval *interval = &results->intervals[i];
		json_t *entry = describe_tally(&interval->tally, load);

		json_object_set_new(entry, "acknowledgement_ns",
				    json_pack("{so so so}", "p50", integer(interval->median_ns),
					      "p99", integer(interval->p99_ns), "max",
					      integer(interval->max_ns)));
		json_array_append_new(intervals, entry);
	}
	return intervals;
}

static json_t *describe_check(const struct options *options, const struct results *results)
{
	return json_pack("{sb so ss so so}", "passed", results->check_passed, "problem",
			 results->check_passed ? json_null()
					       : any_text(results->check_problem.text),
			 "read_back", read_back_names[options->read_back], "acknowledged_records",
			 integer(results->acknowledged_records), "read_back_records",
			 integer(results->read_back_records));
}

static json_t *describe(const struct options *options, const struct results *results)
{
	static const char *const limits[] = {
		[LIMIT_BROKER] = "broker", [LIMIT_GENERATOR] = "generator", [LIMIT_RATE] = "rate"};
	const struct {
		const char *key;
		json_t *value;
	} members[] = {
		{"workload", describe_workload(options)},
		{"cluster", describe_cluster(options, results)},
		{"acknowledgement_ns", describe_latency(&results->acknowledgement)},
		{"delivery_ns", describe_latency(&results->delivery)},
		{"generator_lateness_ns", describe_latency(&results->lateness)},
		{"limit", json_string(limits[results->limit])},
		{"unsent_requests", integer(results->unsent_requests)},
		{"retries", integer(results->retries)},
		{"check", describe_check(options, results)},
		{"intervals", describe_intervals(results, &options->workload)},
	};
	json_t *root = json_pack("{si}", "version", FORMAT_VERSION);

	json_object_update_new(root, describe_tally(&results->tally, &options->workload));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_object_set_new(root, members[i].key, members[i].value);
	return root;
}

static int refuse_path(const char *path, struct error *error)
{
	return error_set(error, -EIO, "cannot write %s: %s; choose another --json", path,
			 strerror(errno));
}

int report_json(const struct options *options, const struct results *results, struct error *error)
{
	const char *path = options->json_path;
	FILE *file = strcmp(path, "-") != 0 ? fopen(path, "we") : stdout;

	if (!file)
		return refuse_path(path, error);

	json_t *root = describe(options, results);
	bool written = json_dumpf(root, file, JSON_INDENT(1) | JSON_REAL_PRECISION(9)) == 0 &&
		       fputc('\n', file) != EOF;
	json_decref(root);
	written &= (file == stdout ? fflush(file) : fclose(file)) == 0;
	return written ? 0 : refuse_path(path, error);
}

int report_json_writable(const char *path, struct error *error)
{
	if (!strcmp(path, "-"))
		return 0;

	int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (descriptor >= 0)
		unlink(path);
	else if (errno == EEXIST)
		descriptor = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	/* ENXIO is a named pipe whose reader has yet to come. */
	if (descriptor < 0)
		return errno == ENXIO ? 0 : refuse_path(path, error);
	close(descriptor);
	return 0;
}
