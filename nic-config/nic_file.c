#include "nic-config/nic_file.h"

#include <errno.h>
#include <numa.h>

#include "nic-config/file/keys.h"

int nic_file_shard_core(const struct nic_file *file, unsigned shard)
{
	unsigned count = CPU_COUNT(&file->cores);
	unsigned passed = 0;

	for (int core = 0; count > 0 && core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &file->cores) && passed++ == shard % count)
			return core;
	return -1;
}

int nic_file_shard_node(const struct nic_file *file, unsigned shard)
{
	int core = nic_file_shard_core(file, shard);

	return core < 0 || numa_available() < 0 ? -1 : numa_node_of_cpu(core);
}

cpu_set_t nic_file_shard_cores(const struct nic_file *file)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	for (unsigned shard = 0; shard < file->shards; shard++) {
		int core = nic_file_shard_core(file, shard);

		if (core >= 0)
			CPU_SET(core, &cores);
	}
	return cores;
}

/*
 * Tries the move itself, and returns the first core that the kernel left out, or -1. The thread's
 * own affinity would not tell: it lacks the isolated cores, which are the best ones for shards.
 */
static int first_forbidden(const cpu_set_t *wanted)
{
	cpu_set_t before, granted;

	CPU_ZERO(&granted);
	if (sched_getaffinity(0, sizeof(before), &before) < 0)
		return -1;
	if (sched_setaffinity(0, sizeof(*wanted), wanted) == 0) {
		sched_getaffinity(0, sizeof(granted), &granted);
		sched_setaffinity(0, sizeof(before), &before);
	}
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, wanted) && !CPU_ISSET(core, &granted))
			return core;
	return -1;
}

static int verify_set(const struct nic_file *file, enum nic_key key, const cpu_set_t *cores,
		      struct error *error)
{
	int core = first_forbidden(cores);

	if (core < 0)
		return 0;
	error_format(error,
		     "core %d is absent, offline or outside this process's cpuset; "
		     "choose cores that 'lscpu' lists as online",
		     core);
	return nic_file_blame(file, NULL, key, -EINVAL, error);
}

int nic_file_verify_cores(const struct nic_file *file, struct error *error)
{
	int result = verify_set(file, NIC_KEY_CORES, &file->cores, error);

	if (result < 0)
		return result;
	return verify_set(file, NIC_KEY_CONTROL_CORES, &file->control_cores, error);
}

bool nic_file_has_device(const struct nic_file *file, enum nic_device_kind kind)
{
	nic_file_for_each_device(file, port, device)
		if (device->kind == kind)
			return true;
	return false;
}

unsigned nic_file_line(const struct nic_file *file, const struct nic_port *port, enum nic_key key)
{
	const struct nic_lines *lines = port ? &port->lines : &file->lines;

	return lines->keys[key] ? lines->keys[key] : lines->section;
}

int nic_file_blame(const struct nic_file *file, const struct nic_port *port, enum nic_key key,
		   int code, struct error *error)
{
	unsigned line = nic_file_line(file, port, key);

	if (line)
		error_prefix(error, "%s:%u: %s", file->path, line, nic_key_name(key));
	else if (*file->path)
		error_prefix(error, "%s: %s", file->path, nic_key_name(key));
	return code;
}
