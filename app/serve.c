/* `millrace serve`: opens each part of a broker in turn, and runs the control thread. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/capture.h"
#include "app/commands.h"
#include "app/config.h"
#include "app/notify.h"
#include "app/user/calls.h"
#include "base/logger.h"
#include "base/process.h"
#include "control/http/http.h"
#include "control/keyring/keyring.h"
#include "control/namesrv/namesrv.h"
#include "dataplane/crew/crew.h"

struct broker {
	struct settings settings;
	struct nic_file nic;
	cpu_set_t allowed_cores;
	struct keyring *keyring;
	struct listeners listeners;
	struct folders *folders;
	struct ports *ports;
	struct mail_system *mail;
	struct control *control;
	struct namesrv *namesrv;
	struct http *http;
	struct crew *crew;

	bool leaving; /* handing its partitions to other brokers */
	bool stopping;
	int exit_status;
};

static void print_paths(const struct broker *broker, const struct listener_plan *plan)
{
	const char *separator = "";

	for (unsigned i = 0; i < broker->nic.port_count; i++)
		if (plan->on_ports >> i & 1) {
			printf("%sDPDK port %s", separator, broker->nic.ports[i].name);
			separator = " and ";
		}
	if (plan->on_sockets)
		printf("%skernel sockets", separator);
}

static void print_ready(const struct broker *broker)
{
	printf("millrace ready: node %d, %u shard%s", broker->settings.node_id, broker->nic.shards,
	       broker->nic.shards == 1 ? "" : "s");
	for (size_t i = 0; i < broker->listeners.count; i++) {
		const struct listener_plan *plan = &broker->listeners.plans[i];

		printf(", %s://%s on ", plan->setting->name, endpoint_format(&plan->address).text);
		print_paths(broker, plan);
	}
	putchar('\n');
	fflush(stdout);
	notify_manager("READY=1\nSTATUS=Serving");
}

static void shards_stopped(void *context)
{
	struct broker *broker = context;

	control_stop(broker->control);
}

static void stop(void *context)
{
	struct broker *broker = context;

	if (!broker->stopping)
		crew_stop(broker->crew, shards_stopped, broker);
	broker->stopping = true;
}

static void fail(void *context, const struct error *error)
{
	struct broker *broker = context;

	broker->exit_status = command_fail(error);
	stop(broker);
}

static void serving(void *context, const struct error *error)
{
	struct broker *broker = context;

	if (error)
		fail(broker, error);
	else if (!broker->stopping)
		print_ready(broker);
}

static void registered(void *context)
{
	struct broker *broker = context;

	if (!broker->stopping)
		crew_serve(broker->crew, serving, broker);
}

/* A terminal and a wrapper may both pass on one Ctrl-C, so a repeat does not cut the stop short. */
static void signalled(void *context, int signal)
{
	struct broker *broker = context;

	if (broker->leaving || broker->stopping)
		return;
	logger_info("stopping on SIG%s", sigabbrev_np(signal));
	notify_manager("STOPPING=1\nSTATUS=Handing over its partitions");
	broker->leaving = true;
	control_leave(broker->control, stop);
}

static bool healthy(void *context)
{
	const struct broker *broker = context;

	return crew_is_healthy(broker->crew);
}

static void describe_logs(void *context, struct log_query *query)
{
	const struct broker *broker = context;

	crew_describe_logs(broker->crew, query);
}

static int read_nic_file(struct broker *broker, struct error *error)
{
	struct nic_file *nic = &broker->nic;
	int result = 0;

	if (broker->settings.nic_config)
		result = config_load_nic_file(&broker->settings, nic, error);
	else
		nic_file_defaults(nic);
	if (result == 0)
		result = nic_file_verify_cores(nic, error);
	if (result == 0)
		result = config_check_agreement(&broker->settings, nic, error);
	if (result < 0)
		return result;
	sched_getaffinity(0, sizeof(broker->allowed_cores), &broker->allowed_cores);
	return 0;
}

static int open_folders(struct broker *broker, struct error *error)
{
	const struct folders_options options = {
		.paths = broker->settings.log_dirs.items,
		.path_count = broker->settings.log_dirs.count,
		.metadata_path = broker->settings.metadata_log_dir,
		.node_id = broker->settings.node_id,
	};

	return folders_open(&broker->folders, &options, error);
}

static int open_control(struct broker *broker, struct error *error)
{
	int result = mail_system_create(&broker->mail,
					crew_mailbox_count(&broker->settings, &broker->nic), error);

	if (result < 0)
		return result;

	const struct control_options options = {
		.settings = &broker->settings,
		.folders = broker->folders,
		.keyring = broker->keyring,
		.mailbox = mail_system_mailbox(broker->mail, broker->nic.shards),
		.endpoints = broker->listeners.advertised,
		.endpoint_count = broker->listeners.count,
		.context = broker,
		.ready = registered,
		.fatal = fail,
		.signalled = signalled,
		.healthy = healthy,
		.describe_logs = describe_logs,
	};

	/* The threads that libuv starts inherit these cores. */
	sched_setaffinity(0, sizeof(broker->nic.control_cores), &broker->nic.control_cores);
	return control_create(&broker->control, &options, error);
}

/* The cheap checks come first, so that a mistake in the settings touches neither disk nor NIC. */
static int open_parts(struct broker *broker, struct error *error)
{
	int result = read_nic_file(broker, error);

	if (result == 0)
		result = keyring_create(&broker->settings, &broker->keyring, error);
	if (result == 0)
		result = listeners_open(&broker->listeners, &broker->settings, &broker->nic, error);
	if (result == 0)
		result = open_folders(broker, error);
	if (result == 0 && broker->nic.port_count > 0)
		result = ports_open(&broker->ports, &broker->nic, broker->nic.shards, error);
	if (result == 0)
		result = open_control(broker, error);
	if (result == 0)
		result = namesrv_open(&broker->namesrv, broker->control, &broker->settings, error);
	if (result == 0)
		result = http_open(&broker->http, broker->control, &broker->settings, error);
	return result;
}

static void close_parts(struct broker *broker)
{
	http_close(broker->http);
	namesrv_close(broker->namesrv);
	if (broker->control)
		control_destroy(broker->control);
	http_destroy(broker->http);
	namesrv_destroy(broker->namesrv);
	if (broker->mail)
		mail_system_destroy(broker->mail);
	if (broker->ports)
		ports_close(broker->ports);
	if (broker->folders)
		folders_close(broker->folders);
	listeners_close(&broker->listeners);
	keyring_destroy(broker->keyring);
}

static int run(struct broker *broker, size_t max_open_files)
{
	const struct crew_options options = {
		.settings = &broker->settings,
		.nic = &broker->nic,
		.listeners = &broker->listeners,
		.allowed_cores = &broker->allowed_cores,
		.folders = broker->folders,
		.ports = broker->ports,
		.control = broker->control,
		.keyring = broker->keyring,
		.mail = broker->mail,
		.max_open_files = max_open_files - namesrv_connection_limit(&broker->settings),
	};
	struct error error;

	if (crew_start(&broker->crew, &options, &error) < 0)
		_exit(command_fail(&error));
	keyring_watch(broker->keyring, broker->control);
	capture_add_commands(control_admin(broker->control), broker->ports);
	user_add_commands(broker->control);
	notify_manager("STATUS=Waiting for the quorum, and opening its logs");
	control_run(broker->control);
	crew_destroy(broker->crew);
	logger_info("stopped");
	return broker->exit_status;
}

static int serve(struct invocation *call)
{
	static struct broker broker;
	size_t max_open_files = raise_open_file_limit();
	struct error error;

	call->source.sets_logger = true;
	if (settings_load(&broker.settings, &call->source, &error) < 0)
		return command_fail(&error);
	signal(SIGPIPE, SIG_IGN);

	int status = open_parts(&broker, &error) < 0 ? command_fail(&error)
						     : run(&broker, max_open_files);
	close_parts(&broker);
	settings_destroy(&broker.settings);
	return status;
}

const struct command command_serve = {
	.name = "serve",
	.summary = "Run a broker",
	.description = "It runs until SIGTERM or Ctrl-C, and with no settings serves "
		       "127.0.0.1:9092. It prints a line that starts 'millrace ready' once clients "
		       "can connect. SIGHUP reloads its certificates.",
	.example = "millrace serve -c server.properties --set nic.config=nic.ini",
	.settings = COMMAND_UNREAD_SETTINGS,
	.run = serve,
};
