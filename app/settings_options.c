#include "app/settings_options.h"

#include <string.h>

#include "app/command.h"

/* Matches "NAME VALUE" and "NAME=VALUE". `*value` is NULL if the value is missing. */
static bool take_option(const char *name, char **argv, int *at, char **value)
{
	size_t length = strlen(name);
	char *argument = argv[*at];

	if (strncmp(argument, name, length) != 0 || (argument[length] && argument[length] != '='))
		return false;
	*value = argument[length] ? argument + length + 1 : argv[++*at];
	return true;
}

/*
 * The arguments are rearranged in place, as getopt does: the command's own, their closing NULL, and
 * then the overrides.
 */
int settings_options_take(const char *command, int *argc, char **argv,
			  struct settings_source *source)
{
	int kept = 1;
	size_t overrides = 0;

	*source = (struct settings_source){0};
	for (int at = 1; at < *argc; at++) {
		char *argument = argv[at], *value;

		if (take_option("-c", argv, &at, &value) ||
		    take_option("--config", argv, &at, &value)) {
			if (!value || !*value)
				return command_misused(command, "%s needs a file", argument);
			if (source->path)
				return command_misused(command, "give only one settings file");
			source->path = value;
		} else if (take_option("--set", argv, &at, &value)) {
			if (!value || !strchr(value, '='))
				return command_misused(command, "--set needs KEY=VALUE");
			argv[kept + overrides++] = value;
		} else {
			memmove(&argv[kept + 1], &argv[kept], overrides * sizeof(*argv));
			argv[kept++] = argument;
		}
	}
	memmove(&argv[kept + 1], &argv[kept], overrides * sizeof(*argv));
	argv[kept] = NULL;
	*argc = kept;
	source->overrides = (const char *const *)&argv[kept + 1];
	source->override_count = overrides;
	return 0;
}
