/*
 * Changes to the configs of one topic or broker, which are all checked before any is proposed.
 * Values are kept as Kafka would write them.
 */
#pragma once

#include "control/controller/api/exchange.h"
#include "control/metadata/throttles.h"
#include "control/metadata/topic_configs.h"

/* Kafka's numbers. */
enum resource_type {
	RESOURCE_TOPIC = 2,
	RESOURCE_BROKER = 4,
	RESOURCE_GROUP = 32,
};

enum config_operation {
	CONFIG_SET,
	CONFIG_DELETE,
	CONFIG_APPEND,
	CONFIG_SUBTRACT,
};

struct config_edit {
	struct exchange *exchange;
	enum resource_type type;
	struct uuid topic_id;
	int32_t broker_id; /* NO_BROKER for the defaults of all */
	/* By their place in topic_configs, and then in throttle_settings. Null if not set. */
	struct slice values[TOPIC_CONFIGS_MAX + THROTTLE_COUNT];
};

/* Starts from the configs that the resource has. An edit can also start empty, from a literal. */
void config_edit_load(struct config_edit *edit);

/* The value is not null, unless the operation deletes. */
struct verdict config_edit_apply(struct config_edit *edit, struct slice name,
				 enum config_operation operation, struct slice value);

/* The rules that concern more than one config. */
struct verdict config_edit_check(const struct config_edit *edit);

/* Proposes whatever differs from what the resource has. */
void config_edit_propose(const struct config_edit *edit);

/* Whether the caller may do this to the configs of a resource of any of Kafka's types. */
struct verdict check_config_access(const struct exchange *exchange, enum acl_operation operation,
				   int8_t type, struct slice name);

/* An empty name is NO_BROKER. */
struct verdict parse_broker_name(struct exchange *exchange, struct slice name, int32_t *broker_id);

/* A value as clients are told of it. */
struct config_value {
	struct slice text;
	enum config_source source;
};

/* A layer's text in the setting's own unit and form. */
struct config_value config_layer_show(struct exchange *exchange, const struct setting *setting,
				      const struct config_layer *layer);

struct config_value config_of_topic(struct exchange *exchange, const struct topic_image *topic,
				    size_t index);
