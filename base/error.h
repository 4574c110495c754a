/* One line for the operator from set-up code: what failed, the value found, and the mend. */
#pragma once

#include "base/common.h"

struct error {
	char text[768];
};

/* Both return `code`, a negative errno, so that a caller can `return error_set(...)`. */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), (code))
#define error_wrap(error, code, ...) (error_prefix(error, __VA_ARGS__), (code))

void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts context and ": " before the text that is there. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
