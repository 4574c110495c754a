#include "control/controller/api/live_edit.h"

#include <ctype.h>
#include <errno.h>

#include "base/check.h"
#include "base/settings/address_limits.h"
#include "base/settings/listener_keys.h"
#include "base/settings/table.h"
#include "base/text.h"
#include "control/keyring/keyring.h"

/* With a listener's name of any length, the configs of one broker would have no bound. */
#define KEYS_MAX (LISTENERS_MAX * 16)

/* The setting of a key that can be changed live, or NULL. */
static const struct setting *live_key_setting(const char *key, struct slice *listener)
{
	*listener = (struct slice){0};

	const struct setting *setting = listener_key_setting(key, listener);

	if (setting)
		return setting->flags & SETTING_LIVE_PER_LISTENER && listener->size > 0 &&
				       listener->size < LISTENER_NAME_SIZE
			       ? setting
			       : NULL;
	setting = settings_find(key);
	return setting && setting->flags & SETTING_LIVE ? setting : NULL;
}

static struct live_change change_of(struct exchange *exchange, struct slice name)
{
	char *key = (char *)exchange_copy(exchange, name).data;
	struct live_change change = {.key = key};

	for (size_t i = 0; i < name.size; i++)
		key[i] = (char)tolower(name.data[i]);
	if (strlen(key) == name.size)
		change.setting = live_key_setting(key, &change.listener);
	return change;
}

static bool is_store(const struct live_change *change)
{
	return change->setting && !(change->setting->flags & SETTING_LIVE);
}

bool live_edit_takes(struct exchange *exchange, struct slice name)
{
	return change_of(exchange, name).setting;
}

bool live_edit_needs_vetting(struct exchange *exchange, struct slice name)
{
	const struct live_change change = change_of(exchange, name);

	return is_store(&change);
}

static int check_value(const struct setting *setting, const char *text, struct error *error)
{
	struct address_limits limits = {0};
	union setting_value parsed;

	if (strcmp(setting->name, "max.connections.per.ip.overrides") != 0)
		return setting_parse(setting, text, &parsed, error);

	int result = address_limits_parse(&limits, text, HOST_NAMES_REFUSE, error);

	address_limits_clear(&limits);
	return result;
}

static struct verdict take_value(struct exchange *exchange, struct live_change *change,
				 struct slice value)
{
	char *text = (char *)exchange_copy(exchange, value).data;
	struct error error;

	if (strlen(text) != value.size || value.size > WIRE_STRING_LIMIT)
		error_format(&error, "It holds a NUL character, or is too long");
	else if (check_value(change->setting, text = text_trim(text), &error) == 0)
		change->value = slice_of(text);
	if (change->value.data)
		return SUCCESS;
	return exchange_verdict(exchange, KAFKA_INVALID_CONFIG,
				"Invalid value for configuration %s: %s", change->key, error.text);
}

struct verdict live_edit_apply(struct live_edit *edit, struct slice name,
			       enum config_operation operation, struct slice value)
{
	struct exchange *exchange = edit->exchange;
	struct live_change change = change_of(exchange, name);
	size_t held = image_broker_configs(exchange->image, edit->broker_id)->count;

	ASSERT(change.setting);
	if (operation != CONFIG_SET && operation != CONFIG_DELETE)
		return exchange_verdict(exchange, KAFKA_INVALID_CONFIG,
					"%s can only be set or deleted.", change.key);
	if (operation == CONFIG_SET && is_store(&change) && edit->broker_id == NO_BROKER)
		return exchange_verdict(exchange, KAFKA_INVALID_REQUEST,
					"Cannot update these configs at default cluster level, "
					"broker id must be specified: %s",
					change.key);
	if (edit->count == LIVE_CHANGES_MAX || (operation == CONFIG_SET && held >= KEYS_MAX))
		return VERDICT(KAFKA_POLICY_VIOLATION, "The broker has too many dynamic configs.");

	struct verdict verdict =
		operation == CONFIG_SET ? take_value(exchange, &change, value) : SUCCESS;

	if (!edit->changes)
		edit->changes = exchange_allocate(exchange, LIVE_CHANGES_MAX, sizeof(change));
	edit->changes[edit->count++] = change;
	return verdict;
}

static void propose(const struct live_edit *edit, const char *key, struct slice value)
{
	struct exchange *exchange = edit->exchange;
	struct slice before =
		slice_of(configs_find(image_broker_configs(exchange->image, edit->broker_id), key));

	if (!before.data != !value.data || !slice_equal(before, value))
		proposal_add(exchange->proposal, RECORD_BROKER_CONFIG,
			     &(struct broker_config_record){edit->broker_id, slice_of(key), value});
}

static bool names(const struct live_edit *edit, const char *key)
{
	for (size_t i = 0; i < edit->count; i++)
		if (strcmp(edit->changes[i].key, key) == 0)
			return true;
	return false;
}

static void delete_the_rest(const struct live_edit *edit)
{
	struct map held = map_copy(image_broker_configs(edit->exchange->image, edit->broker_id));
	struct slice listener;

	image_for_each(struct config_image, config, &held)
		if (live_key_setting(config->name, &listener) && !names(edit, config->name))
			propose(edit, config->name, (struct slice){0});
	map_release(&held);
}

static bool listener_came_before(const struct live_edit *edit, const struct live_change *change)
{
	for (const struct live_change *earlier = edit->changes; earlier < change; earlier++)
		if (is_store(earlier) && slice_equal(earlier->listener, change->listener))
			return true;
	return false;
}

/* The stores of a listener that is gone can still be deleted. */
static struct verdict vet(const struct live_edit *edit, const struct live_change *change)
{
	struct exchange *exchange = edit->exchange;
	int32_t own_id = exchange->image->settings->node_id;
	struct error error;

	if (edit->broker_id != own_id)
		return exchange_verdict(exchange, KAFKA_INVALID_REQUEST,
					"Unexpected broker id, expected %d, but received %d",
					own_id, edit->broker_id);

	int result = keyring_check(exchange->vetting->keyring, change->listener, exchange->image,
				   &error);

	if (result && (result != -ENOENT || change->value.data))
		return exchange_verdict(exchange, KAFKA_INVALID_REQUEST, "%s", error.text);
	return SUCCESS;
}

void live_edit_propose(const struct live_edit *edit)
{
	struct vetting *vetting = edit->exchange->vetting;

	if (edit->replaces)
		delete_the_rest(edit);
	for (size_t i = 0; i < edit->count; i++)
		propose(edit, edit->changes[i].key, edit->changes[i].value);
	for (size_t i = 0; vetting && !vetting->veto.code && i < edit->count; i++) {
		const struct live_change *change = &edit->changes[i];

		if (edit->broker_id != NO_BROKER && is_store(change) &&
		    !listener_came_before(edit, change))
			vetting->veto = vet(edit, change);
	}
}
