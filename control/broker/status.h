/* The control plane's sections of `millrace status`. */
#pragma once

#include "control/broker/node.h"

struct status_sources {
	const struct node *node;
	uint64_t started_ns;
};

/* Borrows the sources. */
void status_add_sections(struct admin *admin, struct status_sources *sources);
