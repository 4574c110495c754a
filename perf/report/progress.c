#include "perf/report/progress.h"

#include <stdio.h>

#include "perf/report/figures.h"

static const char *const phase_names[] = {"filling", "warming-up", "measuring", "checking"};

void progress_phase(enum progress_style style, enum phase phase)
{
	if (style == PROGRESS_JSON)
		fprintf(stderr, "{\"phase\": \"%s\"}\n", phase_names[phase]);
	else if (style == PROGRESS_TEXT && phase == PHASE_FILLING)
		fputs("filling the backlog\n", stderr);
	else if (style == PROGRESS_TEXT && phase == PHASE_CHECKING)
		fputs("checking the logs\n", stderr);
}

/* A second with no acknowledgement has no latency. */
static struct figure latency_figure(uint64_t ns)
{
	return ns ? figure_time(ns) : (struct figure){"-"};
}

void progress_interval(enum progress_style style, enum phase phase, uint64_t passed_ns,
		       const struct workload *workload, const struct interval *interval)
{
	const struct tally *tally = &interval->tally;
	double records = tally_rate(tally, tally->records);
	char reading[64] = "";

	if (style == PROGRESS_JSON)
		fprintf(stderr, "{\"phase\": \"%s\", \"seconds\": %.3f, \"records_per_s\": %.0f}\n",
			phase_names[phase], (double)passed_ns / NS_PER_S, records);
	if (style != PROGRESS_TEXT)
		return;
	if (tally->backlog_bytes)
		snprintf(reading, sizeof(reading), "  backlog %.0f MB/s",
			 tally_rate(tally, tally->backlog_bytes) / 1e6);
	else if (workload->consumers)
		snprintf(reading, sizeof(reading), "  delivered %s/s",
			 figure_count(tally_rate(tally, tally->delivered_records)).text);
	fprintf(stderr, "%-10s %3.0f s %11s records/s %7.1f MB/s  median %8s  p99 %8s%s\n",
		phase_names[phase], (double)passed_ns / NS_PER_S, figure_count(records).text,
		records * (double)workload->record_size / 1e6,
		latency_figure(interval->median_ns).text, latency_figure(interval->p99_ns).text,
		reading);
}
