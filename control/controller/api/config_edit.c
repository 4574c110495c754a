#include "control/controller/api/config_edit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "control/controller/elections.h"

#define DIGITS "0123456789"
#define VALUE_COUNT (topic_config_count + THROTTLE_COUNT)

static const struct map *current_configs(const struct config_edit *edit)
{
	const struct image *image = edit->exchange->image;

	if (edit->type == RESOURCE_BROKER)
		return image_broker_configs(image, edit->broker_id);
	return &image_topic_by_id(image, edit->topic_id)->overrides;
}

static const struct setting *setting_at(size_t index)
{
	return index < topic_config_count ? topic_config_setting(&topic_configs[index])
					  : &throttle_settings[index - topic_config_count];
}

/* NULL where this type of resource has no such config. */
static const char *name_at(const struct config_edit *edit, size_t index)
{
	if (index >= topic_config_count)
		return edit->type == RESOURCE_BROKER ? setting_at(index)->name : NULL;
	return edit->type == RESOURCE_TOPIC ? topic_configs[index].name
					    : topic_configs[index].fallbacks[0].name;
}

static struct slice current_value(const struct config_edit *edit, size_t index)
{
	const char *name = name_at(edit, index);

	return slice_of(name ? configs_find(current_configs(edit), name) : NULL);
}

void config_edit_load(struct config_edit *edit)
{
	for (size_t i = 0; i < VALUE_COUNT; i++) {
		struct slice value = current_value(edit, i);

		edit->values[i] = value.data ? exchange_copy(edit->exchange, value) : value;
	}
}

static struct slice format_value(struct exchange *exchange, const struct setting *setting,
				 union setting_value value)
{
	struct setting_text text = setting_format(setting, value);

	return exchange_copy(exchange, slice_of(text.text));
}

struct config_value config_layer_show(struct exchange *exchange, const struct setting *setting,
				      const struct config_layer *layer)
{
	union setting_value value;
	bool as_given = setting_is_textual(setting) || !config_layer_value(setting, layer, &value);

	return (struct config_value){as_given ? exchange_copy(exchange, slice_of(layer->text))
					      : format_value(exchange, setting, value),
				     layer->source};
}

/* What each config is for a topic that does not set it, by its place in topic_configs. */
static const struct config_value *config_defaults(struct exchange *exchange)
{
	if (exchange->config_defaults)
		return exchange->config_defaults;

	struct config_value *values =
		exchange_allocate(exchange, topic_config_count, sizeof(*values));

	for (size_t i = 0; i < topic_config_count; i++) {
		struct config_layers layers =
			topic_config_fallbacks(exchange->image, &topic_configs[i]);

		values[i] = config_layer_show(exchange, topic_config_setting(&topic_configs[i]),
					      &layers.items[0]);
	}
	exchange->config_defaults = values;
	return values;
}

struct config_value config_of_topic(struct exchange *exchange, const struct topic_image *topic,
				    size_t index)
{
	const char *own = configs_find(&topic->overrides, topic_configs[index].name);

	if (own)
		return (struct config_value){exchange_copy(exchange, slice_of(own)),
					     CONFIG_FROM_TOPIC};
	return config_defaults(exchange)[index];
}

static struct slice value_in_force(const struct config_edit *edit, size_t index)
{
	return edit->values[index].data ? edit->values[index]
					: config_defaults(edit->exchange)[index].text;
}

static struct verdict invalid_value(struct exchange *exchange, struct slice name,
				    struct slice value, const char *cause)
{
	return exchange_verdict(exchange, KAFKA_INVALID_CONFIG,
				"Invalid value %.*s for configuration %.*s: %s", QUOTED(value),
				QUOTED(name), cause);
}

/* Says what the setting takes, in Kafka's words where it has them. */
static struct verdict refuse_value(struct exchange *exchange, const struct setting *setting,
				   struct slice name, struct slice value)
{
	struct error cause;
	int64_t number;
	bool is_int = setting->type == SETTING_INT;
	union setting_value all = {0};

	if (setting->type == SETTING_BOOLEAN) {
		error_format(&cause, "Expected value to be either true or false");
	} else if (setting->type == SETTING_RATIO) {
		error_format(&cause, "Value must be a number from 0 to 1");
	} else if (setting->choices) {
		all.integer = -1;
		error_format(&cause, "String must be one of: %s",
			     setting_format(&(struct setting){.type = SETTING_CHOICES,
							      .choices = setting->choices},
					    all)
				     .text);
	} else if (text_parse_integer((const char *)value.data, is_int ? INT32_MIN : INT64_MIN,
				      is_int ? INT32_MAX : INT64_MAX, &number, &cause)) {
		error_format(&cause, "Not a number of type %s", is_int ? "INT" : "LONG");
	} else if (number < setting->lowest) {
		error_format(&cause, "Value must be at least %" PRId64, setting->lowest);
	} else {
		error_format(&cause, "Value must be no more than %" PRId64, setting->highest);
	}
	return invalid_value(exchange, name, value, cause.text);
}

/* A settings file may say "yes" or "GZIP". Over the wire only Kafka's own spellings pass. */
static bool is_spelled_as(const struct setting *setting, const char *text, struct slice tidy)
{
	if (setting->type == SETTING_BOOLEAN)
		return strcasecmp(text, (const char *)tidy.data) == 0;
	return !setting->choices || slice_equal(slice_of(text), tidy);
}

static struct verdict parse_value(struct exchange *exchange, const struct setting *setting,
				  struct slice name, const char *text, struct slice *value)
{
	union setting_value parsed;
	struct error error;

	if (setting_parse(setting, text, &parsed, &error))
		return refuse_value(exchange, setting, name, slice_of(text));

	struct slice tidy = format_value(exchange, setting, parsed);

	if (!is_spelled_as(setting, text, tidy))
		return refuse_value(exchange, setting, name, slice_of(text));
	if (slice_equal(name, SLICE("compression.gzip.level")) && parsed.integer == 0)
		return invalid_value(exchange, name, tidy, "Value must be from 1 to 9, or -1");
	*value = tidy;
	return SUCCESS;
}

/* PARTITION:BROKER, or * for all. */
static bool names_a_replica(const char *item)
{
	size_t first = strspn(item, DIGITS);

	return strcmp(item, "*") == 0 || (first && item[first] == ':' && item[first + 1] &&
					  !item[first + 1 + strspn(item + first + 1, DIGITS)]);
}

/* A list being built, in the order given and with no item twice. */
struct list_edit {
	struct exchange *exchange;
	const struct setting *setting;
	struct slice name;
	int space; /* of the tallies that say which items are spoken for */
	char *text;
	size_t size;
};

/* An item that is not kept is still spoken for, which is how it is subtracted. */
static struct verdict add_items(struct list_edit *list, struct slice items, bool keep)
{
	char *rest = (char *)exchange_copy(list->exchange, items).data;

	while (rest) {
		const char *text = text_trim(strsep(&rest, ","));
		struct slice item = slice_of(text);
		struct verdict verdict = SUCCESS;

		if (!item.size)
			continue;
		if (keep && list->setting->choices)
			verdict =
				parse_value(list->exchange, list->setting, list->name, text, &item);
		else if (keep && !names_a_replica(text))
			verdict = invalid_value(list->exchange, list->name, item,
						"Each item must be PARTITION:BROKER, or *");
		if (verdict.code)
			return verdict;
		if (!tally_take_turn(exchange_tally(list->exchange, list->space, item)) || !keep)
			continue;
		if (list->size)
			list->text[list->size++] = ',';
		memcpy(list->text + list->size, item.data, item.size);
		list->size += item.size;
	}
	return SUCCESS;
}

static struct verdict edit_list(struct config_edit *edit, size_t index, struct slice name,
				enum config_operation operation, struct slice value)
{
	struct exchange *exchange = edit->exchange;
	struct slice before = operation == CONFIG_SET ? SLICE("") : value_in_force(edit, index);
	struct list_edit list = {exchange,
				 setting_at(index),
				 name,
				 exchange_new_space(exchange),
				 exchange_allocate(exchange, before.size + value.size + 2, 1),
				 0};
	bool subtract = operation == CONFIG_SUBTRACT;
	struct verdict verdict = add_items(&list, subtract ? value : before, !subtract);

	if (!verdict.code)
		verdict = add_items(&list, subtract ? before : value, true);
	if (!verdict.code && list.size > 1 && memchr(list.text, '*', list.size))
		verdict = invalid_value(exchange, name, value, "* must be the only item");
	if (!verdict.code && list.size > WIRE_STRING_LIMIT)
		verdict = exchange_verdict(exchange, KAFKA_INVALID_CONFIG,
					   "The value of %.*s would be longer than %d bytes.",
					   QUOTED(name), WIRE_STRING_LIMIT);
	if (!verdict.code)
		edit->values[index] = (struct slice){(uint8_t *)list.text, list.size};
	return verdict;
}

static struct verdict edit_scalar(struct config_edit *edit, size_t index, struct slice name,
				  struct slice value)
{
	const struct setting *setting = setting_at(index);
	const char *text = text_trim((char *)exchange_copy(edit->exchange, value).data);
	struct verdict verdict =
		parse_value(edit->exchange, setting, name, text, &edit->values[index]);

	if (!verdict.code && index < topic_config_count && topic_configs[index].fixed &&
	    !slice_equal(edit->values[index], slice_of(setting->fallback)))
		return invalid_value(edit->exchange, name, value, setting->help);
	return verdict;
}

static struct verdict refuse_name(const struct config_edit *edit, struct slice name)
{
	if (edit->type == RESOURCE_TOPIC)
		return exchange_verdict(edit->exchange, KAFKA_INVALID_CONFIG,
					"Unknown topic config name: %.*s", QUOTED(name));
	return exchange_verdict(edit->exchange, KAFKA_INVALID_REQUEST,
				"Cannot update these configs dynamically: %.*s", QUOTED(name));
}

/* Kafka has another code for a bad value where the config is a broker's. */
static struct verdict as_for_resource(const struct config_edit *edit, struct verdict verdict)
{
	if (verdict.code && edit->type == RESOURCE_BROKER)
		verdict.code = KAFKA_INVALID_REQUEST;
	return verdict;
}

struct verdict config_edit_apply(struct config_edit *edit, struct slice name,
				 enum config_operation operation, struct slice value)
{
	size_t index = 0;

	while (index < VALUE_COUNT &&
	       !(name_at(edit, index) && slice_equal(slice_of(name_at(edit, index)), name)))
		index++;
	/* What cannot be set is already absent. */
	if (index == VALUE_COUNT)
		return operation == CONFIG_DELETE ? SUCCESS : refuse_name(edit, name);

	enum setting_type type = setting_at(index)->type;

	if (operation == CONFIG_DELETE) {
		edit->values[index] = (struct slice){0};
		return SUCCESS;
	}
	if (edit->type == RESOURCE_BROKER && edit->broker_id != NO_BROKER &&
	    slice_equal(name, SLICE(MIN_INSYNC_REPLICAS)))
		return VERDICT(KAFKA_INVALID_CONFIG,
			       "Every broker has the same " MIN_INSYNC_REPLICAS
			       ". Set it for the cluster, or for a topic.");
	if (memchr(value.data, 0, value.size))
		return invalid_value(edit->exchange, name, value, "It holds a NUL character");
	if (type == SETTING_LIST || type == SETTING_CHOICES)
		return as_for_resource(edit, edit_list(edit, index, name, operation, value));
	if (operation != CONFIG_SET)
		return exchange_verdict(edit->exchange, KAFKA_INVALID_CONFIG,
					"Can't %s to key %.*s because its type is not LIST.",
					operation == CONFIG_APPEND ? "APPEND" : "SUBTRACT",
					QUOTED(name));
	return as_for_resource(edit, edit_scalar(edit, index, name, value));
}

static long long number_in_force(const struct config_edit *edit, struct slice name)
{
	return strtoll((const char *)value_in_force(
			       edit, (size_t)(topic_configs_find(name) - topic_configs))
			       .data,
		       NULL, 10);
}

struct verdict config_edit_check(const struct config_edit *edit)
{
	long long least = number_in_force(edit, SLICE("min.compaction.lag.ms"));
	long long most = number_in_force(edit, SLICE("max.compaction.lag.ms"));

	if (least > most)
		return exchange_verdict(edit->exchange, KAFKA_INVALID_CONFIG,
					"conflict topic config setting min.compaction.lag.ms "
					"(%lld) > max.compaction.lag.ms (%lld)",
					least, most);
	return SUCCESS;
}

void config_edit_propose(const struct config_edit *edit)
{
	struct exchange *exchange = edit->exchange;

	for (size_t i = 0; i < VALUE_COUNT; i++) {
		struct slice before = current_value(edit, i), value = edit->values[i],
			     name = slice_of(name_at(edit, i));

		if (!before.data == !value.data && slice_equal(before, value))
			continue;
		if (edit->type == RESOURCE_TOPIC) {
			proposal_add(exchange->proposal, RECORD_TOPIC_CONFIG,
				     &(struct topic_config_record){edit->topic_id, name, value});
		} else {
			proposal_add(exchange->proposal, RECORD_BROKER_CONFIG,
				     &(struct broker_config_record){edit->broker_id, name, value});
			exchange->config_defaults = NULL;
		}
		if (!slice_equal(name, SLICE(MIN_INSYNC_REPLICAS)))
			continue;
		/* With a lower minimum, records may be committed without those that were eligible.
		 */
		if (edit->type == RESOURCE_TOPIC)
			elections_review_topic(exchange->proposal, edit->topic_id);
		else
			elections_review(exchange->proposal);
	}
}

struct verdict check_config_access(const struct exchange *exchange, enum acl_operation operation,
				   int8_t type, struct slice name)
{
	if (type == RESOURCE_TOPIC || type == RESOURCE_GROUP)
		return exchange_check(exchange, operation,
				      type == RESOURCE_TOPIC ? ACL_TOPIC : ACL_GROUP, name);
	return exchange_check(exchange, operation, ACL_CLUSTER, SLICE(ACL_CLUSTER_NAME));
}

struct verdict parse_broker_name(struct exchange *exchange, struct slice name, int32_t *broker_id)
{
	const char *text = (const char *)exchange_copy(exchange, name).data;
	struct error error;
	int64_t id = NO_BROKER;

	if (name.size &&
	    (strlen(text) != name.size || text_parse_integer(text, 0, INT32_MAX, &id, &error)))
		return exchange_verdict(exchange, KAFKA_INVALID_REQUEST,
					"Broker id must be an integer, but it is: %.*s",
					QUOTED(name));
	*broker_id = (int32_t)id;
	return SUCCESS;
}
