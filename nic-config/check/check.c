#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/logger.h"
#include "nic-config/check/checker.h"
#include "nic-config/file/values.h"

static void insert(struct findings *findings, const struct finding *finding)
{
	size_t at = findings->count;

	/* The members of a bond can have a fault in common. */
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].line == finding->line &&
		    !strcmp(findings->items[i].message.text, finding->message.text))
			return;
	findings->items = must_resize(findings->items, ++findings->count, sizeof(*finding));
	for (; at > 0 && findings->items[at - 1].line > finding->line; at--)
		findings->items[at] = findings->items[at - 1];
	findings->items[at] = *finding;
}

void checker_report(struct checker *checker, enum finding_kind kind, enum nic_key key,
		    const char *format, ...)
{
	const struct nic_port *port = key < NIC_KEY_DEVICE ? NULL : checker->port;
	struct finding finding = {.kind = kind, .line = nic_file_line(checker->file, port, key)};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding.message.text, sizeof(finding.message.text), format, arguments);
	va_end(arguments);
	insert(checker->findings, &finding);
}

void checker_require_named(struct checker *checker, unsigned capability, const char *name)
{
	if (!host_has_capability(checker->host, capability))
		checker_report(checker, FINDING_UNMET, NIC_KEY_DEVICE,
			       "this device needs %s, which this process lacks; run as root, or "
			       "give the service AmbientCapabilities=%s",
			       name, name);
}

static void check_address(struct checker *checker)
{
	struct ip_text ip = nic_format_ip(checker->port->address.ip);

	for (size_t i = 0; i < checker->attachments.count; i++) {
		const struct attachment *held = &checker->attachments.items[i];

		if (!held->is_route && !strcmp(held->address, ip.text))
			checker_report(checker, FINDING_UNMET, NIC_KEY_ADDRESS,
				       "the kernel has %s too, on %s; choose another address, or "
				       "run 'ip address del %s/%u dev %s'",
				       ip.text, held->interface, ip.text, held->prefix_length,
				       held->interface);
	}
}

static void check_port(struct checker *checker, const struct nic_port *port)
{
	checker->port = port;
	check_address(checker);
	for (unsigned i = 0; i < port->device_count; i++) {
		if (port->devices[i].kind == NIC_DEVICE_PCI)
			check_pci_device(checker, port->devices[i].name);
		else
			check_virtual_device(checker, &port->devices[i]);
	}
}

int nic_check(struct host *host, const struct nic_file *file, struct findings *findings,
	      struct error *error)
{
	struct checker checker = {.host = host, .file = file, .findings = findings};
	int result = host->list_attachments(host, &checker.attachments, error);

	if (result < 0)
		return result;
	check_cores(&checker);
	result = check_memory(&checker, error);
	for (unsigned i = 0; i < file->port_count; i++)
		check_port(&checker, &file->ports[i]);
	attachments_free(&checker.attachments);
	return result;
}

size_t findings_count(const struct findings *findings, enum finding_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < findings->count; i++)
		count += findings->items[i].kind == kind;
	return count;
}

void findings_free(struct findings *findings)
{
	free(findings->items);
	*findings = (struct findings){0};
}

void finding_print(const struct finding *finding, const struct nic_file *file, FILE *to)
{
	char shown[PATH_MAX];

	logger_escape(shown, sizeof(shown), file->path);
	fputs(shown, to);
	if (finding->line)
		fprintf(to, ":%u", finding->line);
	logger_escape(shown, sizeof(shown), finding->message.text);
	fprintf(to, ": %s: %s\n", finding->kind == FINDING_WARNING ? "warning" : "error", shown);
}
