#include "base/logger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/utf8.h"

#define TEXT_BYTES 1024
#define LINE_COST_NS (NS_PER_S / LOGGER_LINES_PER_SECOND)

/* It fits one atomic write to a pipe. A message takes at most half, which leaves room to end it. */
struct line {
	size_t used;
	char text[4096];
};

static const char *const level_names[] = {"INFO", "WARN", "ERROR"};

static enum logger_level lowest_level = LOGGER_INFO;
static enum logger_format line_format = LOGGER_TEXT;
static _Atomic uint64_t all_left_out;

void logger_set_level(enum logger_level lowest)
{
	lowest_level = lowest;
}

void logger_set_format(enum logger_format format)
{
	line_format = format;
}

uint64_t logger_lines_left_out(void)
{
	return atomic_load(&all_left_out);
}

size_t logger_escape(char *to, size_t size, const char *text)
{
	size_t used = 0;

	for (; *text && used + sizeof("\\x00") <= size; text++) {
		unsigned char c = (unsigned char)*text;

		if (c < ' ' || c == 0x7f)
			used += (size_t)snprintf(to + used, size - used, "\\x%02x", c);
		else
			to[used++] = *text;
	}
	to[used] = '\0';
	return used;
}

size_t logger_escape_name(char *to, size_t size, struct slice name)
{
	size_t used = 0, taken = 0;

	while (taken < name.size && used + sizeof("\\x00") <= size) {
		const uint8_t *at = name.data + taken;
		size_t plain = *at == '\\' ? 0 : utf8_printable_size(at, name.size - taken);

		memcpy(to + used, at, plain);
		used += plain ? plain : (size_t)snprintf(to + used, size - used, "\\x%02x", *at);
		taken += plain ? plain : 1;
	}
	to[used] = '\0';
	return taken;
}

static PRINTF_LIKE(2) void add(struct line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	line->used += (size_t)vsnprintf(line->text + line->used, sizeof(line->text) - line->used,
					format, arguments);
	va_end(arguments);
}

static void add_time(struct line *line)
{
	int64_t wall_ms = clock_wall_ms();
	time_t seconds = wall_ms / 1000;
	struct tm utc;

	line->used += strftime(line->text + line->used, sizeof(line->text) - line->used, "%FT%T",
			       gmtime_r(&seconds, &utc));
	add(line, ".%03dZ", (int)(wall_ms % 1000));
}

static void add_escaped(struct line *line, const char *text)
{
	line->used += logger_escape(line->text + line->used, sizeof(line->text) / 2, text);
}

static void add_json_text(struct line *line, const char *text)
{
	for (size_t left = strlen(text); left && line->used < sizeof(line->text) / 2;) {
		size_t plain = utf8_printable_size((const uint8_t *)text, left);

		if (plain)
			add(line, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", (int)plain,
			    text);
		else
			add(line, "\\\\x%02x", (uint8_t)*text);
		text += MAX(plain, 1);
		left -= MAX(plain, 1);
	}
}

static void compose_json(struct line *line, enum logger_level level, const char *text,
			 uint64_t left_out)
{
	add(line, "{\"time\":\"");
	add_time(line);
	add(line, "\",\"level\":\"%s\",\"message\":\"", level_names[level]);
	add_json_text(line, text);
	add(line, "\"");
	if (left_out)
		add(line, ",\"left_out\":%" PRIu64, left_out);
	add(line, "}");
}

static void compose_text(struct line *line, enum logger_level level, const char *text,
			 uint64_t left_out)
{
	add_time(line);
	add(line, " %s ", level_names[level]);
	add_escaped(line, text);
	if (left_out)
		add(line, " (%" PRIu64 " lines like this were left out)", left_out);
}

/* One write, so that lines from different threads do not mix. */
static void emit(struct line *line)
{
	add(line, "\n");
	while (write(STDERR_FILENO, line->text, line->used) < 0 && errno == EINTR)
		;
}

static bool within_rate(struct logger_site *site)
{
	uint64_t now_ns = clock_monotonic_ns(), paid_ns = atomic_load(&site->paid_ns);

	while (paid_ns <= now_ns + (LOGGER_BURST_LINES - 1) * LINE_COST_NS)
		if (atomic_compare_exchange_weak(&site->paid_ns, &paid_ns,
						 MAX(paid_ns, now_ns) + LINE_COST_NS))
			return true;
	atomic_fetch_add(&site->left_out, 1);
	atomic_fetch_add(&all_left_out, 1);
	return false;
}

void logger_write_at(struct logger_site *site, enum logger_level level, const char *format, ...)
{
	if (level < lowest_level || (site && !within_rate(site)))
		return;

	uint64_t left_out = site ? atomic_exchange(&site->left_out, 0) : 0;
	struct line line = {0};
	char text[TEXT_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	(line_format == LOGGER_JSON ? compose_json : compose_text)(&line, level, text, left_out);
	emit(&line);
}

void logger_fatal(const char *format, ...)
{
	struct line line = {0};
	char text[TEXT_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (line_format == LOGGER_JSON) {
		compose_json(&line, LOGGER_ERROR, text, 0);
	} else {
		add(&line, "millrace: ");
		add_escaped(&line, text);
	}
	emit(&line);
}
