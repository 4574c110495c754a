/* `millrace top`: a running broker's summary, drawn again and again. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "app/commands.h"
#include "app/status_figures.h"
#include "app/status_summary.h"
#include "base/check.h"
#include "base/clock.h"
#include "base/logger.h"
#include "control/admin/admin.h"

#define TIMEOUT_MS 5000

/* Its own screen, no cursor, and lines that are cut at the right edge. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

struct top {
	const char *socket;
	int64_t interval_s, count;
	bool on_terminal, reads_keys, done;
	struct termios modes; /* as they were found */
	int signals;
	json_t *status;
	char *report;
	int scrolled;
};

static void enter_screen(struct top *top)
{
	if (!top->on_terminal)
		return;
	top->reads_keys = tcgetattr(STDIN_FILENO, &top->modes) == 0;

	struct termios raw = top->modes;

	raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	if (top->reads_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	fputs(ENTER, stdout);
}

static void leave_screen(const struct top *top)
{
	if (top->reads_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &top->modes);
	if (top->on_terminal)
		fputs(LEAVE, stdout);
	fflush(stdout);
}

static int count_lines(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* The first line and the tables' titles, which follow empty lines, are bold. */
static void draw(struct top *top)
{
	struct winsize size = {0};
	const char *line = top->report;
	bool bold = true;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);

	int height = MAX(size.ws_row ? size.ws_row - 1 : 23, 1), lines = count_lines(line);

	top->scrolled = MAX(MIN(top->scrolled, lines - height), 0);
	fputs("\033[H", stdout);
	for (int i = 0; i < MIN(lines, top->scrolled + height); i++) {
		int length = (int)strcspn(line, "\n");

		if (i >= top->scrolled)
			printf("\033[2K%s%.*s\033[m\n", bold ? "\033[1m" : "", length, line);
		bold = length == 0;
		line += length + 1;
	}
	printf("\033[J\033[7m q quits%s \033[m", lines > height ? ", j and k scroll" : "");
	fflush(stdout);
}

/* Takes the status. With none, the report is the error. */
static void write_report(struct top *top, json_t *status, const struct error *error)
{
	bool continues =
		top->status &&
		json_equal(figure_at(status, "broker.pid"), figure_at(top->status, "broker.pid")) &&
		figure_growth(status, top->status, "process.uptime_ms") > 0 &&
		json_is_array(figure_at(top->status, "shards"));
	char cause[2 * sizeof(error->text)];
	size_t size;

	free(top->report);

	FILE *report = open_memstream(&top->report, &size);

	ASSERT(report);
	if (status) {
		status_summarize(report, status, continues ? top->status : NULL);
	} else {
		logger_escape(cause, sizeof(cause), error->text);
		fprintf(report, "Waiting for the broker: %s\n", cause);
	}
	ASSERT(fclose(report) == 0);
	json_decref(top->status);
	top->status = status;
}

static void take_signal(struct top *top)
{
	struct signalfd_siginfo signal;

	if (read(top->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGTSTP) {
		leave_screen(top);
		raise(SIGSTOP);
		enter_screen(top);
	} else if (signal.ssi_signo != SIGWINCH) {
		top->done = true;
	}
}

/* The arrow keys' sequences end in A and B. */
static void take_keys(struct top *top)
{
	char keys[64];
	ssize_t count = read(STDIN_FILENO, keys, sizeof(keys));

	top->done |= count <= 0;
	for (ssize_t i = 0; i < count; i++) {
		top->done |= keys[i] == 'q' || keys[i] == 'Q';
		top->scrolled += keys[i] == 'j' || keys[i] == 'B';
		top->scrolled -= keys[i] == 'k' || keys[i] == 'A';
	}
}

static void pass_interval(struct top *top)
{
	uint64_t end_ns = clock_monotonic_ns() + (uint64_t)top->interval_s * NS_PER_S;
	struct pollfd inputs[] = {{top->signals, POLLIN, 0},
				  {top->reads_keys ? STDIN_FILENO : -1, POLLIN, 0}};

	for (uint64_t now_ns; !top->done && (now_ns = clock_monotonic_ns()) < end_ns;) {
		if (poll(inputs, ARRAY_SIZE(inputs), (int)((end_ns - now_ns) / NS_PER_MS) + 1) <= 0)
			continue;
		if (inputs[0].revents)
			take_signal(top);
		if (inputs[1].revents)
			take_keys(top);
		if (top->on_terminal)
			draw(top);
	}
}

/* So that the terminal is put back however it is told to end. */
static int catch_signals(void)
{
	static const int caught[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

/* A broker must answer at first. After that it may restart. */
static int watch(struct top *top)
{
	struct error error;
	json_t *status;

	if (admin_call(top->socket, "status", NULL, TIMEOUT_MS, &status, &error))
		return command_fail(&error);
	top->signals = catch_signals();
	enter_screen(top);
	for (;;) {
		write_report(top, status, &error);
		if (top->on_terminal)
			draw(top);
		else
			top->done = printf("%s\n", top->report) < 0 || fflush(stdout);
		top->done |= --top->count == 0;
		pass_interval(top);
		if (top->done)
			break;
		if (admin_call(top->socket, "status", NULL, TIMEOUT_MS, &status, &error))
			status = NULL;
	}
	leave_screen(top);
	close(top->signals);
	json_decref(top->status);
	free(top->report);
	return EXIT_SUCCESS;
}

static int run(struct invocation *call)
{
	const char *kind = getenv("TERM");
	struct top top = {
		.socket = call->settings.admin_socket,
		.interval_s = invocation_number(call, "interval", 1),
		.count = invocation_number(call, "count", INT64_MAX),
		.on_terminal = isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0),
	};

	return watch(&top);
}

static const struct command_option options[] = {
	{"interval", "SECONDS", "How often to ask; the default is 1", OPTION_INTEGER, 1, 3600, 0},
	{"count", "COUNT", "Stop after this many reports", OPTION_INTEGER, 1, INT32_MAX, 0},
	{0},
};

const struct command command_top = {
	.name = "top",
	.summary = "Watch a running broker's rates and latencies",
	.description = "The arrow keys, j and k scroll, and q quits. Without a terminal it prints "
		       "one report after another.",
	.example = "millrace top " EXAMPLE_SETTINGS " --interval 2",
	.options = options,
	.settings = COMMAND_LOADED_SETTINGS,
	.run = run,
};
