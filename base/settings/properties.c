#include "base/settings/properties.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/utf8.h"

#define BLANKS " \t\f"

struct lines {
	char *rest; /* NULL at the end */
	unsigned number;
};

static char *next_line(struct lines *lines)
{
	lines->number++;
	return text_trim(strsep(&lines->rest, "\n"));
}

static bool is_continued(const char *line, size_t length)
{
	size_t backslashes = 0;

	while (backslashes < length && line[length - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2 == 1;
}

static void join_continuations(char *line, struct lines *lines)
{
	size_t length = strlen(line);

	while (is_continued(line, length)) {
		line[length - 1] = '\0';
		if (!lines->rest)
			return;
		const char *more = next_line(lines);

		line += length - 1;
		length = strlen(more);
		memmove(line, more, length + 1);
	}
}

/* Ends the key, and returns the value. */
static char *split_pair(char *line)
{
	char *end = line;

	while (*end && !strchr("=:" BLANKS, *end))
		end += *end == '\\' && end[1] ? 2 : 1;

	char *value = end + strspn(end, BLANKS);

	if (*value == '=' || *value == ':')
		value++;
	*end = '\0';
	return value;
}

static char escaped(char letter)
{
	static const char letters[] = "tnrf";
	const char *found = strchr(letters, letter);

	return found ? "\t\n\r\f"[found - letters] : letter;
}

static bool unescape(char *text)
{
	const char *from = text, *end = text + strlen(text);

	while (*from) {
		if (from[0] != '\\' || !from[1]) {
			*text++ = *from++;
		} else if (from[1] != 'u') {
			*text++ = escaped(from[1]);
			from += 2;
		} else {
			const uint8_t *at = (const uint8_t *)from;
			int32_t character = utf8_take_escape(&at, (const uint8_t *)end);

			if (character <= 0)
				return false;
			from = (const char *)at;
			text += utf8_store((uint8_t *)text, character);
		}
	}
	*text = '\0';
	return true;
}

int properties_parse(const char *name, char *text, properties_visitor *visit, void *context,
		     struct error *error)
{
	struct lines lines = {.rest = text};

	while (lines.rest) {
		char *key = next_line(&lines);
		unsigned number = lines.number;

		if (*key == '#' || *key == '!')
			continue;
		join_continuations(key, &lines);
		if (!*key)
			continue;

		char *value = text_trim(split_pair(key));

		if (!unescape(key) || !unescape(value))
			return error_set(error, -EINVAL,
					 "%s:%u: \\u must start a character's four hex digits; "
					 "write a backslash as \\\\",
					 name, number);
		int result = visit(context, text_trim(key), value, number, error);

		if (result)
			return result;
	}
	return 0;
}
