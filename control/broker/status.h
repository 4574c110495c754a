/* The control plane's sections of `millrace status`. */
#pragma once

#include "control/broker/loader.h"
#include "control/broker/member.h"

struct status_sources {
	const struct loader *loader;
	const struct member *member;
	uint64_t started_ns;
};

/* Borrows the sources. */
void status_add_sections(struct admin *admin, struct status_sources *sources);
