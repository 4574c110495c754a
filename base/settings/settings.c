#include "base/settings/settings.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/check.h"
#include "base/logger.h"
#include "base/settings/given.h"
#include "base/settings/listener_keys.h"
#include "base/settings/properties.h"
#include "base/settings/table.h"
#include "base/text.h"

#define FILE_BYTES_MAX MIB
#define KEYS_MAX 2000

/* The warning waits until the log's format is known. */
static void note_repeat(struct settings_store *store, const char *key, unsigned line)
{
	if (store->quiet || store->repeat_count == ARRAY_SIZE(store->repeats))
		return;

	struct error warning;

	error_format(&warning, "set again on line %u, which wins", line);
	given_blame(store, key, &warning);
	store->repeats[store->repeat_count++] = given_own(store, must_copy_text(warning.text));
}

static int remember(void *context, const char *key, const char *value, unsigned line,
		    struct error *error)
{
	struct settings_store *store = context;
	struct given *given = (struct given *)given_find(store, key);

	if (given && line && strcmp(given->value, value) != 0)
		note_repeat(store, key, line);
	if (!given) {
		if (store->given_count == KEYS_MAX)
			return error_set(error, -E2BIG, "%s: more than %d settings",
					 line ? store->path : "--set", KEYS_MAX);
		store->given = must_resize(store->given, store->given_count + 1, sizeof(*given));
		given = &store->given[store->given_count++];
	}
	*given = (struct given){key, value, line};
	return 0;
}

static int read_file(struct settings_store *store, const char *path, struct error *error)
{
	char *text;
	int result = text_read_file(path, FILE_BYTES_MAX, &text, error);

	if (result)
		return result;
	store->path = given_own(store, must_copy_text(path));
	return properties_parse(path, given_own(store, text), remember, store, error);
}

static int read_override(struct settings_store *store, const char *pair, struct error *error)
{
	char *value = given_own(store, must_copy_text(pair));
	const char *key = text_trim(strsep(&value, "="));

	if (!value || !*key)
		return error_set(error, -EINVAL, "--set needs KEY=VALUE");
	return remember(store, key, text_trim(value), 0, error);
}

static bool promises_nothing(const struct refused_key *refused, const char *value)
{
	return !*value || (refused->harmless && strcasecmp(value, refused->harmless) == 0);
}

static void warn_unknown(const struct settings_store *store, const char *key)
{
	const char *nearest = key_nearest(key);

	if (nearest)
		given_warn(store, key, "unknown setting, ignored; did you mean %s?", nearest);
	else
		given_warn(store, key, "unknown setting, ignored");
}

/* No message quotes the value of a key that is not ours, since it may be a secret. */
static int check_honoured(const struct settings *settings, const struct given *given,
			  struct error *error)
{
	const struct refused_key *refused = key_refusal(given->key);

	if (!refused || promises_nothing(refused, given->value))
		return 0;
	return settings_refuse(settings, given->key, error,
			       "%s; remove this setting to run without it", refused->reason);
}

static int refuse_unhonoured(const struct settings *settings, struct error *error)
{
	for (size_t i = 0; i < settings->store->given_count; i++)
		if (check_honoured(settings, &settings->store->given[i], error))
			return -EINVAL;
	return 0;
}

static void report_unused(const struct settings_store *store)
{
	char ignored[700] = "";
	size_t length = 0, unlisted = 0;

	for (size_t i = 0; i < store->given_count; i++) {
		const char *key = store->given[i].key;
		struct slice scope;

		if (settings_find(key) || listener_key_setting(key, &scope))
			continue;
		if (!key_is_ignored(key) && !key_refusal(key))
			warn_unknown(store, key);
		else if (length + strlen(key) + 2 < sizeof(ignored))
			length +=
				(size_t)sprintf(ignored + length, "%s%s", length ? ", " : "", key);
		else
			unlisted++;
	}
	if (unlisted && !store->quiet)
		logger_info("These settings of Kafka's have no effect here: %s and %zu more",
			    ignored, unlisted);
	else if (length && !store->quiet)
		logger_info("These settings of Kafka's have no effect here: %s", ignored);
}

static struct text_list split_list(struct settings_store *store, const char *text)
{
	char *rest = given_own(store, must_copy_text(text));
	struct text_list list = {
		given_own(store, must_allocate(strlen(text) / 2 + 1, sizeof(*list.items))), 0};

	while (rest) {
		const char *item = text_trim(strsep(&rest, ","));

		if (*item)
			list.items[list.count++] = item;
	}
	return list;
}

static int fill_field(struct settings *settings, const struct setting *setting, struct error *error)
{
	const char *given = settings_given(settings, setting->name);
	const char *text = given ? given : setting->fallback;
	union setting_value value;

	if (!text)
		return 0;
	if (setting_parse(setting, text, &value, error))
		return given_blame(settings->store, setting->name, error);
	if (setting->field == SETTING_NO_FIELD)
		return 0;

	void *field = (char *)settings + setting->field;

	if (setting->type == SETTING_LIST)
		*(struct text_list *)field = split_list(settings->store, text);
	else if (setting_is_textual(setting))
		*(const char **)field = *text ? text : NULL;
	else
		setting_store(setting, value, settings);
	return 0;
}

static const char *join_path(struct settings_store *store, const char *folder, const char *name)
{
	char *path = given_own(store, must_allocate(strlen(folder) + strlen(name) + 2, 1));

	sprintf(path, "%s/%s", folder, name);
	return path;
}

static const char *default_folder(struct settings_store *store)
{
	const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

	if (data && *data == '/')
		return join_path(store, data, "millrace");
	if (geteuid() == 0)
		return "/var/lib/millrace";
	if (!home || *home != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : NULL;
	}
	return home ? join_path(store, home, ".local/share/millrace") : NULL;
}

static int resolve_folders(struct settings *settings, struct error *error)
{
	struct settings_store *store = settings->store;
	const char *key = settings_given(settings, "log.dirs") ? "log.dirs" : "log.dir";
	const char *given = settings_given(settings, key);
	struct text_list *folders = &settings->log_dirs;

	if (given) {
		*folders = split_list(store, given);
	} else {
		*folders =
			(struct text_list){given_own(store, must_allocate(1, sizeof(char *))), 1};
		folders->items[0] = default_folder(store);
	}
	if (!folders->count || !folders->items[0])
		return settings_refuse(settings, given ? key : "log.dirs", error,
				       "name at least one data folder");
	for (size_t i = 0; i < folders->count; i++)
		for (size_t j = 0; j < i; j++)
			if (slice_equal(text_trim_slashes(slice_of(folders->items[i])),
					text_trim_slashes(slice_of(folders->items[j]))))
				return settings_refuse(settings, key, error, "'%s' is listed twice",
						       folders->items[i]);
	if (!settings->admin_socket)
		settings->admin_socket = join_path(
			store,
			settings->metadata_log_dir ? settings->metadata_log_dir : folders->items[0],
			"admin.sock");
	return 0;
}

/* For a setting with no field, whose text has been checked. */
static int64_t integer_of(const struct settings *settings, const char *name)
{
	const struct setting *setting = settings_find(name);
	const char *given = settings_given(settings, name);
	union setting_value value;
	struct error error;

	ASSERT(setting_parse(setting, given ? given : setting->fallback, &value, &error) == 0);
	return value.integer;
}

static int resolve_node(struct settings *settings, struct error *error)
{
	if (settings_given(settings, "broker.id")) {
		int32_t id = (int32_t)integer_of(settings, "broker.id");

		if (settings_given(settings, "node.id") && id != settings->node_id)
			return settings_refuse(settings, "broker.id", error,
					       "%d differs from node.id, which is %d; remove one",
					       id, settings->node_id);
		settings->node_id = id;
	}
	if (settings->rack && strlen(settings->rack) >= RACK_SIZE)
		return settings_refuse(settings, "broker.rack", error, "longer than %d bytes",
				       RACK_SIZE - 1);
	return 0;
}

static int check_topic_defaults(const struct settings *settings, struct error *error)
{
	const char *key = "log.cleaner.min.compaction.lag.ms";

	if (integer_of(settings, key) > integer_of(settings, "log.cleaner.max.compaction.lag.ms"))
		return settings_refuse(settings, key, error,
				       "above log.cleaner.max.compaction.lag.ms");
	return 0;
}

static int check_groups(const struct settings *settings, struct error *error)
{
	const struct group_settings *groups = &settings->groups;
	bool known = groups->assignors.count > 0;

	for (size_t i = 0; i < groups->assignors.count; i++)
		known &= strcasecmp(groups->assignors.items[i], "uniform") == 0 ||
			 strcasecmp(groups->assignors.items[i], "range") == 0;
	if (!known)
		return settings_refuse(settings, "group.consumer.assignors", error,
				       "list uniform, range or both");
	if (groups->min_session_timeout_ms > groups->max_session_timeout_ms)
		return settings_refuse(settings, "group.min.session.timeout.ms", error,
				       "above group.max.session.timeout.ms");
	if (groups->consumer_heartbeat_interval_ms >= groups->consumer_session_timeout_ms)
		return settings_refuse(settings, "group.consumer.heartbeat.interval.ms", error,
				       "not below group.consumer.session.timeout.ms");
	return 0;
}

static int resolve_monitoring(struct settings *settings, const struct settings_source *source,
			      struct error *error)
{
	struct monitoring_settings *monitoring = &settings->monitoring;

	if (source->sets_logger) {
		logger_set_format((enum logger_format)monitoring->logger_format);
		logger_set_level((enum logger_level)monitoring->logger_level);
	}
	for (size_t i = 0; i < settings->store->repeat_count; i++)
		logger_warn("%s", settings->store->repeats[i]);
	if (monitoring->http_listener &&
	    host_port_parse(monitoring->http_listener, &monitoring->http_bind, error))
		return given_blame(settings->store, "http.listener", error);
	return 0;
}

static int load(struct settings *settings, const struct settings_source *source,
		struct error *error)
{
	int result = source->path ? read_file(settings->store, source->path, error) : 0;

	for (size_t i = 0; !result && i < source->override_count; i++)
		result = read_override(settings->store, source->overrides[i], error);
	for (size_t i = 0; !result && settings_at(i); i++)
		result = fill_field(settings, settings_at(i), error);
	if (result)
		return result;
	/* First, since the others may log. */
	if (resolve_monitoring(settings, source, error))
		return -EINVAL;
	if (resolve_node(settings, error) || settings_resolve_quorum(settings, error) ||
	    settings_resolve_listeners(settings, error) || refuse_unhonoured(settings, error) ||
	    settings_check_listener_keys(settings, error) || resolve_folders(settings, error) ||
	    check_topic_defaults(settings, error) || check_groups(settings, error) ||
	    settings_resolve_access(settings, error) || settings_resolve_namesrv(settings, error))
		return -EINVAL;
	if (settings_resolve_sasl(settings, error) || settings_check_service_ports(settings, error))
		return -EINVAL;
	report_unused(settings->store);
	return 0;
}

/* Those that a key has by itself. A conflict between keys may only follow from one of them. */
static void report_other_faults(struct settings *settings, const struct error *found)
{
	for (size_t i = 0; i < settings->store->given_count; i++) {
		const struct given *given = &settings->store->given[i];
		const struct setting *setting = settings_find(given->key);
		struct error fault;
		int result = setting ? fill_field(settings, setting, &fault)
				     : check_honoured(settings, given, &fault);

		if (result && strcmp(fault.text, found->text) != 0)
			logger_fatal("%s", fault.text);
	}
}

int settings_load(struct settings *settings, const struct settings_source *source,
		  struct error *error)
{
	*settings = (struct settings){.store = must_allocate(1, sizeof(*settings->store))};
	settings->store->quiet = source->quiet;

	int result = load(settings, source, error);

	if (result && source->reports_every_fault)
		report_other_faults(settings, error);
	if (result)
		settings_destroy(settings);
	return result;
}

void settings_destroy(struct settings *settings)
{
	struct settings_store *store = settings->store;

	if (!store)
		return;
	for (size_t i = 0; i < store->owned_count; i++)
		free(store->owned[i]);
	free(store->owned);
	free(store->given);
	free(store);
	settings->store = NULL;
}

const char *settings_given(const struct settings *settings, const char *name)
{
	const struct given *given = given_find(settings->store, name);

	return given ? given->value : NULL;
}

int settings_blame(const struct settings *settings, const char *key, struct error *error)
{
	return given_blame(settings->store, key, error);
}

const char *settings_given_key(const struct settings *settings, size_t index)
{
	return index < settings->store->given_count ? settings->store->given[index].key : NULL;
}

const char *settings_default(const struct settings *settings, const struct setting *setting)
{
	if (setting->fallback || settings_given(settings, setting->name))
		return setting->fallback;
	if (setting->field == offsetof(struct settings, log_dirs) && settings->log_dirs.count == 1)
		return settings->log_dirs.items[0];
	return setting->field == offsetof(struct settings, admin_socket) ? settings->admin_socket
									 : NULL;
}
