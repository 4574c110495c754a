/* Turns a NIC file's sections and keys into a struct nic_file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "nic-config/core_list.h"
#include "nic-config/file/agreement.h"
#include "nic-config/file/ini_reader.h"
#include "nic-config/file/keys.h"
#include "nic-config/file/values.h"

#define FILE_SIZE_LIMIT MIB

struct loader {
	struct ini_events events;
	struct nic_file *file;
	struct nic_port *port;	 /* NULL outside a port's section */
	struct nic_lines *lines; /* NULL before the first section */
};

static const struct nic_port port_defaults = {
	.mtu = 1500,
	.burst = 32,
	.offloads = NIC_OFFLOAD_ALL,
	.rto_min_ms = 200,
};

static cpu_set_t spare_cores(const struct nic_file *file)
{
	cpu_set_t allowed, taken = nic_file_shard_cores(file);

	/* This fails only on a host with more cores than a set holds. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		memset(&allowed, 0xff, sizeof(allowed));

	cpu_set_t spare = core_list_without(&allowed, &taken);
	return CPU_COUNT(&spare) ? spare : allowed;
}

static void fill_runtime_defaults(struct nic_file *file)
{
	if (!file->shards)
		file->shards = MAX(CPU_COUNT(&file->cores), 1);
	if (!file->memory_bytes)
		file->memory_bytes = file->shards * NIC_DEFAULT_SHARD_MEMORY;
	if (!CPU_COUNT(&file->control_cores))
		file->control_cores = spare_cores(file);
}

void nic_file_defaults(struct nic_file *file)
{
	*file = (struct nic_file){.hugepages = NIC_HUGEPAGES_OFF, .poll = NIC_POLL_ADAPTIVE};
	fill_runtime_defaults(file);
}

static int enter_section(struct loader *loader, struct nic_port *port, struct error *error)
{
	loader->port = port;
	loader->lines = port ? &port->lines : &loader->file->lines;
	if (loader->lines->section)
		return error_set(error, -EINVAL,
				 "this section already began on line %u; merge the two%s",
				 loader->lines->section, port ? ", or rename one" : "");
	loader->lines->section = loader->events.line;
	return 0;
}

static int enter_port(struct loader *loader, const char *name, struct error *error)
{
	struct nic_file *file = loader->file;

	if (!nic_is_name(name, sizeof(port_defaults.name) - 1))
		return error_set(error, -EINVAL,
				 "'%s' is not a port's name; use 1 to %zu letters, digits, '_', "
				 "'.' or '-', as in [port data0]",
				 name, sizeof(port_defaults.name) - 1);
	for (unsigned i = 0; i < file->port_count; i++)
		if (!strcasecmp(file->ports[i].name, name))
			return enter_section(loader, &file->ports[i], error);
	if (file->port_count == NIC_MAX_PORTS)
		return error_set(error, -EINVAL, "a file has at most %d ports; remove this one",
				 NIC_MAX_PORTS);

	struct nic_port *port = &file->ports[file->port_count++];
	*port = port_defaults;
	snprintf(port->name, sizeof(port->name), "%s", name);
	return enter_section(loader, port, error);
}

static int on_section(struct ini_events *events, char *title, struct error *error)
{
	struct loader *loader = CONTAINER_OF(events, struct loader, events);
	struct text_nearest nearest = {.word = strsep(&title, " \t")};
	const char *name = title ? text_trim(title) : "";

	if (!strcasecmp(nearest.word, "port"))
		return enter_port(loader, name, error);
	if (!strcasecmp(nearest.word, "runtime") && !*name)
		return enter_section(loader, NULL, error);

	text_nearest_offer(&nearest, "runtime");
	text_nearest_offer(&nearest, "port");
	const char *mend = !nearest.name	  ? "write [runtime] or [port NAME]"
			   : *nearest.name == 'r' ? "did you mean [runtime]?"
						  : "did you mean [port NAME]?";
	return error_set(error, -EINVAL, "unknown section [%s%s%s]; %s", nearest.word,
			 *name ? " " : "", name, mend);
}

static int set_key(struct loader *loader, enum nic_key key, char *value, struct error *error)
{
	if (!loader->lines)
		return error_set(error, -EINVAL, "no section has begun; put %s above this line",
				 key < NIC_KEY_DEVICE ? "[runtime]" : "[port NAME]");
	if (loader->lines->keys[key])
		return error_set(error, -EINVAL, "already set on line %u; keep one of the two",
				 loader->lines->keys[key]);
	if (!*value && key != NIC_KEY_DEVARGS)
		return error_set(error, -EINVAL, "the value is empty; give one or remove the line");
	loader->lines->keys[key] = loader->events.line;
	return loader->port ? nic_key_set_port(loader->port, key, value, error)
			    : nic_key_set_runtime(loader->file, key, value, error);
}

static int on_key(struct ini_events *events, char *name, char *value, struct error *error)
{
	enum nic_key key;

	if (nic_key_find(name, &key, error) < 0)
		return -EINVAL;
	if (set_key(CONTAINER_OF(events, struct loader, events), key, value, error) < 0)
		return error_wrap(error, -EINVAL, "%s", nic_key_name(key));
	return 0;
}

int nic_file_parse(struct nic_file *file, const char *path, const char *text, struct error *error)
{
	struct loader loader = {.events = {.section = on_section, .key = on_key}, .file = file};

	*file = (struct nic_file){.hugepages = NIC_HUGEPAGES_AUTO, .poll = NIC_POLL_ADAPTIVE};
	snprintf(file->path, sizeof(file->path), "%s", path);
	if (ini_read(text, &loader.events, error) < 0)
		return error_wrap(error, -EINVAL, "%s:%u", path, loader.events.line);
	/* Most likely a file that was cut short, which must not start a broker without its NICs. */
	if (!loader.lines)
		return error_set(error, -EINVAL,
				 "%s:1: the file has no section; add [runtime] or [port NAME]",
				 path);
	fill_runtime_defaults(file);
	return nic_ports_agree(file, error);
}

int nic_file_load(struct nic_file *file, const char *path, struct error *error)
{
	char *text;
	int result = text_read_file(path, FILE_SIZE_LIMIT, &text, error);

	if (result < 0)
		return result;
	result = nic_file_parse(file, path, text, error);
	free(text);
	return result;
}
