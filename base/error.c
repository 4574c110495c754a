#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
}

static void append(struct error *error, const char *text)
{
	size_t used = strlen(error->text);
	size_t size = MIN(strlen(text), sizeof(error->text) - 1 - used);

	memcpy(error->text + used, text, size);
	error->text[used + size] = '\0';
}

void error_prefix(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	append(error, ": ");
	append(error, cause.text);
}
