/* Sets of cores in the kernel's list form, such as "0-3,8". NUMA nodes are listed the same way. */
#pragma once

#include <sched.h>

#include "base/error.h"

struct core_list_text {
	char text[200];
};

/* Also takes a stride, as in "2-14:2". An empty text is an empty set. */
int core_list_parse(const char *text, cpu_set_t *cores, struct error *error) MUST_USE;

/* Ends in "..." if it does not fit. */
struct core_list_text core_list_format(const cpu_set_t *cores);

cpu_set_t core_list_without(const cpu_set_t *cores, const cpu_set_t *removed);
