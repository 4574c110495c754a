/* `millrace config`: checks settings without starting a broker, and prints their reference. */
#include "app/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/commands.h"
#include "app/config_reference.h"
#include "base/logger.h"
#include "control/keyring/keyring.h"
#include "dataplane/crew/listeners.h"

static void print_line(const char *label, const char *text)
{
	char escaped[4 * PATH_MAX];

	logger_escape(escaped, sizeof(escaped), text);
	printf("  %-13s %s\n", label, escaped);
}

static void print_address(const struct host_port *address)
{
	printf(strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host, address->port);
}

static void print_summary(const struct settings *settings, const struct nic_file *nic)
{
	printf("The settings are valid.\n  %-13s %d\n", "node", settings->node_id);
	for (size_t i = 0; i < settings->listener_count; i++) {
		printf("  %-13s %s://", "listener", settings->listeners[i].name);
		print_address(&settings->listeners[i].bind);
		fputs(", advertised as ", stdout);
		print_address(&settings->listeners[i].advertised);
		putchar('\n');
	}
	for (size_t i = 0; i < settings->log_dirs.count; i++)
		print_line("data folder", settings->log_dirs.items[i]);
	print_line("admin socket", settings->admin_socket);
	if (!settings->nic_config)
		return;
	print_line("NIC file", settings->nic_config);
	printf("  %-13s %u\n  %-13s %u\n", "shards", nic->shards, "ports", nic->port_count);
	puts("'millrace nic check' says whether this host is ready for the NIC file.");
}

int config_load_nic_file(const struct settings *settings, struct nic_file *nic, struct error *error)
{
	int result = nic_file_load(nic, settings->nic_config, error);

	/* A fault in its text names the NIC file's own line. */
	return result == 0 || result == -EINVAL ? result
						: settings_blame(settings, "nic.config", error);
}

int config_check_agreement(const struct settings *settings, const struct nic_file *nic,
			   struct error *error)
{
	/* The other shards could not connect to another broker through a port. */
	if (nic->always_cross && (nic->shards < 2 || settings->clustered)) {
		error_format(error, "it needs a lone broker with at least two shards");
		return nic_file_blame(nic, NULL, NIC_KEY_ALWAYS_CROSS, -EINVAL, error);
	}
	return nic->port_count ? listeners_check(settings, nic, error) : 0;
}

static int check(struct invocation *call)
{
	static struct nic_file nic;
	struct settings settings;
	struct keyring *keyring = NULL;
	struct error error;

	call->source.reports_every_fault = true;
	if (settings_load(&settings, &call->source, &error))
		return command_fail(&error);

	int result = settings.nic_config ? config_load_nic_file(&settings, &nic, &error) : 0;

	if (!result)
		result = config_check_agreement(&settings, &nic, &error);
	if (!result)
		result = keyring_create(&settings, &keyring, &error);
	if (!result)
		print_summary(&settings, &nic);
	keyring_destroy(keyring);
	settings_destroy(&settings);
	return result ? command_fail(&error) : EXIT_SUCCESS;
}

static int print_reference(struct invocation *call UNUSED)
{
	config_reference_print(stdout);
	return EXIT_SUCCESS;
}

static const struct command command_check = {
	.name = "check",
	.summary = "Check settings without starting a broker",
	.description = "It reads the settings, their NIC file, their certificates and their users "
		       "as 'millrace serve' would, and shows what they come to. It names every "
		       "malformed value and refused key at once, and other faults one at a time. "
		       "It opens no port and no data folder.",
	.example = "millrace config check -c server.properties --set log.dirs=/srv/millrace",
	.settings = COMMAND_UNREAD_SETTINGS,
	.run = check,
};

static const struct command command_reference = {
	.name = "reference",
	.summary = "Print every setting and topic config, as Markdown",
	.example = "millrace config reference | grep retention",
	.run = print_reference,
};

const struct command command_config = {
	.name = "config",
	.summary = "Check settings, or print their reference",
	.example = "millrace config check " EXAMPLE_SETTINGS,
	.actions = (const struct command *const[]){&command_check, &command_reference, NULL},
};
