#include "base/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check_failed(const char *condition, const char *file, int line)
{
	fprintf(stderr, "millrace: internal error at %s:%d: %s\n", file, line, condition);
	abort();
}

static void *or_stop(void *memory)
{
	if (!memory) {
		fputs("millrace: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *must_allocate(size_t count, size_t size)
{
	return or_stop(calloc(MAX(count, 1), MAX(size, 1)));
}

void *must_resize(void *memory, size_t count, size_t size)
{
	return or_stop(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

char *must_copy_text(const char *text)
{
	return or_stop(strdup(text));
}
