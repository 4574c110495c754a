/* What the operator wrote, and where. Private to this folder. */
#pragma once

#include "base/settings/settings.h"

struct given {
	const char *key, *value;
	unsigned line; /* 0 for a --set pair */
};

struct settings_store {
	const char *path;
	bool quiet;
	const char *repeats[100]; /* warnings of keys that the file sets twice */
	size_t repeat_count;
	struct given *given; /* the last for each key */
	size_t given_count;
	void **owned;
	size_t owned_count;
};

/* Takes memory from malloc, to free with the store. Returns it. */
void *given_own(struct settings_store *store, void *memory);

const struct given *given_find(const struct settings_store *store, const char *key);

/* Puts "FILE:LINE: KEY" or "--set KEY" before the error's text, and returns -EINVAL. */
int given_blame(const struct settings_store *store, const char *key, struct error *error);

void given_warn(const struct settings_store *store, const char *key, const char *format, ...)
	PRINTF_LIKE(3);

#define settings_refuse(settings, key, error, ...) \
	(error_format(error, __VA_ARGS__), given_blame((settings)->store, key, error))

int host_port_parse(const char *text, struct host_port *address, struct error *error) MUST_USE;

/*
 * What may follow the listener's name in a prefixed key, which takes several tries as a name may
 * hold dots. Gives the next after `tail`, the first for NULL, and then NULL.
 */
const char *listener_key_tail(const char *key, const char *tail);
int settings_check_listener_keys(const struct settings *settings, struct error *error) MUST_USE;

/* Each fills in fields from what was written. The quorum comes first. */
int settings_resolve_quorum(struct settings *settings, struct error *error) MUST_USE;
int settings_resolve_namesrv(struct settings *settings, struct error *error) MUST_USE;
int settings_resolve_listeners(struct settings *settings, struct error *error) MUST_USE;
int settings_resolve_access(struct settings *settings, struct error *error) MUST_USE;
int settings_resolve_sasl(struct settings *settings, struct error *error) MUST_USE;

/* Once all are resolved: no two of the listeners, the quorum, HTTP and the name service clash. */
int settings_check_service_ports(const struct settings *settings, struct error *error) MUST_USE;
