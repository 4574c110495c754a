/* What an offline tool works with. It must not move once it has begun. */
#pragma once

#include <stdio.h>

#include "protocol/codec.h"
#include "storage/tools/progress.h"
#include "storage/tools/survey.h"

struct tool {
	struct blocking_io io;
	struct task *task;
	struct heap heap;
	struct codecs codecs;
	struct progress progress;
	FILE *output;
	struct error error;
};

int tool_begin(struct tool *tool, FILE *output) MUST_USE;
void tool_end(struct tool *tool);

/* Prints a line, with its control characters escaped. */
void tool_say(struct tool *tool, const char *format, ...) PRINTF_LIKE(2);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
