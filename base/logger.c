#include "base/logger.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

static enum logger_level lowest_level = LOGGER_INFO;

void logger_set_level(enum logger_level lowest)
{
	lowest_level = lowest;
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

static size_t write_prefix(char *line, size_t size, enum logger_level level)
{
	static const char *const names[] = {"INFO", "WARN", "ERROR"};
	int64_t wall_ms = clock_wall_ms();
	time_t seconds = wall_ms / 1000;
	struct tm utc;

	size_t used = strftime(line, size, "%FT%T", gmtime_r(&seconds, &utc));
	return used + (size_t)snprintf(line + used, size - used, ".%03dZ %s ",
				       (int)(wall_ms % 1000), names[level]);
}

void logger_write(enum logger_level level, const char *format, ...)
{
	char text[1024];
	char line[2048];
	va_list arguments;

	if (level < lowest_level)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	size_t used = write_prefix(line, sizeof(line), level);
	used += logger_escape(line + used, sizeof(line) - used, text);
	line[used++] = '\n';

	/* One write, so that lines from different threads do not mix. */
	while (write(STDERR_FILENO, line, used) < 0 && errno == EINTR)
		;
}
