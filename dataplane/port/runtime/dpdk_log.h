/*
 * DPDK's messages. While ports open they are kept back, as most are harmless, and the first error
 * becomes part of our own message. Afterwards its warnings go to the logger, a few a second at
 * most. MILLRACE_DPDK_LOG, in the form of DPDK's --log-level, lets everything at that level
 * through.
 */
#pragma once

#include "base/common.h"

void dpdk_log_start(void);

/* The value for --log-level. */
const char *dpdk_log_level(void);

/* Takes over the messages of libraries that DPDK's drivers have loaded. */
void dpdk_log_adopt_libraries(void);

void dpdk_log_set_quiet(bool quiet);

/* The first error since dpdk_log_forget. Only for the thread that opens ports. */
void dpdk_log_forget(void);
const char *dpdk_log_cause_or(const char *fallback);

static inline const char *dpdk_log_cause(void)
{
	return dpdk_log_cause_or("it gave no reason");
}
