/*
 * The running node's side of `millrace cluster`, on the admin socket. Any node serves these.
 *
 *   move      {"drain": ID, "throttle": BYTES, "dry_run": true}, each optional: plans and begins
 *   moves     {"broker": ID}, optional: how many are in progress, and what that broker still holds
 *   prefer    hands each partition to its first replica
 *   uncordon  {"broker": ID}: lets a broker that a drain has cordoned be given replicas again
 *   remove    {"broker": ID}: unregisters a broker that has stopped and holds nothing
 *   upgrade   raises each feature to the level that this release supports
 */
#pragma once

#include "control/admin/admin.h"
#include "control/broker/node.h"

void commands_add(struct admin *admin, struct node *node);

/* The rest is private to this folder. */

/* A command's dealings with the controller, which go on across a change of controller. */
struct command {
	struct node *node;
	struct admin_request *request;
	unsigned failures;
};

/* False, having refused the command, unless the node is serving. */
bool command_may_begin(const struct command *command);

enum command_turn {
	COMMAND_GOES_ON,
	COMMAND_REPEATS,
	COMMAND_REFUSED, /* and answered */
};

/* What follows from the controller's answer to a call. */
enum command_turn command_judge(struct command *command, int16_t code, struct slice message);

/* NO_BROKER if the argument is missing, or is no id. */
int32_t broker_argument(const json_t *arguments, const char *name);
size_t count_replicas_on(const struct image *image, int32_t broker_id);

admin_handler command_move, command_moves, command_prefer, command_uncordon;
