/*
 * One line an event, on standard error, from any thread. Control characters are escaped, so a
 * user's text cannot forge a line. The data path counts instead of logging.
 */
#pragma once

#include "base/common.h"

enum logger_level {
	LOGGER_INFO,
	LOGGER_WARN,
	LOGGER_ERROR,
	LOGGER_OFF,
};

void logger_set_level(enum logger_level lowest);
void logger_write(enum logger_level level, const char *format, ...) PRINTF_LIKE(2);

#define logger_info(...) logger_write(LOGGER_INFO, __VA_ARGS__)
#define logger_warn(...) logger_write(LOGGER_WARN, __VA_ARGS__)
#define logger_error(...) logger_write(LOGGER_ERROR, __VA_ARGS__)

/* Copies text with its control characters as \xNN, cutting it to fit. Returns the length. */
size_t logger_escape(char *to, size_t size, const char *text);
