/* Each port's device, and its queues and stacks summed over the shards. */
#include "dataplane/crew/status/survey.h"

struct ports_report {
	struct port_gauges gauges[NIC_MAX_PORTS];
	struct counter_copy groups[NIC_MAX_PORTS][PORT_COUNTER_GROUPS];
};

static void take(struct errand *errand, void *place)
{
	const struct port_thread *thread = errand->worker->shard.ports;
	struct ports_report *report = place;

	for (unsigned port = 0; port < errand->post->crew->options.nic->port_count; port++) {
		struct port_counter_group groups[PORT_COUNTER_GROUPS];

		report->gauges[port] = port_thread_gauges(thread, port);
		port_thread_counters(thread, port, groups);
		for (size_t i = 0; i < PORT_COUNTER_GROUPS; i++)
			counters_copy(&report->groups[port][i], groups[i].table, groups[i].values);
	}
}

static json_t *describe_device(struct ports *ports, unsigned port)
{
	json_t *counters = json_object();
	struct port_status status;

	ports_status(ports, port, &status);
	counters_describe(counters, &port_device_counter_table, (const uint64_t *)&status.counters);

	struct endpoint_text address = endpoint_format(&status.address);
	int host_length = (int)strcspn(address.text, ":");

	return json_pack("{ss ss? ss so ss si si si ss ss si so}", "name", status.name, "device",
			 status.device, "driver", status.driver, "address",
			 json_sprintf("%.*s/%u", host_length, address.text, status.prefix_length),
			 "mac", status.mac, "mtu", (int)status.mtu, "vlan", (int)status.vlan,
			 "queues", (int)status.queues, "offloads", status.offloads, "link",
			 status.link_up ? "up" : "down", "speed_mbps", (int)status.speed_mbps,
			 "counters", counters);
}

static void add_shard(json_t *row, const struct ports_report *report, unsigned port)
{
	const struct port_gauges *gauges = &report->gauges[port];

	admin_add_count(row, "connections", gauges->connections);
	admin_add_count(row, "half_open_connections", gauges->half_open);
	admin_add_count(row, "time_wait_connections", gauges->time_wait);
	admin_add_count(row, "neighbors", gauges->neighbors);
	admin_add_count(row, "buffer_limit_bytes", gauges->packet_bytes);
	admin_add_count(row, "buffer_used_bytes", gauges->used_packet_bytes);
	for (size_t i = 0; i < PORT_COUNTER_GROUPS; i++)
		counters_describe(json_object_get(row, "counters"), report->groups[port][i].table,
				  report->groups[port][i].values);
}

static json_t *describe(struct crew *crew, void *place)
{
	const struct ports_report *reports = place;
	json_t *ports = json_array();

	/* Once the stop has reached this far, the ports may be going down. */
	for (unsigned port = 0; !crew->closing && port < crew->options.nic->port_count; port++) {
		json_t *row = describe_device(crew->options.ports, port);

		for (unsigned i = 0; i < crew->count; i++)
			add_shard(row, &reports[i], port);
		json_array_append_new(ports, row);
	}
	return ports;
}

const struct section ports_section = {"ports", sizeof(struct ports_report), take, NULL, describe};
