/* `millrace status`: asks a running broker how it is. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/command.h"
#include "app/settings_options.h"
#include "app/status_text.h"
#include "control/admin/admin.h"

#define TIMEOUT_MS 10000

static const char help[] =
	"Usage: millrace status " SETTINGS_OPTIONS_USAGE " [--json]\n\n"
	"Shows the state of a running broker. Give the settings that it was started with,\n"
	"by which its admin socket is found.\n\n"
	"Options:\n" SETTINGS_OPTIONS_HELP "  --json             Print JSON instead of text\n\n"
	"Example:\n"
	"  millrace status -c /etc/millrace/server.properties\n";

static int show(const struct settings *settings, bool as_json)
{
	struct error error;
	json_t *status;

	if (admin_call(settings->admin_socket, "status", NULL, TIMEOUT_MS, &status, &error))
		return command_fail(&error);
	if (as_json) {
		json_dumpf(status, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		status_print(stdout, status);
	}
	json_decref(status);
	return EXIT_SUCCESS;
}

int command_status(int argc, char **argv)
{
	struct settings_source source;
	struct settings settings;
	struct error error;
	bool as_json = false;

	if (settings_options_take("status", &argc, argv, &source))
		return EXIT_USAGE;
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		if (strcmp(argv[i], "--json") != 0)
			return command_misused("status", "unknown argument '%s'", argv[i]);
		as_json = true;
	}
	source.quiet = true;
	if (settings_load(&settings, &source, &error))
		return command_fail(&error);

	int exit_status = show(&settings, as_json);

	settings_destroy(&settings);
	return exit_status;
}
