/* `millrace nic`: looks at the host's NICs, and moves them between the kernel and the broker. */
#include <pwd.h>
#include <stdlib.h>

#include "app/commands.h"
#include "app/config.h"
#include "nic-config/check/check.h"
#include "nic-config/inventory.h"
#include "nic-config/prepare/prepare.h"

#define WHICH_FILE                                                                              \
	"Without FILE, it takes the nic.config of the settings, and does nothing if they have " \
	"none."
#define DRY_RUN_OPTION                                                                  \
	{                                                                               \
		"dry-run", NULL, "Print the changes without making them", .letter = 'n' \
	}

typedef int nic_action(struct invocation *call, struct host *host, const struct nic_file *file);

static int run_list(struct invocation *call)
{
	struct host host = host_local();

	return invocation_status(call, nic_inventory_print(&host, stdout, &call->error));
}

static int check(struct invocation *call, struct host *host, const struct nic_file *file)
{
	struct findings findings = {0};
	int result = nic_check(host, file, &findings, &call->error);
	size_t warnings = findings_count(&findings, FINDING_WARNING);
	size_t errors = findings.count - warnings;

	for (size_t i = 0; i < findings.count; i++)
		finding_print(&findings.items[i], file, stdout);
	findings_free(&findings);
	if (result < 0)
		return command_fail(&call->error);
	printf("%zu error%s, %zu warning%s\n", errors, errors == 1 ? "" : "s", warnings,
	       warnings == 1 ? "" : "s");
	return errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int prepare(struct invocation *call, struct host *host, const struct nic_file *file)
{
	const char *user = invocation_text(call, "user");
	const struct prepare_options options = {
		.dry_run = invocation_has(call, "dry-run"),
		.force = invocation_has(call, "force"),
		.owner = user ? getpwnam(user) : NULL,
		.report = stdout,
	};

	if (user && !options.owner)
		return invocation_misused(call, "there is no user '%.100s'", user);
	return invocation_status(call, nic_prepare(host, file, &options, &call->error));
}

static int release(struct invocation *call, struct host *host, const struct nic_file *file)
{
	const struct prepare_options options = {
		.dry_run = invocation_has(call, "dry-run"),
		.report = stdout,
	};

	return invocation_status(call, nic_release(host, file, &options, &call->error));
}

static int run_on_file(struct invocation *call, nic_action *action)
{
	static struct nic_file file;
	bool has_settings = call->source.path || call->source.override_count;
	struct host host = host_local();

	if (has_settings == (call->operand_count > 0))
		return invocation_misused(call, "give either a NIC file or settings");
	call->source.quiet = true;
	if (has_settings && settings_load(&call->settings, &call->source, &call->error))
		return command_fail(&call->error);

	const char *path = has_settings ? call->settings.nic_config : call->operands[0];

	if (!path) {
		puts("nothing to do: the settings have no nic.config");
		return EXIT_SUCCESS;
	}
	if (has_settings ? config_load_nic_file(&call->settings, &file, &call->error)
			 : nic_file_load(&file, path, &call->error))
		return command_fail(&call->error);
	return action(call, &host, &file);
}

static int run_check(struct invocation *call)
{
	return run_on_file(call, check);
}

static int run_prepare(struct invocation *call)
{
	return run_on_file(call, prepare);
}

static int run_release(struct invocation *call)
{
	return run_on_file(call, release);
}

static const struct command command_list = {
	.name = "list",
	.summary = "Show each NIC's driver, NUMA node, IOMMU group and profile",
	.example = "millrace nic list",
	.run = run_list,
};

static const struct command command_check = {
	.name = "check",
	.summary = "Report what would fail or be slow with a NIC file, and its mend",
	.description = WHICH_FILE,
	.example = "millrace nic check /usr/share/millrace/profiles/ice.ini",
	.operands = "[FILE]",
	.settings = COMMAND_UNREAD_SETTINGS,
	.run = run_check,
};

static const struct command_option prepare_options[] = {
	DRY_RUN_OPTION,
	{"force", .help = "Take a NIC even if it carries one of the host's addresses or routes"},
	{"user", "NAME", .help = "Let this user drive the NICs, so that the broker needs no root"},
	{0},
};

static const struct command command_prepare = {
	.name = "prepare",
	.summary = "Reserve hugepages, and bind a NIC file's devices to vfio-pci",
	.description = WHICH_FILE,
	.example = "sudo millrace nic prepare --user millrace /etc/millrace/nic.ini",
	.operands = "[FILE]",
	.options = prepare_options,
	.settings = COMMAND_UNREAD_SETTINGS,
	.run = run_prepare,
};

static const struct command command_release = {
	.name = "release",
	.summary = "Give the NICs back to their drivers, and free the hugepages",
	.description = WHICH_FILE,
	.example = "sudo millrace nic release /etc/millrace/nic.ini",
	.operands = "[FILE]",
	.options = (const struct command_option[]){DRY_RUN_OPTION, {0}},
	.settings = COMMAND_UNREAD_SETTINGS,
	.run = run_release,
};

const struct command command_nic = {
	.name = "nic",
	.summary = "List, check, prepare and release NICs",
	.example = "millrace nic list",
	.actions = (const struct command *const[]){&command_list, &command_check, &command_prepare,
						   &command_release, NULL},
};
