/* `millrace log`: reads, checks and imports partition logs while the broker is stopped. */
#include <getopt.h>
#include <stdlib.h>

#include "app/command.h"
#include "app/import/import.h"
#include "app/settings_options.h"
#include "base/check.h"
#include "base/text.h"
#include "storage/tools/dump.h"
#include "storage/tools/verify.h"

static const char help[] =
	"Usage: millrace log dump [--records] [--from OFFSET] [--to OFFSET] PATH...\n"
	"       millrace log verify " SETTINGS_OPTIONS_USAGE " [PATH]...\n"
	"       millrace log import " SETTINGS_OPTIONS_USAGE " [OPTIONS] KAFKA_FOLDER...\n\n"
	"  dump     Print a line for each batch\n"
	"  verify   Read every record and index, and report damage; by default, of log.dirs\n"
	"  import   Copy the topics of a stopped Kafka into log.dirs, keeping their offsets\n\n"
	"A PATH is a data folder, a partition's folder or a segment.\n\n"
	"Options:\n" SETTINGS_OPTIONS_HELP
	"  --records          Print each record's key, value and headers too\n"
	"  --from, --to       Print only these offsets and those between\n"
	"  --topic NAME       Import only this topic; may be repeated\n"
	"  --dry-run          List the topics that would be imported\n"
	"  --abort-open-transactions\n"
	"                     Import a partition that has one, and hide its records\n\n"
	"Example:\n"
	"  millrace log import -c server.properties --set log.dirs=/data/millrace /data/kafka\n";

struct request {
	struct tool tool;
	struct settings_source source;
	struct dump_options dump;
	struct import_options import;
	char **topics;
	char **paths;
	size_t path_count;
};

/* An action returns a negative errno, or the number of faults that it has reported. */

static int read_logs(struct request *request, const char *const *paths, size_t count, bool verify)
{
	struct tool *tool = &request->tool;
	struct found_logs logs = {0};
	int result = 0;

	for (size_t i = 0; result == 0 && i < count; i++)
		result = found_logs_add(tool->task, &logs, paths[i], &tool->error);
	if (result == 0)
		result = verify ? verify_logs(tool, &logs) : dump_logs(tool, &logs, &request->dump);
	found_logs_free(&logs);
	return result;
}

static int run_dump(struct request *request, const struct settings *settings UNUSED)
{
	return read_logs(request, (const char *const *)request->paths, request->path_count, false);
}

static int run_verify(struct request *request, const struct settings *settings)
{
	if (settings)
		return read_logs(request, settings->log_dirs.items, settings->log_dirs.count, true);
	return read_logs(request, (const char *const *)request->paths, request->path_count, true);
}

static int run_import(struct request *request, const struct settings *settings)
{
	request->import.sources = request->paths;
	request->import.source_count = request->path_count;
	request->import.topics = request->topics;
	return import_run(&request->tool, settings, &request->import);
}

static const struct option options[] = {
	{"records", no_argument, NULL, 'r'},
	{"from", required_argument, NULL, 'f'},
	{"to", required_argument, NULL, 't'},
	{"topic", required_argument, NULL, 'T'},
	{"dry-run", no_argument, NULL, 'n'},
	{"abort-open-transactions", no_argument, NULL, 'a'},
	{0},
};

static const struct action {
	const char *name;
	int (*run)(struct request *request, const struct settings *settings);
	const char *options; /* the letters of those that it takes */
	const char *needs;   /* what its paths are, if it must have one */
} actions[] = {
	{"dump", run_dump, "rft", "a data folder, a partition's folder or a segment"},
	{"verify", run_verify, "", NULL},
	{"import", run_import, "Tna", "the folders in Kafka's log.dirs"},
};

static int take_option(struct request *request, int letter, char *value)
{
	int64_t *offset = letter == 'f' ? &request->dump.from_offset : &request->dump.to_offset;
	struct error error;

	request->dump.records |= letter == 'r';
	request->import.dry_run |= letter == 'n';
	request->import.abort_open_transactions |= letter == 'a';
	if (letter == 'T')
		request->topics[request->import.topic_count++] = value;
	if (strchr("ft", letter) && text_parse_integer(value, 0, INT64_MAX, offset, &error) < 0)
		return command_misused("log", "'%.100s' is not an offset", value);
	return 0;
}

/* The arguments start with the action's name. */
static int parse(struct request *request, const struct action *action, int argc, char **argv)
{
	int status = 0, index = -1;

	opterr = 0;
	for (int letter;
	     status == 0 && (letter = getopt_long(argc, argv, ":", options, &index)) != -1;) {
		if (letter == ':')
			return command_misused("log", "'%s' needs a value", argv[optind - 1]);
		if (letter == '?')
			return command_misused("log", "unknown option '%s'", argv[optind - 1]);
		if (!strchr(action->options, letter))
			return command_misused("log", "'%s' has no --%s", action->name,
					       options[index].name);
		status = take_option(request, letter, optarg);
	}
	request->paths = argv + optind;
	request->path_count = argc - optind;
	if (status == 0 && action->needs && request->path_count == 0)
		return command_misused("log", "'%s' needs %s", action->name, action->needs);
	return status;
}

static int run(struct request *request, const struct action *action)
{
	bool wants_settings = action->run == run_import || request->path_count == 0;
	struct tool *tool = &request->tool;
	static struct settings settings;

	if (wants_settings && settings_load(&settings, &request->source, &tool->error) < 0)
		return command_fail(&tool->error);

	int result = tool_begin(tool, stdout);
	if (result == 0) {
		result = action->run(request, wants_settings ? &settings : NULL);
		tool_end(tool);
	}
	if (wants_settings)
		settings_destroy(&settings);
	return result < 0 ? command_fail(&tool->error) : result > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int dispatch(struct request *request, int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
			return fputs(help, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (argc < 2)
		return command_misused("log", "say dump, verify or import");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(argv[1], actions[i].name))
			return parse(request, &actions[i], argc - 1, argv + 1)
				       ?: run(request, &actions[i]);
	return command_misused("log", "unknown action '%s'", argv[1]);
}

int command_log(int argc, char **argv)
{
	struct request request = {.dump.to_offset = INT64_MAX,
				  .topics = must_allocate(argc, sizeof(char *))};
	int status = settings_options_take("log", &argc, argv, &request.source);

	if (status == 0)
		status = dispatch(&request, argc, argv);
	free(request.topics);
	return status;
}
