/* millrace-perf: a load generator for any broker that speaks Kafka's protocol. */
#include <errno.h>
#include <stdlib.h>

#include "base/logger.h"
#include "perf/report/report.h"
#include "perf/run.h"

#define EXIT_USAGE 2

static int complain(const struct error *error, const char *suffix, int status)
{
	char line[2 * sizeof(error->text)];

	logger_escape(line, sizeof(line), error->text);
	fprintf(stderr, "millrace-perf: %s%s\n", line, suffix);
	return status;
}

static void on_signal(int number UNUSED)
{
	loop_interrupted = 1;
}

/* The first signal lets the run delete its topics, and a second ends it at once. */
static void catch_signals(void)
{
	struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static int report(const struct options *options, const struct results *results, struct error *error)
{
	if (!options->json_path || strcmp(options->json_path, "-") != 0)
		report_text(stdout, options, results);
	if (fflush(stdout) != 0)
		return error_set(error, -EIO, "cannot print the results: %s", strerror(errno));
	return options->json_path ? report_json(options, results, error) : 0;
}

static int perform(const struct options *options)
{
	struct run *run = must_allocate(1, sizeof(*run));
	struct error error, report_error;
	int status = EXIT_SUCCESS;
	int result = run_perform(run, options, &error);

	if (run->trial.results.measured && report(options, &run->trial.results, &report_error) < 0)
		status = complain(&report_error, "", EXIT_FAILURE);
	if (result < 0)
		status = complain(&error, "", EXIT_FAILURE);
	if (run_close(run, &error) < 0)
		status = complain(&error, "", EXIT_FAILURE);
	free(run);
	return status;
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;

	if (options_parse(&options, argc, argv, &error) < 0)
		return complain(&error, "; see 'millrace-perf --help'", EXIT_USAGE);
	if (options.help) {
		options_print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (options.version) {
		puts("millrace-perf " MILLRACE_VERSION);
		return EXIT_SUCCESS;
	}
	if (options.json_path && report_json_writable(options.json_path, &error) < 0)
		return complain(&error, "", EXIT_FAILURE);
	logger_set_level(LOGGER_WARN);
	catch_signals();
	return perform(&options);
}
