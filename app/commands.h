/* The commands of `millrace`, each defined in the file that runs it. */
#pragma once

#include "app/cli/command.h"

/* Where the package keeps the settings, for the examples. */
#define EXAMPLE_SETTINGS "-c /etc/millrace/server.properties"

extern const struct command command_capture;
extern const struct command command_cluster;
extern const struct command command_cluster_drain;
extern const struct command command_cluster_rebalance;
extern const struct command command_cluster_recover;
extern const struct command command_cluster_uncordon;
extern const struct command command_cluster_remove;
extern const struct command command_cluster_upgrade;
extern const struct command command_config;
extern const struct command command_log;
extern const struct command command_nic;
extern const struct command command_produce;
extern const struct command command_serve;
extern const struct command command_status;
extern const struct command command_top;
extern const struct command command_user;
