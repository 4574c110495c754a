/*
 * Reads every byte of some logs, and reports what is wrong. An *error* is records that are lost or
 * cannot be read. A *warning* is something that the next start mends, or that may be harmless.
 */
#pragma once

#include "storage/tools/tool.h"

/* Returns the number of errors, or a negative errno, such as -EBUSY under a running broker. */
int verify_logs(struct tool *tool, const struct found_logs *logs) MUST_USE;
