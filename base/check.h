/* Invariants. A broken one stops the process; nothing a peer sends may break one. */
#pragma once

#include "base/common.h"

_Noreturn void check_failed(const char *condition, const char *file, int line);

/* Stays on in release builds. */
#define ASSERT(condition) \
	(likely(condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

/* For checks too costly for production: on only under the sanitizers. */
#ifdef MILLRACE_DEBUG
#define DEBUG_ASSERT(condition) ASSERT(condition)
#else
#define DEBUG_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

/* For set-up and the control thread, where running out of memory stops the process. Zeroed. */
void *must_allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *must_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy_text(const char *text) __attribute__((malloc, returns_nonnull));
