/*
 * The options by which every command finds a broker's settings: -c FILE and --set KEY=VALUE.
 * They are taken out of the arguments first, and the command parses what is left.
 */
#pragma once

#include "base/settings/settings.h"

#define SETTINGS_OPTIONS_USAGE "[-c FILE] [--set KEY=VALUE]..."
#define SETTINGS_OPTIONS_HELP                                              \
	"  -c, --config FILE  Read the broker's settings from this file\n" \
	"  --set KEY=VALUE    Give one setting, which overrides the file's\n"

/*
 * Fills `source` and shortens the arguments, which it borrows from. Returns 0, or EXIT_USAGE after
 * saying what is wrong. `command` is the name for that message, such as "config check".
 */
int settings_options_take(const char *command, int *argc, char **argv,
			  struct settings_source *source) MUST_USE;
