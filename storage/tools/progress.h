/* Tells on standard error how far a long run has got. A short run says nothing. */
#pragma once

#include "base/common.h"

struct progress {
	const char *verb;
	uint64_t done_bytes, total_bytes;
	uint64_t began_ns, due_ns;
	bool on_terminal; /* where one line is drawn again and again */
	bool drawn;
};

struct progress progress_begin(const char *verb, uint64_t total_bytes);
void progress_add(struct progress *progress, uint64_t bytes);

/* Call it before printing anything else, and at the end. */
void progress_clear(struct progress *progress);
