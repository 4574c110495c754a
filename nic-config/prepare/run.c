#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/logger.h"
#include "nic-config/prepare/steps.h"

int run_exclusively(struct run *run, int (*body)(struct run *run))
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
	sigset_t held, before;

	if (run->options->dry_run)
		return body(run);

	int lock = record_lock(run->host, run->error);
	if (lock < 0)
		return lock;

	/* Taking a NIC by force may well hang up the terminal that asked for it. */
	sigemptyset(&held);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&held, signals[i]);
	sigprocmask(SIG_BLOCK, &held, &before);
	int result = body(run);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(lock);
	return result;
}

static void print_line(const struct run *run, const char *prefix, const char *format,
		       va_list arguments)
{
	char line[1024], shown[2 * sizeof(line)];

	vsnprintf(line, sizeof(line), format, arguments);
	logger_escape(shown, sizeof(shown), line);
	fprintf(run->options->report, "%s%s\n", prefix, shown);
	fflush(run->options->report);
}

void run_say(const struct run *run, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(run, "", format, arguments);
	va_end(arguments);
}

bool run_announce(struct run *run, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(run, run->options->dry_run ? "would " : "", format, arguments);
	va_end(arguments);
	run->changes++;
	return !run->options->dry_run;
}
