/* What the kernel allows this process and its threads. */
#pragma once

#include "base/common.h"

/* As far as the hard limit allows. Returns the limit that then holds. */
size_t raise_open_file_limit(void);

void pin_this_thread(int core);
