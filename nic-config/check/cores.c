/* Whether the file's cores exist, and whether each shard has one to itself. */
#include <string.h>

#include "nic-config/check/checker.h"
#include "nic-config/core_list.h"
#include "nic-config/host/topology.h"

static void check_online(struct checker *checker, enum nic_key key, const cpu_set_t *cores)
{
	cpu_set_t online = topology_online_cores(checker->host);
	cpu_set_t absent = core_list_without(cores, &online);

	if (checker->file->lines.keys[key] && CPU_COUNT(&absent))
		checker_report(checker, FINDING_UNFIT, key,
			       "this host has no online core %s; choose among %s",
			       core_list_format(&absent).text, core_list_format(&online).text);
}

static void check_shard_count(struct checker *checker)
{
	const struct nic_file *file = checker->file;
	unsigned cores = CPU_COUNT(&file->cores);

	if (cores == 0 &&
	    (file->poll == NIC_POLL_BUSY || nic_file_has_device(file, NIC_DEVICE_PCI)))
		checker_report(checker, FINDING_WARNING, NIC_KEY_CORES,
			       "the shards are not pinned, so they will move between cores and "
			       "share them; set 'cores' under [runtime]");
	if (cores > 0 && file->shards > cores)
		checker_report(
			checker, FINDING_WARNING, NIC_KEY_SHARDS,
			"there are more shards than cores, so they will wait for each other; "
			"remove 'shards' to have one on each core");
}

/* The cores, other than themselves, that share a physical core with one of these. */
static cpu_set_t siblings_of(const struct host *host, const cpu_set_t *cores)
{
	cpu_set_t all;

	CPU_ZERO(&all);
	for (int core = 0; core < CPU_SETSIZE; core++) {
		if (!CPU_ISSET(core, cores))
			continue;

		cpu_set_t siblings = topology_siblings(host, core);
		CPU_CLR(core, &siblings);
		CPU_OR(&all, &all, &siblings);
	}
	return all;
}

static void warn_of_common(struct checker *checker, enum nic_key key, const cpu_set_t *a,
			   const cpu_set_t *b, const char *cause, const char *mend)
{
	cpu_set_t common;

	CPU_AND(&common, a, b);
	if (CPU_COUNT(&common))
		checker_report(checker, FINDING_WARNING, key, "%s (%s); %s", cause,
			       core_list_format(&common).text, mend);
}

static void check_sharing(struct checker *checker, const cpu_set_t *shards)
{
	const struct nic_file *file = checker->file;
	cpu_set_t siblings = siblings_of(checker->host, shards);
	cpu_set_t online = topology_online_cores(checker->host);
	cpu_set_t spare = core_list_without(&online, shards);
	bool chosen = file->lines.keys[NIC_KEY_CONTROL_CORES];
	const cpu_set_t *control = chosen ? &file->control_cores : &spare;

	warn_of_common(checker, NIC_KEY_CORES, shards, &siblings,
		       "some shards are on hyperthread siblings",
		       "use one thread of each physical core, as 'lscpu -e' shows them");
	if (CPU_COUNT(control) == 0)
		control = &online;
	warn_of_common(checker, NIC_KEY_CONTROL_CORES, control, shards,
		       "the control thread and the disk's workers share cores with shards",
		       "leave a core out of 'cores', and name it in 'control_cores'");
	siblings = core_list_without(&siblings, shards);
	warn_of_common(checker, NIC_KEY_CONTROL_CORES, control, &siblings,
		       "the control thread may run on hyperthread siblings of shards",
		       "set 'control_cores' to other cores");
}

static cpu_set_t slowed_cores(const struct host *host, const cpu_set_t *cores)
{
	cpu_set_t slowed = *cores;

	for (int core = 0; core < CPU_SETSIZE; core++) {
		if (!CPU_ISSET(core, cores))
			continue;

		struct host_text governor = host_read(
			host, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", core);
		if (!*governor.text || !strcmp(governor.text, "performance"))
			CPU_CLR(core, &slowed);
	}
	return slowed;
}

/* These matter only to someone who has given whole cores and a real NIC to low latency. */
static void check_quiet(struct checker *checker, const cpu_set_t *shards)
{
	cpu_set_t isolated = topology_isolated_cores(checker->host);
	cpu_set_t scheduled = core_list_without(shards, &isolated);
	cpu_set_t slowed = slowed_cores(checker->host, shards);

	if (CPU_COUNT(&scheduled))
		checker_report(checker, FINDING_WARNING, NIC_KEY_CORES,
			       "other processes may be scheduled on the shards' cores; boot with "
			       "isolcpus=%s, or keep them off with a cpuset",
			       core_list_format(shards).text);
	if (CPU_COUNT(&slowed))
		checker_report(checker, FINDING_WARNING, NIC_KEY_CORES,
			       "a governor may slow the shards' cores; run 'cpupower -c %s "
			       "frequency-set -g performance'",
			       core_list_format(&slowed).text);
}

void check_cores(struct checker *checker)
{
	const struct nic_file *file = checker->file;
	cpu_set_t shards = nic_file_shard_cores(file);

	check_online(checker, NIC_KEY_CORES, &file->cores);
	check_online(checker, NIC_KEY_CONTROL_CORES, &file->control_cores);
	check_shard_count(checker);
	check_sharing(checker, &shards);
	if (file->poll == NIC_POLL_BUSY && nic_file_has_device(file, NIC_DEVICE_PCI))
		check_quiet(checker, &shards);
}
