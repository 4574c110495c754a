/* Puts a cluster's voters through the life of a large cluster, and prints each figure as JSON. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/check.h"
#include "base/clock.h"
#include "base/logger.h"
#include "base/process.h"
#include "base/text.h"
#include "perf/crowd/crowd.h"

#define FIRST_ID 100
#define TOPIC_PARTITIONS 100
#define REQUEST_TOPICS 50
#define SMALL_TOPICS 9
#define BROKERS_MAX 2000
#define PATIENCE_NS (600 * NS_PER_S)

static const char help[] =
	"Usage: millrace-crowd SETTINGS FOLDER BROKERS PARTITIONS [--restart]\n\n"
	"Simulates brokers for the voters that SETTINGS names, whose cluster must have no others.\n"
	"They keep their files in FOLDER. PARTITIONS is a multiple of 100. With --restart,\n"
	"all of them are killed and started again at the end.\n\n"
	"Example:\n"
	"  millrace-crowd broker.properties /tmp/crowd 200 100000\n";

struct crowd {
	const char *settings_path, *folder;
	struct simulated *brokers;
	size_t count, partitions; /* that there should be by now */
};

static void report(const char *name, double value)
{
	printf("{\"figure\": \"%s\", \"value\": %f}\n", name, value);
	fflush(stdout);
}

/* When the last of the brokers' images became as it should be, or 0 if one is not yet. */
static uint64_t settled_ns(const struct crowd *crowd)
{
	uint64_t last_ns = 0;

	for (size_t i = 0; i < crowd->count; i++) {
		const struct view *view = &crowd->brokers[i].view;

		if (view->active_brokers != crowd->count || view->partitions != crowd->partitions ||
		    view->leaderless)
			return 0;

		uint64_t changed_ns = view->changed_ns;

		last_ns = MAX(last_ns, changed_ns);
	}
	return last_ns;
}

static void report_propagation(const struct crowd *crowd, const char *name, uint64_t began_ns)
{
	uint64_t ended_ns;

	while (!(ended_ns = settled_ns(crowd))) {
		if (clock_monotonic_ns() - began_ns > PATIENCE_NS) {
			fprintf(stderr, "millrace-crowd: the images never settled after '%s'\n",
				name);
			_exit(EXIT_FAILURE);
		}
		usleep(5000);
	}
	report(name, (double)(ended_ns - began_ns) / NS_PER_S);
}

static void grow_to(struct crowd *crowd, size_t count, const char *name)
{
	uint64_t began_ns = clock_monotonic_ns();

	for (; crowd->count < count; crowd->count++)
		simulated_start(&crowd->brokers[crowd->count], FIRST_ID + (int32_t)crowd->count,
				crowd->folder, crowd->settings_path);
	report_propagation(crowd, name, began_ns);
}

static void create_partitions(struct crowd *crowd, size_t partitions)
{
	uint64_t began_ns = clock_monotonic_ns();

	while (crowd->partitions < partitions) {
		size_t topics =
			MIN((partitions - crowd->partitions) / TOPIC_PARTITIONS, REQUEST_TOPICS);

		simulated_create(crowd->brokers, (int32_t)topics, TOPIC_PARTITIONS);
		crowd->partitions += topics * TOPIC_PARTITIONS;
	}
	report_propagation(crowd, "create", began_ns);
}

static void create_small_topic(struct crowd *crowd)
{
	uint64_t began_ns = clock_monotonic_ns();

	simulated_create(crowd->brokers, 1, 1);
	crowd->partitions++;
	report_propagation(crowd, "topic", began_ns);
}

static void stop_last(struct crowd *crowd)
{
	uint64_t began_ns = clock_monotonic_ns();

	simulated_stop(&crowd->brokers[--crowd->count], true);
	report_propagation(crowd, "leave", began_ns);
}

/* As after a power cut: every partition needs its replicas' logs compared. */
static void restart_all(struct crowd *crowd)
{
	size_t count = crowd->count;

	while (crowd->count)
		simulated_stop(&crowd->brokers[--crowd->count], false);
	grow_to(crowd, count, "restart");
}

static void report_memory(const struct crowd *crowd)
{
	struct mallinfo2 heap = mallinfo2();

	report("broker_bytes", (double)(heap.uordblks + heap.hblkhd) / (double)crowd->count);
}

static void live(struct crowd *crowd, size_t brokers, size_t partitions, bool restarts)
{
	grow_to(crowd, brokers, "register");
	create_partitions(crowd, partitions);
	report_memory(crowd);
	for (unsigned i = 0; i < SMALL_TOPICS; i++)
		create_small_topic(crowd);
	grow_to(crowd, brokers + 1, "join");
	stop_last(crowd);
	if (restarts)
		restart_all(crowd);
	report("controller_epoch", (double)crowd->brokers[0].view.controller_epoch);
	while (crowd->count)
		simulated_stop(&crowd->brokers[--crowd->count], false);
}

int main(int argc, char **argv)
{
	int64_t brokers, partitions;
	struct error error;
	bool restarts = argc == 6 && strcmp(argv[5], "--restart") == 0;

	if (argc != 5 + restarts || text_parse_integer(argv[3], 3, BROKERS_MAX, &brokers, &error) ||
	    text_parse_integer(argv[4], 0, INT32_MAX, &partitions, &error) ||
	    partitions % TOPIC_PARTITIONS) {
		bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;

		fputs(help, asked ? stdout : stderr);
		return asked ? EXIT_SUCCESS : 2;
	}
	raise_open_file_limit();
	logger_set_level(LOGGER_ERROR);

	struct crowd crowd = {argv[1], argv[2],
			      must_allocate((size_t)brokers + 1, sizeof(struct simulated)), 0, 0};

	live(&crowd, (size_t)brokers, (size_t)partitions, restarts);
	free(crowd.brokers);
	return EXIT_SUCCESS;
}
