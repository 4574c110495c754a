/* `millrace capture`: has a running broker record its ports' packets, and waits for the file. */
#include "dataplane/port/capture.h"

#include <arpa/inet.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/command.h"
#include "app/settings_options.h"
#include "base/text.h"
#include "control/admin/admin.h"

#define CALL_TIMEOUT_MS 30000
#define POLL_NS (50 * NS_PER_MS)

static const char help[] =
	"Usage: millrace capture [OPTIONS] FILE " SETTINGS_OPTIONS_USAGE "\n"
	"       millrace capture --stop " SETTINGS_OPTIONS_USAGE "\n\n"
	"Records the packets of a running broker's DPDK ports in a new pcapng file, until a limit\n"
	"or Ctrl-C. The broker writes the file, and never waits for it.\n\n"
	"Options:\n"
	"  --port NAME        Only this port of the NIC file\n"
	"  --host ADDRESS     Only TCP to or from this IPv4 address\n"
	"  --tcp-port NUMBER  Only TCP to or from this port\n"
	"  --snap BYTES       Keep this much of each packet (all of it)\n"
	"  --seconds COUNT    End after this long (60)\n"
	"  --size SIZE        End before the file is larger than this (100M)\n"
	"  --packets COUNT    End after this many packets\n"
	"  --detach           Return once it has started\n"
	"  --stop             End the running capture, and report on the last "
	"one\n" SETTINGS_OPTIONS_HELP "\nExample:\n"
	"  millrace capture -c server.properties --host 192.0.2.7 --snap 128 slow.pcapng\n";

static const struct option long_options[] = {
	{"port", required_argument, NULL, 'p'},
	{"host", required_argument, NULL, 'H'},
	{"tcp-port", required_argument, NULL, 't'},
	{"snap", required_argument, NULL, 'n'},
	{"seconds", required_argument, NULL, 's'},
	{"size", required_argument, NULL, 'z'},
	{"packets", required_argument, NULL, 'k'},
	{"detach", no_argument, NULL, 'd'},
	{"stop", no_argument, NULL, 'S'},
	{"help", no_argument, NULL, 'h'},
	{0},
};

struct request {
	struct capture_options options;
	bool detach, stop, help;
	const char *socket;
	json_t *status; /* the broker's last answer */
	struct error error;
};

static int parse_host(const char *text, uint32_t *host, struct error *error)
{
	struct in_addr address;

	if (inet_pton(AF_INET, text, &address) != 1 || address.s_addr == INADDR_ANY)
		return error_set(error, -EINVAL, "'%s' is not an IPv4 address such as 192.0.2.7",
				 text);
	*host = ntohl(address.s_addr);
	return 0;
}

static int parse_value(struct capture_options *options, int option, const char *text,
		       struct error *error)
{
	int64_t number = 0;
	int result;

	switch (option) {
	case 'p':
		options->port = text;
		return 0;
	case 'H':
		return parse_host(text, &options->host, error);
	case 'z':
		return text_parse_size(text, CAPTURE_MIN_FILE_BYTES, 1024 * GIB,
				       &options->max_bytes, error);
	case 't':
		result = text_parse_integer(text, 1, UINT16_MAX, &number, error);
		options->tcp_port = number;
		return result;
	case 'n':
		result = text_parse_integer(text, CAPTURE_MIN_SNAP_BYTES, CAPTURE_MAX_SNAP_BYTES,
					    &number, error);
		options->snap_bytes = number;
		return result;
	case 's':
		result = text_parse_integer(text, 1, CAPTURE_MAX_SECONDS, &number, error);
		options->max_seconds = number;
		return result;
	default:
		result = text_parse_integer(text, 1, INT64_MAX, &number, error);
		options->max_packets = number;
		return result;
	}
}

static int parse_arguments(struct request *request, int argc, char **argv)
{
	int option, index;

	opterr = 0;
	while ((option = getopt_long(argc, argv, ":h", long_options, &index)) != -1) {
		if (option == '?' || option == ':')
			return command_misused("capture",
					       option == '?' ? "unknown option '%s'"
							     : "%s needs a value",
					       argv[optind - 1]);
		request->help |= option == 'h';
		request->detach |= option == 'd';
		request->stop |= option == 'S';
		if (!strchr("hdS", option) &&
		    parse_value(&request->options, option, optarg, &request->error) < 0)
			return command_misused("capture", "--%s: %s", long_options[index].name,
					       request->error.text);
	}
	if (!request->help && (request->stop ? argc != 2 : argc - optind != 1))
		return command_misused("capture",
				       request->stop ? "--stop takes no file and no other option"
						     : "name one file to write");
	request->options.path = argv[optind];
	return 0;
}

/* Takes the arguments. */
static int call(struct request *request, const char *command, json_t *arguments)
{
	json_decref(request->status);
	request->status = NULL;
	return admin_call(request->socket, command, arguments, CALL_TIMEOUT_MS, &request->status,
			  &request->error);
}

static json_int_t status_number(const struct request *request, const char *name)
{
	return json_integer_value(json_object_get(request->status, name));
}

static const char *status_text(const struct request *request, const char *name)
{
	return json_string_value(json_object_get(request->status, name));
}

static int start(struct request *request)
{
	const struct capture_options *options = &request->options;
	char folder[PATH_MAX] = "";

	/* The broker has a working folder of its own. */
	if (*options->path != '/' && !getcwd(folder, sizeof(folder)))
		return error_set(&request->error, -ENOENT,
				 "cannot find the current folder; give the file's full path");

	json_t *arguments = json_pack(
		"{ss++ ss* sI sI sI sI sI sI}", "path", folder, *folder ? "/" : "", options->path,
		"port", options->port, "host", (json_int_t)options->host, "tcp_port",
		(json_int_t)options->tcp_port, "snap_bytes", (json_int_t)options->snap_bytes,
		"max_bytes", (json_int_t)options->max_bytes, "max_packets",
		(json_int_t)options->max_packets, "max_seconds", (json_int_t)options->max_seconds);
	if (!arguments)
		return error_set(&request->error, -EINVAL,
				 "the file's path or the port's name is not UTF-8; choose another");
	return call(request, "capture_start", arguments);
}

static int await_end(struct request *request, const sigset_t *signals)
{
	json_int_t id = status_number(request, "id");
	int result = 0;

	while (result == 0 && !status_text(request, "ending")) {
		bool signalled =
			sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0;

		result = call(request, signalled ? "capture_stop" : "capture_status", NULL);
		if (result == 0 && status_number(request, "id") != id)
			return error_set(
				&request->error, -ESRCH,
				"the capture ended, and another began before its counts were read");
	}
	return result;
}

static int report(struct request *request)
{
	const char *path = status_text(request, "path"), *failure = status_text(request, "failure");

	if (failure)
		return error_set(&request->error, -EIO,
				 "the capture was cut short: cannot write %s: %s", path, failure);
	printf("%s: %lld packets, %lld bytes, %lld missed (%s)\n", path,
	       status_number(request, "packets"), status_number(request, "bytes"),
	       status_number(request, "missed"), status_text(request, "ending"));
	return 0;
}

static int run(struct request *request)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	int result = request->stop ? call(request, "capture_stop", NULL) : start(request);
	if (result < 0)
		return result;
	if (status_number(request, "id") == 0)
		return error_set(&request->error, -ESRCH, "the broker has made no capture");
	if (!request->stop)
		fprintf(stderr, "Capturing for at most %u s; %s ends it\n",
			request->options.max_seconds,
			request->detach ? "'millrace capture --stop'" : "Ctrl-C");
	if (request->detach)
		return 0;
	result = await_end(request, &signals);
	return result < 0 ? result : report(request);
}

int command_capture(int argc, char **argv)
{
	struct request request = {.options = capture_default_options()};
	struct settings_source source;
	struct settings settings;
	int status = settings_options_take("capture", &argc, argv, &source);

	if (status == 0)
		status = parse_arguments(&request, argc, argv);
	if (status != 0)
		return status;
	if (request.help)
		return fputs(help, stdout) < 0;
	if (settings_load(&settings, &source, &request.error) < 0)
		return command_fail(&request.error);
	request.socket = settings.admin_socket;
	status = run(&request) < 0 ? command_fail(&request.error) : EXIT_SUCCESS;
	json_decref(request.status);
	settings_destroy(&settings);
	return status;
}
