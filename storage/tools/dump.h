/* Prints logs, a line for each batch and, if asked, for each record. */
#pragma once

#include "storage/tools/tool.h"

struct dump_options {
	bool records;
	int64_t from_offset, to_offset; /* both included */
};

/* Returns how many damaged places it came across, or a negative errno. */
int dump_logs(struct tool *tool, const struct found_logs *logs,
	      const struct dump_options *options) MUST_USE;
