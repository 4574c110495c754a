/*
 * The machine, as sysfs and procfs show it. Every path is taken below a root, and whatever a tree
 * of files cannot imitate goes through a table, so that tests run the real code on a fake host.
 */
#pragma once

#include <glob.h>
#include <limits.h>

#include "base/error.h"
#include "nic-config/host/attachments.h"

struct host {
	const char *root; /* "" for this machine */
	/* These two return a negative errno. `path` includes the root. */
	int (*store)(struct host *host, const char *path, const char *text);
	int (*load_module)(struct host *host, const char *name);
	/* Whether a process holds a device file that allows one opener. */
	bool (*is_held)(struct host *host, const char *path);
	int (*list_attachments)(struct host *host, struct attachments *attachments,
				struct error *error);
	/* In this network namespace, which need not be the one that sysfs shows. 0 if absent. */
	unsigned (*interface_index)(const char *name);
};

struct host host_local(void);

struct host_path {
	char text[PATH_MAX];
};

/* One line of a file, or the last part of a path. Empty if there is no such file. */
struct host_text {
	char text[256];
};

/* In all of these, the format makes an absolute path, without the root. */
struct host_path host_path(const struct host *host, const char *format, ...) PRINTF_LIKE(2);
bool host_has(const struct host *host, const char *format, ...) PRINTF_LIKE(2);
struct host_text host_read(const struct host *host, const char *format, ...) PRINTF_LIKE(2);
struct host_text host_link_name(const struct host *host, const char *format, ...) PRINTF_LIKE(2);

/* Decimal, or hexadecimal after "0x". -1 if there is no number. */
long host_number(const struct host *host, const char *format, ...) PRINTF_LIKE(2);

/* What follows `label` on the first line that starts with it. */
struct host_text host_field(const struct host *host, const char *label, const char *format, ...)
	PRINTF_LIKE(3);

/* The paths that match a pattern, sorted. Free them with globfree. */
glob_t host_find(const struct host *host, const char *format, ...) PRINTF_LIKE(2);

/* Writes to a file of the kernel's. */
int host_store(struct host *host, struct error *error, const char *text, const char *format, ...)
	PRINTF_LIKE(4) MUST_USE;

/* Of the calling process. The limit is UINT64_MAX if nothing limits it. */
bool host_has_capability(const struct host *host, unsigned capability);
uint64_t host_memlock_limit(const struct host *host);
