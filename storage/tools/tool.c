#include "storage/tools/tool.h"

#include <stdarg.h>

#include "base/logger.h"

/* A bound for hostile input, which still lets the largest record that a broker takes be read. */
#define HEAP_BYTES (2 * GIB)

int tool_begin(struct tool *tool, FILE *output)
{
	*tool = (struct tool){.task = &tool->io.task, .output = output};
	heap_init(&tool->heap, HEAP_BYTES);
	codecs_init(&tool->codecs, &tool->heap);
	tool->codecs.decompressed_limit = HEAP_BYTES;
	return blocking_io_begin(&tool->io, NULL, &tool->error);
}

void tool_end(struct tool *tool)
{
	progress_clear(&tool->progress);
	codecs_trim(&tool->codecs);
	heap_trim(&tool->heap);
	blocking_io_end(&tool->io);
}

void tool_say(struct tool *tool, const char *format, ...)
{
	char line[2048], shown[2 * sizeof(line)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	logger_escape(shown, sizeof(shown), line);
	progress_clear(&tool->progress);
	fprintf(tool->output, "%s\n", shown);
	fflush(tool->output);
}
