/*
 * Drives libmillrace or librdkafka through the same loop, for the `client` benchmark, and prints
 * one line of JSON. `stream` sends flat out. `single` waits for each record's callback before the
 * next. A fifth as many records go first, unmeasured. CPU time is the whole process's, with the
 * kernel's.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "perf/hdr.h"
#include "perf/producers/library.h"

#define USAGE \
	"usage: millrace-producers libmillrace|librdkafka stream|single RECORDS [KEY=VALUE]..."
#define TOPIC "producers"
#define VALUE_SIZE 100

static bool single;
static uint64_t delivered, sent_ns;
static struct hdr latencies;

void library_failed(const char *cause)
{
	fprintf(stderr, "millrace-producers: %s\n", cause);
	_Exit(EXIT_FAILURE);
}

void library_reported(const char *error)
{
	if (error)
		library_failed(error);
	if (single)
		hdr_record(&latencies, clock_monotonic_ns() - sent_ns);
	delivered++;
}

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / NS_PER_S;
}

static void send_all(const struct library *library, uint64_t count)
{
	uint8_t value[VALUE_SIZE];

	random_fill(&(struct random){0}, value, sizeof(value));
	hdr_clear(&latencies);
	delivered = 0;
	for (uint64_t i = 0; i < count; i++) {
		store_be64(value, i);
		if (single)
			sent_ns = clock_monotonic_ns();
		library->send((struct slice){value, sizeof(value)});
		if (single)
			library->drain();
	}
	library->drain();
	if (delivered != count)
		library_failed("the callbacks do not match the records");
}

static void measure(const struct library *library, uint64_t count)
{
	double cpu_before = cpu_seconds();
	uint64_t began_ns = clock_monotonic_ns();

	send_all(library, count);
	printf("{\"records_per_cpu_s\": %.0f, \"records_per_s\": %.0f, \"p50_ns\": %" PRIu64
	       ", \"p99_ns\": %" PRIu64 "}\n",
	       (double)count / (cpu_seconds() - cpu_before),
	       (double)count * NS_PER_S / (double)(clock_monotonic_ns() - began_ns),
	       hdr_percentile(&latencies, 50), hdr_percentile(&latencies, 99));
}

int main(int argc, char **argv)
{
	const char *const names[] = {libmillrace.name, librdkafka.name};
	const char *const modes[] = {"stream", "single"};
	unsigned name, mode;
	struct error error;
	int64_t count;

	if (argc < 5 || text_parse_choice(argv[1], names, ARRAY_SIZE(names), &name, &error) ||
	    text_parse_choice(argv[2], modes, ARRAY_SIZE(modes), &mode, &error) ||
	    text_parse_integer(argv[3], 1, INT64_MAX, &count, &error))
		library_failed(USAGE);

	const struct library *library = name ? &librdkafka : &libmillrace;
	single = mode;
	for (int i = 4; i < argc; i++) {
		const char *key = strsep(&argv[i], "=");

		library->set(key, argv[i]);
	}
	library->open(TOPIC);
	send_all(library, (uint64_t)count / 5 + 1);
	measure(library, (uint64_t)count);
	library->close();
	return EXIT_SUCCESS;
}
