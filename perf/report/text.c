#include "perf/report/figures.h"
#include "perf/report/report.h"

static void print_load(FILE *to, const struct options *options, const struct results *results)
{
	const struct workload *load = &options->workload;

	fprintf(to, "workload      %s, for %.1f s over %s\n", load->name,
		(double)results->tally.elapsed_ns / NS_PER_S,
		options->nic_path ? "DPDK" : "kernel sockets");
	fprintf(to, "cluster       brokers %zu, partitions %ju, replicas %u, Produce v%d\n",
		results->broker_count, (uintmax_t)load->partitions, results->replica_count,
		results->produce_version);
	fprintf(to,
		"requests      connections %ju, in flight %ju, batches %ju, records %ju of %ju B\n",
		(uintmax_t)load->connections, (uintmax_t)load->in_flight, (uintmax_t)load->batches,
		(uintmax_t)load->records, (uintmax_t)load->record_size);
}

static void print_latency(FILE *to, const char *label, const struct hdr *histogram)
{
	fprintf(to, "%-13s median %s, p99 %s, p99.9 %s, max %s\n", label,
		figure_time(hdr_percentile(histogram, 50)).text,
		figure_time(hdr_percentile(histogram, 99)).text,
		figure_time(hdr_percentile(histogram, 99.9)).text,
		figure_time(histogram->max).text);
}

static void print_rates(FILE *to, const struct workload *load, const struct results *results)
{
	const struct tally *tally = &results->tally;
	double records = tally_rate(tally, tally->records);

	fprintf(to, "acknowledged  %s records/s, %s requests/s, %.1f MB/s of values\n",
		figure_count(records).text, figure_count(tally_rate(tally, tally->requests)).text,
		records * (double)load->record_size / 1e6);
	print_latency(to, "  latency", &results->acknowledgement);
	if (load->consumers) {
		fprintf(to, "delivered     %s records/s, consumers %ju\n",
			figure_count(tally_rate(tally, tally->delivered_records)).text,
			(uintmax_t)load->consumers);
		print_latency(to, "  latency", &results->delivery);
	}
	if (tally->backlog_bytes)
		fprintf(to, "backlog       %.1f MB read at %.1f MB/s\n",
			(double)tally->backlog_bytes / 1e6,
			tally_rate(tally, tally->backlog_bytes) / 1e6);
}

static void print_limit(FILE *to, const struct workload *load, const struct results *results)
{
	static const char *const limits[] = {
		[LIMIT_BROKER] = "the broker or the network",
		[LIMIT_GENERATOR] = "this generator, so the broker may do more",
		[LIMIT_RATE] = "the offered rate",
	};

	if (load->rate)
		fprintf(to, "schedule      %s requests/s; generator late by %s at p99; %s unsent\n",
			figure_count((double)load->rate).text,
			figure_time(hdr_percentile(&results->lateness, 99)).text,
			figure_count((double)results->unsent_requests).text);
	if (results->retries)
		fprintf(to, "retries       %ju, after lost connections or leaders\n",
			(uintmax_t)results->retries);
	fprintf(to, "limited by    %s (generator busy %.0f%%)\n", limits[results->limit],
		100 * tally_busy_share(&results->tally));
}

void report_text(FILE *to, const struct options *options, const struct results *results)
{
	print_load(to, options, results);
	print_rates(to, &options->workload, results);
	print_limit(to, &options->workload, results);
	if (results->check_passed)
		fprintf(to,
			"check         passed: the logs grew by the %s records acknowledged; %s "
			"read back\n",
			figure_count((double)results->acknowledged_records).text,
			figure_count((double)results->read_back_records).text);
	else
		fputs("check         FAILED\n", to);
}
