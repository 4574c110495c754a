/* `millrace cluster`: its commands, and what those that ask a running node have in common. */
#include "app/cluster.h"

#include "base/text.h"
#include "control/admin/admin.h"

#define TIMEOUT_MS 120000

int cluster_ask(const struct settings *settings, const char *command, json_t *arguments,
		json_t **result, struct error *error)
{
	json_t *answer = NULL;
	int code =
		admin_call(settings->admin_socket, command, arguments, TIMEOUT_MS, &answer, error);

	if (result)
		*result = answer;
	else
		json_decref(answer);
	return code;
}

int cluster_read_broker(struct invocation *call, int32_t *broker_id)
{
	int64_t id = 0;
	int result = text_parse_integer(call->operands[0], 0, INT32_MAX, &id, &call->error);

	*broker_id = (int32_t)id;
	return result ? invocation_misused(call, "the broker's id: %.200s", call->error.text) : 0;
}

const struct command command_cluster = {
	.name = "cluster",
	.summary = "Look after a cluster",
	.description = "Run these beside any running node, with that node's settings. Only "
		       "'recover' is for a stopped one.",
	.example = "millrace cluster rebalance --dry-run",
	.actions =
		(const struct command *const[]){&command_cluster_rebalance, &command_cluster_drain,
						&command_cluster_uncordon, &command_cluster_remove,
						&command_cluster_upgrade, &command_cluster_recover,
						NULL},
};
