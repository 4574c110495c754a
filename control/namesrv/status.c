#include "control/namesrv/status.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/clock.h"
#include "control/admin/admin.h"

static json_t *describe_name(struct slice name)
{
	char text[ROCKETMQ_NAME_MAX + 1];

	snprintf(text, sizeof(text), "%.*s", SLICE_ARGS(name));
	return admin_text(text);
}

static void report_service(void *context, struct admin_request *request,
			   const json_t *arguments UNUSED)
{
	const struct name_connections *connections = context;
	const struct name_service *service = connections->service;
	const uint64_t *values = (const uint64_t *)&service->counters;
	json_t *counters = json_object();
	json_t *section = json_pack("{s:s}", "listener",
				    endpoint_format(&connections->listener.address).text);

	admin_add_count(section, "connections", connections->count);
	admin_add_count(section, "held_bytes",
			connections->heap.used + connections->large.heap.used);
	admin_add_count(section, "waiting_frames", connections->large.waiting_count);
	admin_add_count(section, "topics", service->routes.topics.count);
	admin_add_count(section, "routes", service->routes.share_count);
	admin_add_count(section, "kv_pairs", service->image ? service->image->key_value_count : 0);
	admin_add_count(section, "longest_slice_us", service->longest_slice_ns / NS_PER_US);
	for (size_t i = 0; i < namesrv_counter_table.count; i++)
		admin_add_count(counters, namesrv_counter_table.entries[i].name, values[i]);
	json_object_set_new(section, "counters", counters);
	admin_reply(request, section);
}

static json_t *describe_member(const struct route_group *group, const struct route_member *member,
			       uint64_t now_ns)
{
	const struct route_broker *broker = member->broker;

	return json_pack("{s:o, s:o, s:I, s:s, s:o, s:I, s:I}", "cluster",
			 describe_name(broker->cluster), "name", describe_name(group->key.name),
			 "id", (json_int_t)member->id, "role",
			 member->id == MASTER_ID ? "master" : "slave", "address",
			 describe_name(broker->address), "topics", (json_int_t)group->topic_count,
			 "silent_s", (json_int_t)((now_ns - broker->heard_ns) / NS_PER_S));
}

static int by_name(const void *a, const void *b)
{
	return slice_compare((*(const struct route_group *const *)a)->key.name,
			     (*(const struct route_group *const *)b)->key.name);
}

/* There are more rows than brokers only where one address has many names. */
static void report_brokers(void *context, struct admin_request *request,
			   const json_t *arguments UNUSED)
{
	const struct routes *routes = &((const struct name_connections *)context)->service->routes;
	const struct route_group **groups =
		must_allocate(routes->groups.count + 1, sizeof(*groups));
	uint64_t now_ns = clock_monotonic_ns();
	json_t *rows = json_array();
	size_t count = 0;

	keyed_for_each(const struct route_group, group, &routes->groups)
		groups[count++] = group;
	qsort(groups, count, sizeof(*groups), by_name);
	for (size_t i = 0; i < count && json_array_size(rows) < ROUTES_BROKERS_MAX; i++)
		for (size_t j = 0; j < groups[i]->member_count; j++)
			json_array_append_new(
				rows, describe_member(groups[i], &groups[i]->members[j], now_ns));
	free(groups);
	admin_reply(request, rows);
}

void namesrv_add_status(struct admin *admin, struct name_connections *connections)
{
	admin_add_status_section(admin, "namesrv", report_service, connections);
	admin_add_status_section(admin, "rocketmq_brokers", report_brokers, connections);
}
