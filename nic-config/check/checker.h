/* What the parts of the check share. */
#pragma once

#include "nic-config/check/check.h"

struct checker {
	const struct host *host;
	const struct nic_file *file;
	struct attachments attachments;
	struct findings *findings;
	const struct nic_port *port; /* the one being checked, or NULL */
};

/* Reports against the key's line, in [runtime] or in the port being checked. */
void checker_report(struct checker *checker, enum finding_kind kind, enum nic_key key,
		    const char *format, ...) PRINTF_LIKE(4);

/* Reports the capability if this process lacks it. */
#define checker_require(checker, capability) checker_require_named(checker, capability, #capability)
void checker_require_named(struct checker *checker, unsigned capability, const char *name);

void check_cores(struct checker *checker);
int check_memory(struct checker *checker, struct error *error) MUST_USE;
void check_pci_device(struct checker *checker, const char *address);
void check_virtual_device(struct checker *checker, const struct nic_device *device);
