#include "nic-config/file/ini_reader.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"

/* What fits inih's line buffer, whose size is fixed when the library is built. */
#define LONGEST_LINE (INI_MAX_LINE - 3)

struct reading {
	char *rest;
	const char *unanswered; /* the line that inih was given, until it reports a key */
	struct ini_events *events;
	struct error *error;
	int result;
};

/* Text pasted from a web page has no-break spaces. */
static bool ends_in_space(const char *start, const char *end)
{
	return isspace((unsigned char)end[-1]) ||
	       (end - start >= 2 && !memcmp(end - 2, "\xc2\xa0", 2));
}

static char *without_comment(char *line)
{
	line = text_trim(line);
	for (char *at = line; *at; at++)
		if (strchr(";#", *at) && (at == line || ends_in_space(line, at))) {
			*at = '\0';
			break;
		}
	return text_trim(line);
}

static char *without_quotes(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
		return value;
	value[length - 1] = '\0';
	return text_trim(value + 1);
}

static int read_section(struct reading *reading, char *line)
{
	char *end = strchr(line, ']');

	if (!end || (end[1] && !strchr(";#", end[1])))
		return error_set(reading->error, -EINVAL,
				 "'%s' is not a section; write [TITLE] on a line of its own", line);
	*end = '\0';
	return reading->events->section(reading->events, text_trim(line + 1), reading->error);
}

static char *next_key_line(char *buffer, int size, void *context)
{
	struct reading *reading = context;

	if (reading->unanswered)
		reading->result =
			error_set(reading->error, -EINVAL,
				  "'%s' is not a setting; write KEY = VALUE", reading->unanswered);
	while (reading->result == 0 && reading->rest) {
		char *line = without_comment(strsep(&reading->rest, "\n"));

		reading->events->line++;
		if (strlen(line) > (size_t)MIN(LONGEST_LINE, size - 1)) {
			reading->result = error_set(reading->error, -EINVAL,
						    "the line has over %d bytes before any "
						    "comment; shorten it",
						    LONGEST_LINE);
		} else if (*line == '[') {
			reading->result = read_section(reading, line);
		} else if (*line) {
			reading->unanswered = line;
			return memcpy(buffer, line, strlen(line) + 1);
		}
	}
	return NULL;
}

static int read_key(void *context, const char *section UNUSED, const char *name, const char *value)
{
	struct reading *reading = context;
	char *own_name = must_copy_text(name), *own_value = must_copy_text(value);

	reading->unanswered = NULL;
	reading->result =
		reading->events->key(reading->events, text_trim(own_name),
				     without_quotes(text_trim(own_value)), reading->error);
	free(own_name);
	free(own_value);
	return reading->result == 0;
}

int ini_read(const char *text, struct ini_events *events, struct error *error)
{
	char *copy = must_copy_text(text);
	struct reading reading = {.rest = copy, .events = events, .error = error};

	events->line = 0;
	if (ini_parse_stream(next_key_line, &reading, read_key, &reading) != 0 && !reading.result)
		reading.result = error_set(error, -EINVAL, "the line cannot be read as INI");
	free(copy);
	return reading.result;
}
