#include "nic-config/core_list.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These skip the white space that follows what they take. */
static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, 10);
	*text = end + strspn(end, " \t");
	return *number < CPU_SETSIZE;
}

static bool take_sign(const char **text, char sign)
{
	if (**text != sign)
		return false;
	*text += 1 + strspn(*text + 1, " \t");
	return true;
}

static bool take_range(const char **text, cpu_set_t *cores)
{
	unsigned long first, last, stride = 1;

	if (!take_number(text, &first))
		return false;
	last = first;
	if (take_sign(text, '-')) {
		if (!take_number(text, &last) || last < first)
			return false;
		if (take_sign(text, ':') && (!take_number(text, &stride) || stride == 0))
			return false;
	}
	for (unsigned long core = first; core <= last; core += stride)
		CPU_SET(core, cores);
	return true;
}

int core_list_parse(const char *text, cpu_set_t *cores, struct error *error)
{
	const char *next = text;

	CPU_ZERO(cores);
	while (*next)
		if (!take_range(&next, cores) || (*next && !take_sign(&next, ',')))
			return error_set(error, -EINVAL,
					 "'%s' is not a list of cores from 0 to %d; write one such "
					 "as 2-9 or 2,4,10-13",
					 text, CPU_SETSIZE - 1);
	return 0;
}

struct core_list_text core_list_format(const cpu_set_t *cores)
{
	struct core_list_text out = {""};
	size_t used = 0;

	for (int core = 0; core < CPU_SETSIZE; core++) {
		if (!CPU_ISSET(core, cores))
			continue;

		int first = core;
		while (core + 1 < CPU_SETSIZE && CPU_ISSET(core + 1, cores))
			core++;
		if (sizeof(out.text) - used < sizeof(",1000-1023...")) {
			snprintf(out.text + used, sizeof(out.text) - used, "...");
			break;
		}
		used += sprintf(out.text + used, "%s%d", used ? "," : "", first);
		if (core > first)
			used += sprintf(out.text + used, "-%d", core);
	}
	return out;
}

cpu_set_t core_list_without(const cpu_set_t *cores, const cpu_set_t *removed)
{
	cpu_set_t rest;

	CPU_AND(&rest, cores, removed);
	CPU_XOR(&rest, cores, &rest);
	return rest;
}
