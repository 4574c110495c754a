#include "client/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/settings/properties.h"
#include "base/text.h"
#include "client/growth.h"
#include "client/settings_table.h"
#include "client/status.h"

#define LARGEST_FILE MIB
#define LARGEST_REQUEST GIB

struct given_setting {
	struct link link;
	const char *name; /* as its table spells it */
	const char *value;
	size_t size;
	char text[];
};

struct millrace_settings {
	struct list given;
	struct hooks hooks;
};

struct millrace_settings *millrace_settings_new(void)
{
	struct millrace_settings *settings = calloc(1, sizeof(*settings));

	if (settings)
		list_init(&settings->given);
	return settings;
}

/* Any value may be a secret. */
static void discard(struct given_setting *given)
{
	if (!given)
		return;
	link_remove(&given->link);
	explicit_bzero(given->text, given->size);
	free(given);
}

void millrace_settings_free(struct millrace_settings *settings)
{
	if (!settings)
		return;
	for (struct link *link; (link = list_pop(&settings->given));)
		discard(CONTAINER_OF(link, struct given_setting, link));
	free(settings);
}

static struct given_setting *find_given(const struct millrace_settings *settings, const char *name)
{
	list_for_each(at, &settings->given)
		if (strcmp(CONTAINER_OF(at, struct given_setting, link)->name, name) == 0)
			return CONTAINER_OF(at, struct given_setting, link);
	return NULL;
}

static const char *value_of(const struct millrace_settings *settings, const char *name)
{
	const struct given_setting *given = find_given(settings, name);

	return given ? given->value : NULL;
}

static const char *known_name(const char *name)
{
	const struct setting *setting = producer_setting_find(name);

	for (size_t i = 0; !setting && security_option_key(i); i++)
		if (strcasecmp(security_option_key(i), name) == 0)
			return security_option_key(i);
	return setting ? setting->name : NULL;
}

/* A password's spaces are its own. Those around any other value mean nothing. */
static struct given_setting *copy_value(const char *name, const char *value)
{
	size_t size = strlen(value) + 1;
	struct given_setting *given = malloc(sizeof(*given) + size);

	if (!given)
		return NULL;
	*given = (struct given_setting){.name = name, .size = size};
	memcpy(given->text, value, size);
	given->value = strstr(name, "password") ? given->text : text_trim(given->text);
	return given;
}

static int set(struct millrace_settings *settings, const char *asked, const char *value,
	       struct error *error)
{
	const char *name = known_name(asked);

	if (!name)
		return producer_setting_refuse(asked, error);

	const struct setting *setting = producer_setting_find(name);
	struct given_setting *given = value ? copy_value(name, value) : NULL;
	union setting_value parsed;

	if (value && !given)
		return error_set(error, -ENOMEM, "no memory for %s", name);
	if (given && setting && setting_parse(setting, given->value, &parsed, error)) {
		discard(given);
		return error_wrap(error, -EINVAL, "%s", name);
	}
	discard(find_given(settings, name));
	if (given)
		list_append(&settings->given, &given->link);
	return 0;
}

static int report(int result, const struct error *error)
{
	if (result == 0)
		return MILLRACE_OK;
	return status_report(result == -ENOMEM ? MILLRACE_NO_MEMORY : MILLRACE_INVALID_SETTING,
			     "%s", error->text);
}

static int report_absence(void)
{
	return status_report(MILLRACE_NO_MEMORY, "the settings are NULL: there was no memory");
}

int millrace_settings_set(struct millrace_settings *settings, const char *name, const char *value)
{
	struct error error;

	if (!settings)
		return report_absence();
	if (!name)
		return status_report(MILLRACE_INVALID_ARGUMENT, "the setting's name is NULL");
	return report(set(settings, name, value, &error), &error);
}

struct loading {
	struct millrace_settings *settings;
	const char *path;
};

static int load_line(void *context, const char *key, const char *value, unsigned line,
		     struct error *error)
{
	const struct loading *loading = context;
	int result = set(loading->settings, key, value, error);

	return result ? error_wrap(error, result, "%s:%u", loading->path, line) : 0;
}

int millrace_settings_load(struct millrace_settings *settings, const char *path)
{
	struct error error;
	char *text;

	if (!settings)
		return report_absence();
	if (!path)
		return status_report(MILLRACE_INVALID_ARGUMENT, "the path is NULL");

	int result = text_read_file(path, LARGEST_FILE, &text, &error);
	if (result == 0) {
		size_t size = strlen(text);

		result = properties_parse(path, text, load_line, &(struct loading){settings, path},
					  &error);
		explicit_bzero(text, size);
		free(text);
	}
	return report(result, &error);
}

#define DEFINE_HOOK_SETTER(name, type, parameter, function_field, context_field)              \
	int millrace_settings_set_##name(struct millrace_settings *settings, type *parameter, \
					 void *context)                                       \
	{                                                                                     \
		if (!settings)                                                                \
			return report_absence();                                              \
		settings->hooks.function_field = parameter;                                   \
		settings->hooks.context_field = context;                                      \
		return MILLRACE_OK;                                                           \
	}

DEFINE_HOOK_SETTER(delivery_callback, millrace_delivery_callback, callback, deliver,
		   delivery_context)
DEFINE_HOOK_SETTER(log_callback, millrace_log_callback, callback, log, log_context)
DEFINE_HOOK_SETTER(key_serializer, millrace_serializer, serializer, key.run, key.context)
DEFINE_HOOK_SETTER(value_serializer, millrace_serializer, serializer, value.run, value.context)
DEFINE_HOOK_SETTER(partitioner, millrace_partitioner, partitioner, partition, partitioner_context)

int millrace_settings_add_interceptor(struct millrace_settings *settings,
				      const struct millrace_interceptor *interceptor)
{
	if (!settings)
		return report_absence();
	if (!interceptor || !struct_is_understood(interceptor, sizeof(*interceptor)))
		return status_report(
			MILLRACE_INVALID_ARGUMENT,
			"the interceptor does not start from MILLRACE_INTERCEPTOR_INIT, "
			"or uses a field that is newer than this library");
	if (settings->hooks.interceptor_count == MAX_INTERCEPTORS)
		return status_report(MILLRACE_INVALID_SETTING, "there can be only %d interceptors",
				     MAX_INTERCEPTORS);
	settings->hooks.interceptors[settings->hooks.interceptor_count++] = *interceptor;
	return MILLRACE_OK;
}

/* As in Java: acks or retries turn idempotence off, unless it was asked for by name. */
static int settle_idempotence(const struct millrace_settings *settings, struct tuning *tuning,
			      struct error *error)
{
	const char *need = tuning->acks != -1	  ? "acks=all"
			   : tuning->retries == 0 ? "retries above 0"
						  : NULL;

	if (tuning->idempotent && need && value_of(settings, "enable.idempotence"))
		return error_set(error, -EINVAL, "enable.idempotence=true needs %s", need);
	tuning->idempotent &= !need;
	if (tuning->idempotent && tuning->max_in_flight > IDEMPOTENCE_WINDOW)
		return error_set(error, -EINVAL,
				 "max.in.flight.requests.per.connection is %d; lower it to %d, or "
				 "set enable.idempotence=false",
				 tuning->max_in_flight, IDEMPOTENCE_WINDOW);
	return 0;
}

static int settle_timeouts(const struct millrace_settings *settings, struct tuning *tuning,
			   struct error *error)
{
	int64_t least_ms = MIN(tuning->linger_ms, INT64_MAX / 2) + tuning->request_timeout_ms;

	if (tuning->delivery_timeout_ms < least_ms && value_of(settings, "delivery.timeout.ms"))
		return error_set(error, -EINVAL,
				 "delivery.timeout.ms is %" PRId64
				 "; it must be at least linger.ms "
				 "plus request.timeout.ms, which is %" PRId64,
				 tuning->delivery_timeout_ms, least_ms);
	tuning->delivery_timeout_ms = MAX(tuning->delivery_timeout_ms, least_ms);
	return 0;
}

static int fill_tuning(const struct millrace_settings *settings, struct tuning *tuning,
		       struct error *error)
{
	for (size_t i = 0; i < producer_setting_count; i++) {
		const struct setting *setting = &producer_settings[i];
		union setting_value value;

		if (setting_is_textual(setting))
			continue;
		if (setting_parse(setting, value_of(settings, setting->name) ?: setting->fallback,
				  &value, error))
			return -EINVAL;
		setting_store(setting, value, tuning);
	}
	tuning->acks = tuning->acks >= ACKS_ALL ? -1 : tuning->acks;
	tuning->max_request_size = MIN(tuning->max_request_size, (int32_t)LARGEST_REQUEST);
	tuning->batch_size = MIN(tuning->batch_size, tuning->max_request_size);
	tuning->batch_size = (int32_t)MIN(tuning->batch_size, tuning->buffer_memory);
	return settle_idempotence(settings, tuning, error)
		       ?: settle_timeouts(settings, tuning, error);
}

int settings_check(const struct millrace_settings *settings, struct checked_settings *checked,
		   struct error *error)
{
	const char *nic_path = value_of(settings, "nic.config");

	*checked = (struct checked_settings){
		.hooks = settings->hooks,
		.bootstrap_servers = value_of(settings, "bootstrap.servers") ?: "",
		.client_id = value_of(settings, "client.id") ?: "millrace",
		.nic_path = nic_path && *nic_path ? nic_path : NULL,
	};
	if (strlen(checked->client_id) > INT16_MAX)
		return error_set(error, -EINVAL, "client.id is longer than %d bytes", INT16_MAX);
	for (size_t i = 0; security_option_key(i); i++)
		security_options_set(&checked->security, security_option_key(i),
				     value_of(settings, security_option_key(i)));
	return fill_tuning(settings, &checked->tuning, error);
}
