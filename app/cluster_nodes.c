/* `millrace cluster uncordon`, `remove` and `upgrade`. */
#include <stdio.h>
#include <stdlib.h>

#include "app/cluster.h"

static int act_on_broker(struct invocation *call, const char *command, const char *outcome)
{
	int32_t id;

	if (cluster_read_broker(call, &id))
		return EXIT_USAGE;
	if (cluster_ask(&call->settings, command, json_pack("{s:i}", "broker", id), NULL,
			&call->error))
		return command_fail(&call->error);
	printf("Broker %d %s.\n", id, outcome);
	return EXIT_SUCCESS;
}

static int uncordon_broker(struct invocation *call)
{
	return act_on_broker(call, "uncordon", "can be given replicas again");
}

static int remove_broker(struct invocation *call)
{
	return act_on_broker(call, "remove", "has been removed");
}

static int upgrade(struct invocation *call)
{
	json_t *levels;

	if (cluster_ask(&call->settings, "upgrade", NULL, &levels, &call->error))
		return command_fail(&call->error);
	for (void *at = json_object_iter(levels); at; at = json_object_iter_next(levels, at))
		printf("%s is at level %lld.\n", json_object_iter_key(at),
		       json_integer_value(json_object_iter_value(at)));
	json_decref(levels);
	return EXIT_SUCCESS;
}

const struct command command_cluster_uncordon = {
	.name = "uncordon",
	.summary = "Let a drained broker be given replicas again",
	.description = "New topics use it at once, and 'rebalance' gives it a share of the others. "
		       "Moves that the drain began go on.",
	.example = "millrace cluster uncordon 4 " EXAMPLE_SETTINGS,
	.operands = "ID",
	.settings = COMMAND_LOADED_SETTINGS,
	.run = uncordon_broker,
};

const struct command command_cluster_remove = {
	.name = "remove",
	.summary = "Forget a broker that has been drained and stopped",
	.example = "millrace cluster remove 4 " EXAMPLE_SETTINGS,
	.operands = "ID",
	.settings = COMMAND_LOADED_SETTINGS,
	.run = remove_broker,
};

const struct command command_cluster_upgrade = {
	.name = "upgrade",
	.summary = "Turn on what this release adds, once every node has it",
	.description = "An earlier release may then no longer start in this cluster. It is refused "
		       "while some node has one.",
	.example = "millrace cluster upgrade " EXAMPLE_SETTINGS,
	.settings = COMMAND_LOADED_SETTINGS,
	.run = upgrade,
};
