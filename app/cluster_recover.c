/* `millrace cluster recover`: rebuilds a lost quorum from one voter's folder. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/command.h"
#include "app/settings_options.h"
#include "control/control.h"
#include "storage/store.h"

static const char help[] =
	"Usage: millrace cluster recover " SETTINGS_OPTIONS_USAGE " --yes\n\n"
	"For when most voters have lost their folders for good. It makes this stopped voter's\n"
	"metadata log that of the whole quorum. Changes that it had not received are lost.\n\n"
	"  1. Stop every node.\n"
	"  2. Run this on the surviving voter, with its settings.\n"
	"  3. Start it, and then the others. Voters with empty folders join by themselves.\n\n"
	"Any other voter must start with empty folders, or it could form a second quorum.\n\n"
	"Options:\n" SETTINGS_OPTIONS_HELP
	"  --yes              Confirm that every node is stopped\n\n"
	"Example:\n"
	"  millrace cluster recover -c /etc/millrace/server.properties --yes\n";

static int recover(const struct settings *settings, struct error *error)
{
	const struct folders_options options = {
		.paths = settings->log_dirs.items,
		.path_count = settings->log_dirs.count,
		.metadata_path = settings->metadata_log_dir,
		.node_id = settings->node_id,
	};
	struct folders *folders;
	int result = folders_open(&folders, &options, error);

	if (result)
		return result;
	result = control_recover(settings, folders, error);
	folders_close(folders);
	if (!result)
		printf("Node %d is now the only voter. Start it, and then the others.\n",
		       settings->node_id);
	return result;
}

int command_cluster_recover(int argc, char **argv)
{
	struct settings_source source;
	struct settings settings;
	struct error error;

	if (settings_options_take("cluster recover", &argc, argv, &source))
		return EXIT_USAGE;
	if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	if (argc != 2 || strcmp(argv[1], "--yes") != 0)
		return command_misused(
			"cluster recover",
			"this can lose metadata, so it needs --yes and takes no other argument");
	source.quiet = true;
	if (settings_load(&settings, &source, &error))
		return command_fail(&error);

	int result = recover(&settings, &error);

	settings_destroy(&settings);
	return result ? command_fail(&error) : EXIT_SUCCESS;
}
