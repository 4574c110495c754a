#include "control/broker/commands/commands.h"

#include <stdlib.h>

#include "control/metadata/features.h"
#include "protocol/messages/unregister_broker.h"
#include "protocol/messages/update_features.h"

#define FAILURES_MAX 10

bool command_may_begin(const struct command *command)
{
	const struct node *node = command->node;
	bool may = node->serving && !node->calls.closed;

	if (!may)
		admin_refuse(command->request, "the node is %s",
			     node->serving ? "stopping" : "still starting");
	return may;
}

enum command_turn command_judge(struct command *command, int16_t code, struct slice message)
{
	if (!code) {
		command->failures = 0;
		return COMMAND_GOES_ON;
	}
	if (kafka_error_retriable(code) && !command->node->calls.closed &&
	    ++command->failures < FAILURES_MAX)
		return COMMAND_REPEATS;
	admin_refuse(command->request, "%.*s", SLICE_ARGS(message));
	return COMMAND_REFUSED;
}

struct removal {
	struct command command;
	struct unregister_broker_request request;
};

static void on_removed(void *context, const void *answer)
{
	struct removal *removal = context;
	const struct unregister_broker_response *response = answer;
	bool was_done_before =
		removal->command.failures && response->error_code == KAFKA_BROKER_ID_NOT_REGISTERED;
	enum command_turn turn = command_judge(&removal->command,
					       was_done_before ? KAFKA_NONE : response->error_code,
					       response->error_message);

	if (turn == COMMAND_REPEATS) {
		calls_ask(&removal->command.node->calls, &unregister_broker_api, &removal->request,
			  on_removed, removal);
		return;
	}
	if (turn == COMMAND_GOES_ON)
		admin_reply(removal->command.request, json_object());
	free(removal);
}

size_t count_replicas_on(const struct image *image, int32_t broker_id)
{
	size_t count = 0;

	image_for_each_topic(topic, image)
		image_for_each(struct partition_image, partition, &topic->partitions)
			count += broker_ids_contain(partition->replicas, broker_id);
	return count;
}

static void command_remove(void *context, struct admin_request *request, const json_t *arguments)
{
	struct command command = {context, request, 0};
	const struct image *image = command.node->loader.published;
	int32_t id = broker_argument(arguments, "broker");

	if (!command_may_begin(&command))
		return;
	if (count_replicas_on(image, id)) {
		admin_refuse(request, "broker %d still holds replicas; drain it first", id);
	} else if (broker_is_active(image, id)) {
		admin_refuse(request, "broker %d is running; stop it first", id);
	} else {
		struct removal *removal = must_allocate(1, sizeof(*removal));

		*removal = (struct removal){command, {id}};
		calls_ask(&command.node->calls, &unregister_broker_api, &removal->request,
			  on_removed, removal);
	}
}

static json_t *describe_features(const struct image *image)
{
	json_t *levels = json_object();

	image_for_each(struct feature_image, feature, &image->features)
		json_object_set_new(levels, (const char *)feature->entry.key.data,
				    json_integer(feature->level));
	return levels;
}

static broker_call_done on_upgraded;

static void ask_for_upgrade(struct command *command)
{
	struct feature_ranges supported = supported_features();
	struct update_features_request_feature features[FEATURES_MAX];

	for (size_t i = 0; i < supported.count; i++) {
		update_features_request_feature_init(&features[i]);
		features[i].name = supported.items[i].name;
		features[i].level = supported.items[i].max_level;
	}
	calls_ask(&command->node->calls, &update_features_api,
		  &(struct update_features_request){.features = features,
						    .feature_count = (int32_t)supported.count},
		  on_upgraded, command);
}

static void on_upgraded(void *context, const void *answer)
{
	struct command *command = context;
	const struct update_features_response *response = answer;
	enum command_turn turn =
		command_judge(command, response->error_code, response->error_message);

	if (turn == COMMAND_REPEATS) {
		ask_for_upgrade(command);
		return;
	}
	if (turn == COMMAND_GOES_ON)
		admin_reply(command->request, describe_features(command->node->loader.published));
	free(command);
}

static void command_upgrade(void *context, struct admin_request *request,
			    const json_t *arguments UNUSED)
{
	struct command command = {context, request, 0};

	if (command_may_begin(&command))
		ask_for_upgrade(
			memcpy(must_allocate(1, sizeof(command)), &command, sizeof(command)));
}

int32_t broker_argument(const json_t *arguments, const char *name)
{
	const json_t *value = json_object_get(arguments, name);
	json_int_t id = json_integer_value(value);

	return json_is_integer(value) && id >= 0 && id <= INT32_MAX ? (int32_t)id : NO_BROKER;
}

void commands_add(struct admin *admin, struct node *node)
{
	admin_add_command(admin, "move", command_move, node);
	admin_add_command(admin, "moves", command_moves, node);
	admin_add_command(admin, "prefer", command_prefer, node);
	admin_add_command(admin, "uncordon", command_uncordon, node);
	admin_add_command(admin, "remove", command_remove, node);
	admin_add_command(admin, "upgrade", command_upgrade, node);
}
