#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define NEAREST_WORD_MAX 127

static const char size_units[] = "KMGT";

int text_read_file(const char *path, size_t limit, char **text, struct error *error)
{
	FILE *file = fopen(path, "rbe");
	int result = -errno;

	if (!file)
		return error_set(error, result, "cannot open %s: %s", path, strerror(-result));

	char *bytes = calloc(limit + 1, 1);
	size_t size = bytes ? fread(bytes, 1, limit + 1, file) : 0;

	result = -errno;
	if (!bytes)
		result = error_set(error, -ENOMEM, "no memory to read %s", path);
	else if (ferror(file))
		error_format(error, "cannot read %s: %s", path, strerror(-result));
	else if (size > limit)
		result = error_set(error, -EFBIG, "%s is over the limit of %zu bytes for this file",
				   path, limit);
	else
		result = text_decode(path, bytes, size, text, error);
	free(bytes);
	fclose(file);
	return result;
}

static bool starts_with(const char *bytes, size_t size, const char *mark)
{
	return size >= strlen(mark) && !memcmp(bytes, mark, strlen(mark));
}

/* Fills `to` as far as the input is valid, and returns whether all of it was. */
static bool convert_utf16(const char *from, size_t size, char *to, size_t *to_size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *input = (char *)from;
	size_t room = *to_size;

	if (converter != (iconv_t)-1) {
		iconv(converter, &input, &size, &to, &room);
		iconv_close(converter);
	}
	*to_size -= room;
	return size == 0;
}

/* Rewrites the bytes as a string, up to the first NUL. Returns the number of its last line. */
static unsigned unify_lines(char *text, size_t size)
{
	size_t from = starts_with(text, size, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
	unsigned line = 1;
	size_t to = 0;

	for (; from < size && text[from]; from++) {
		if (text[from] == '\r' && from + 1 < size && text[from + 1] == '\n')
			continue;
		text[to] = text[from] == '\r' ? '\n' : text[from];
		line += text[to++] == '\n';
	}
	text[to] = '\0';
	return line;
}

int text_decode(const char *name, const void *bytes, size_t size, char **text, struct error *error)
{
	bool utf16 = starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff");
	size_t length = utf16 ? 2 * size : size;
	char *decoded = calloc(length + 1, 1);
	const char *fault = NULL;

	if (!decoded)
		return error_set(error, -ENOMEM, "no memory to read %s", name);
	if (!utf16 && size > 0)
		memcpy(decoded, bytes, size);
	if (utf16 && !convert_utf16(bytes, size, decoded, &length))
		fault = "broken UTF-16";
	if (memchr(decoded, '\0', length))
		fault = "a NUL byte, so this is not text or is in a wide encoding";

	unsigned line = unify_lines(decoded, length);
	if (fault) {
		free(decoded);
		return error_set(error, -EILSEQ, "%s:%u: %s; save the file as UTF-8", name, line,
				 fault);
	}
	*text = decoded;
	return 0;
}

char *text_trim(char *text)
{
	char *end = text + strlen(text);

	for (;;) {
		if (text < end && isspace((unsigned char)*text))
			text++;
		else if (text < end && isspace((unsigned char)end[-1]))
			end--;
		else if (starts_with(text, end - text, NO_BREAK_SPACE))
			text += 2;
		else if (end - text >= 2 && starts_with(end - 2, 2, NO_BREAK_SPACE))
			end -= 2;
		else
			break;
	}
	*end = '\0';
	return text;
}

struct slice text_trim_slashes(struct slice path)
{
	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	return path;
}

int text_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *value,
		       struct error *error)
{
	bool has_digits = isdigit((unsigned char)text[*text == '-' || *text == '+']);
	char *end;

	errno = 0;
	int64_t number = strtoll(text, &end, 10);
	if (!has_digits || *end || errno || number < lowest || number > highest)
		return error_set(error, -EINVAL,
				 "'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
				 lowest, highest);
	*value = number;
	return 0;
}

/* The power of two that a suffix stands for, or -1. */
static int unit_shift(const char *suffix)
{
	if (!*suffix || !strcasecmp(suffix, "B"))
		return 0;

	const char *unit = strchr(size_units, toupper((unsigned char)*suffix));
	if (!unit ||
	    (suffix[1] && strcasecmp(suffix + 1, "B") != 0 && strcasecmp(suffix + 1, "iB") != 0))
		return -1;
	return 10 * (int)(unit - size_units + 1);
}

int text_parse_size(const char *text, uint64_t lowest, uint64_t highest, uint64_t *bytes,
		    struct error *error)
{
	char *end;

	errno = 0;
	uint64_t number = strtoull(text, &end, 10);
	int shift = unit_shift(end + strspn(end, " \t"));

	if (!isdigit((unsigned char)*text) || shift < 0)
		return error_set(error, -EINVAL,
				 "'%s' is not a size; write a whole number with K, M, G or T, "
				 "such as 512M",
				 text);
	if (errno || number > highest >> shift || number << shift < lowest)
		return error_set(error, -EINVAL, "'%s' is not a size from %s to %s", text,
				 text_format_size(lowest).text, text_format_size(highest).text);
	*bytes = number << shift;
	return 0;
}

struct size_text text_format_size(uint64_t bytes)
{
	struct size_text out;
	size_t steps = 0;

	for (; bytes > 0 && bytes % KIB == 0 && size_units[steps]; steps++)
		bytes /= KIB;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%.1s", bytes,
		 steps ? &size_units[steps - 1] : "");
	return out;
}

int text_parse_choice(const char *text, const char *const *names, size_t count, unsigned *index,
		      struct error *error)
{
	char list[256] = "";
	size_t used = 0;

	for (unsigned i = 0; i < count; i++) {
		if (!strcasecmp(text, names[i])) {
			*index = i;
			return 0;
		}
		if (used < sizeof(list))
			used += snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "",
					 names[i]);
	}
	return error_set(error, -EINVAL, "'%s' is not one of %s", text, list);
}

int text_parse_boolean(const char *text, bool *value, struct error *error)
{
	static const char *const names[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
	unsigned index;

	if (text_parse_choice(text, names, ARRAY_SIZE(names), &index, error) < 0)
		return error_set(error, -EINVAL, "'%s' is neither true nor false", text);
	*value = index % 2;
	return 0;
}

/* Letter case and the choice of separator cost nothing. */
static bool alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b) ||
	       (strchr("._- ", a) && strchr("._- ", b));
}

/* Insertions, deletions, changes and swaps of neighbours. `b` has NEAREST_WORD_MAX at most. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows[3][NEAREST_WORD_MAX + 1] = {{0}};
	size_t a_length = strlen(a), b_length = strlen(b);

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		size_t *row = rows[i % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !alike(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void text_nearest_offer(struct text_nearest *nearest, const char *name)
{
	size_t length = strlen(nearest->word);

	if (length > NEAREST_WORD_MAX)
		return;

	size_t distance = edit_distance(name, nearest->word);
	bool plausible = distance <= MAX(length, strlen(name)) * 2 / 5;

	if (plausible && (!nearest->name || distance < nearest->distance)) {
		nearest->name = name;
		nearest->distance = distance;
	}
}
