#include "base/settings/properties.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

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

/* Reads \uXXXX, or gives -1. */
static long read_code_unit(const char *text)
{
	char digits[5] = {0};

	if (text[0] != '\\' || text[1] != 'u')
		return -1;
	for (int i = 0; i < 4; i++) {
		if (!isxdigit((unsigned char)text[2 + i]))
			return -1;
		digits[i] = text[2 + i];
	}
	return strtol(digits, NULL, 16);
}

/* Reads one escape, or two that are a surrogate pair. Gives 0 for what is no character. */
static long read_code_point(const char **text)
{
	long high = read_code_unit(*text);

	if (high < 0)
		return 0;
	*text += 6;
	if (high < 0xd800 || high > 0xdfff)
		return high;

	long low = read_code_unit(*text);

	if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
		return 0;
	*text += 6;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static char *write_utf8(char *to, long point)
{
	static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*to++ = (char)(leads[more] | point >> (6 * more));
	while (more--)
		*to++ = (char)(0x80 | (point >> (6 * more) & 0x3f));
	return to;
}

static char escaped(char letter)
{
	static const char letters[] = "tnrf";
	const char *found = strchr(letters, letter);

	return found ? "\t\n\r\f"[found - letters] : letter;
}

static bool unescape(char *text)
{
	const char *from = text;

	while (*from) {
		if (from[0] != '\\' || !from[1]) {
			*text++ = *from++;
		} else if (from[1] != 'u') {
			*text++ = escaped(from[1]);
			from += 2;
		} else {
			long point = read_code_point(&from);

			if (!point)
				return false;
			text = write_utf8(text, point);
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
