/* `millrace nic`: looks at the host's NICs, and moves them between the kernel and the broker. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "app/command.h"
#include "nic-config/check/check.h"
#include "nic-config/inventory.h"
#include "nic-config/prepare/prepare.h"

static const char help[] =
	"Usage: millrace nic list\n"
	"       millrace nic check FILE\n"
	"       millrace nic prepare [--dry-run] [--force] FILE\n"
	"       millrace nic release [--dry-run] FILE\n\n"
	"  list      Show each NIC's driver, NUMA node, IOMMU group and profile\n"
	"  check     Report what would fail or be slow with this NIC file, and its mend\n"
	"  prepare   Reserve hugepages and bind the file's NICs to vfio-pci\n"
	"  release   Give the NICs back to their drivers, and free the hugepages\n\n"
	"  -n, --dry-run   Print the changes without making them\n"
	"      --force     Take a NIC even if it carries one of the host's addresses or routes\n\n"
	"Example:\n"
	"  cp nic-config/profiles/ice.ini nic.ini    # then set its device, address and cores\n"
	"  sudo millrace nic prepare nic.ini\n"
	"  sudo millrace serve --set nic.config=nic.ini --set "
	"listeners=PLAINTEXT://192.0.2.5:9092\n";

struct request {
	struct host host;
	struct nic_file file;
	struct prepare_options options;
	struct error error;
};

static int exit_status(const struct request *request, int result)
{
	/* The error speaks of the lines above it. */
	fflush(stdout);
	return result < 0 ? command_fail(&request->error) : EXIT_SUCCESS;
}

static int run_list(struct request *request)
{
	return exit_status(request, nic_inventory_print(&request->host, stdout, &request->error));
}

static int run_check(struct request *request)
{
	struct findings findings = {0};
	int result = nic_check(&request->host, &request->file, &findings, &request->error);
	size_t warnings = findings_count(&findings, FINDING_WARNING);
	size_t errors = findings.count - warnings;

	for (size_t i = 0; i < findings.count; i++)
		finding_print(&findings.items[i], &request->file, stdout);
	findings_free(&findings);
	if (result < 0)
		return exit_status(request, result);
	printf("%zu error%s, %zu warning%s\n", errors, errors == 1 ? "" : "s", warnings,
	       warnings == 1 ? "" : "s");
	return errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_prepare(struct request *request)
{
	return exit_status(request, nic_prepare(&request->host, &request->file, &request->options,
						&request->error));
}

static int run_release(struct request *request)
{
	return exit_status(request, nic_release(&request->host, &request->file, &request->options,
						&request->error));
}

static const struct action {
	const char *name;
	int (*run)(struct request *request);
	bool takes_file, takes_dry_run, takes_force;
} actions[] = {
	{"list", run_list, false, false, false},
	{"check", run_check, true, false, false},
	{"prepare", run_prepare, true, true, true},
	{"release", run_release, true, true, false},
};

static int run_action(const struct action *action, struct request *request, int count, char **files)
{
	if (count != action->takes_file)
		return command_misused("nic", "'%s' takes %s", action->name,
				       action->takes_file ? "one NIC file" : "no arguments");
	if (request->options.dry_run && !action->takes_dry_run)
		return command_misused("nic", "'%s' has no --dry-run", action->name);
	if (request->options.force && !action->takes_force)
		return command_misused("nic", "'%s' has no --force", action->name);
	if (action->takes_file && nic_file_load(&request->file, files[0], &request->error) < 0)
		return command_fail(&request->error);
	return action->run(request);
}

int command_nic(int argc, char **argv)
{
	static const struct option options[] = {
		{"dry-run", no_argument, NULL, 'n'},
		{"force", no_argument, NULL, 'f'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct request request = {.host = host_local(), .options.report = stdout};

	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "nh", options, NULL)) != -1;) {
		if (option == 'h')
			return fputs(help, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
		if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
			return command_misused("nic", "unknown option '-%c'", optopt);
		if (option == '?')
			return command_misused("nic", "unknown option '%s'", argv[optind - 1]);
		request.options.dry_run |= option == 'n';
		request.options.force |= option == 'f';
	}
	if (optind == argc)
		return command_misused("nic", "say list, check, prepare or release");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(argv[optind], actions[i].name))
			return run_action(&actions[i], &request, argc - optind - 1,
					  argv + optind + 1);
	return command_misused("nic", "unknown action '%s'", argv[optind]);
}
