#include "base/settings/given.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/check.h"
#include "base/logger.h"

void *given_own(struct settings_store *store, void *memory)
{
	store->owned = must_resize(store->owned, store->owned_count + 1, sizeof(*store->owned));
	store->owned[store->owned_count++] = memory;
	return memory;
}

const struct given *given_find(const struct settings_store *store, const char *key)
{
	for (size_t i = 0; i < store->given_count; i++)
		if (strcasecmp(store->given[i].key, key) == 0)
			return &store->given[i];
	return NULL;
}

int given_blame(const struct settings_store *store, const char *key, struct error *error)
{
	const struct given *given = given_find(store, key);

	if (given && given->line)
		return error_wrap(error, -EINVAL, "%s:%u: %.100s", store->path, given->line, key);
	return error_wrap(error, -EINVAL, "%s%.100s", given ? "--set " : "", key);
}

void given_warn(const struct settings_store *store, const char *key, const char *format, ...)
{
	struct error warning;
	va_list arguments;

	if (store->quiet)
		return;
	va_start(arguments, format);
	vsnprintf(warning.text, sizeof(warning.text), format, arguments);
	va_end(arguments);
	given_blame(store, key, &warning);
	logger_warn("%s", warning.text);
}
