#include "base/process.h"

#include <sched.h>
#include <sys/resource.h>

size_t raise_open_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	const struct rlimit raised = {limit.rlim_max, limit.rlim_max};

	return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void pin_this_thread(int core)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	CPU_SET(core, &cores);
	sched_setaffinity(0, sizeof(cores), &cores);
}
