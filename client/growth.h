/* The caller's structs that start with struct_size, and so may be a later header's. */
#pragma once

#include <stdbool.h>

#include "client/millrace.h"

/* Anything larger was never initialised. */
#define LARGEST_STRUCT 4096

_Static_assert(sizeof(struct millrace_record) ==
			       offsetof(struct millrace_record, reserved) + sizeof(int32_t) &&
		       sizeof(struct millrace_interceptor) ==
			       offsetof(struct millrace_interceptor, on_close) + sizeof(void *),
	       "once a struct has grown, accept its first size, and copy only struct_size bytes");

/* A later header's struct is understood if every field that this release lacks is zero. */
static inline bool struct_is_understood(const void *given, size_t known_size)
{
	size_t size = *(const size_t *)given;

	if (size < known_size || size > LARGEST_STRUCT)
		return false;
	for (size_t at = known_size; at < size; at++)
		if (((const uint8_t *)given)[at])
			return false;
	return true;
}
