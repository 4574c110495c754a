#include "nic-config/host/host.h"

#include <ctype.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* Declares `path` from the calling function's format and arguments. */
#define PATH_FROM_ARGUMENTS(path, host, format)              \
	struct host_path path;                               \
	do {                                                 \
		va_list arguments;                           \
		va_start(arguments, format);                 \
		format_path(&path, host, format, arguments); \
		va_end(arguments);                           \
	} while (0)

static void format_path(struct host_path *path, const struct host *host, const char *format,
			va_list arguments)
{
	size_t used = snprintf(path->text, sizeof(path->text), "%s", host->root);

	if (used < sizeof(path->text))
		vsnprintf(path->text + used, sizeof(path->text) - used, format, arguments);
}

static struct host_text make_text(const char *text)
{
	struct host_text out = {""};

	memcpy(out.text, text, MIN(strlen(text), sizeof(out.text) - 1));
	return out;
}

static struct host_text read_field(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	struct host_text out = {""};
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return out;
	while (getline(&line, &size, file) >= 0)
		if (!strncmp(line, label, strlen(label))) {
			out = make_text(text_trim(line + strlen(label)));
			break;
		}
	free(line);
	fclose(file);
	return out;
}

struct host_path host_path(const struct host *host, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	return path;
}

bool host_has(const struct host *host, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	return access(path.text, F_OK) == 0;
}

struct host_text host_read(const struct host *host, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	return read_field(path.text, "");
}

struct host_text host_field(const struct host *host, const char *label, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	return read_field(path.text, label);
}

struct host_text host_link_name(const struct host *host, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	char target[PATH_MAX];
	ssize_t length = readlink(path.text, target, sizeof(target) - 1);

	target[MAX(length, 0)] = '\0';
	return make_text(basename(target));
}

long host_number(const struct host *host, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	struct host_text line = read_field(path.text, "");

	return isdigit((unsigned char)*line.text) ? strtol(line.text, NULL, 0) : -1;
}

glob_t host_find(const struct host *host, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(pattern, host, format);
	glob_t found = {0};

	glob(pattern.text, 0, NULL, &found);
	return found;
}

int host_store(struct host *host, struct error *error, const char *text, const char *format, ...)
{
	PATH_FROM_ARGUMENTS(path, host, format);
	int result = host->store(host, path.text, text);

	if (result < 0)
		return error_set(error, result, "cannot write '%s' to %s: %s", text,
				 path.text + strlen(host->root), strerror(-result));
	return 0;
}

bool host_has_capability(const struct host *host, unsigned capability)
{
	struct host_text mask = host_field(host, "CapEff:", "/proc/self/status");

	return strtoull(mask.text, NULL, 16) >> capability & 1;
}

uint64_t host_memlock_limit(const struct host *host)
{
	struct host_text limits = host_field(host, "Max locked memory", "/proc/self/limits");

	if (host_has_capability(host, CAP_IPC_LOCK) || !isdigit((unsigned char)*limits.text))
		return UINT64_MAX;
	return strtoull(limits.text, NULL, 10);
}
