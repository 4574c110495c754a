#include "control/broker/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/logger.h"
#include "control/admin/admin.h"

static json_t *describe_endpoints(const struct broker_endpoint *endpoints, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct broker_endpoint *at = &endpoints[i];

		json_array_append_new(
			list, json_sprintf(strchr(at->host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
					   at->listener, at->host, at->port));
	}
	return list;
}

static const char *state_of(const struct status_sources *sources)
{
	const struct node *node = sources->node;

	if (sources->leaving)
		return "stopping";
	if (!node->serving)
		return "starting";
	if (node->options->settings->is_broker &&
	    !member_is_active(&node->member, node->loader.published))
		return "fenced";
	return node->member.retrying ? "no controller" : "running";
}

static void report_broker(void *context, struct admin_request *request,
			  const json_t *arguments UNUSED)
{
	const struct status_sources *sources = context;
	const struct control_options *options = sources->node->options;
	json_t *section = json_object(), *folders = json_array();

	for (size_t i = 0; i < options->settings->log_dirs.count; i++)
		json_array_append_new(folders, admin_text(options->settings->log_dirs.items[i]));
	json_object_set_new(section, "node_id", json_integer(options->settings->node_id));
	json_object_set_new(section, "state", json_string(state_of(sources)));
	json_object_set_new(section, "version", json_string(MILLRACE_VERSION));
	json_object_set_new(section, "pid", json_integer(getpid()));
	json_object_set_new(section, "listeners",
			    describe_endpoints(options->endpoints, options->endpoint_count));
	json_object_set_new(section, "log_dirs", folders);
	admin_reply(request, section);
}

static void report_process(void *context, struct admin_request *request,
			   const json_t *arguments UNUSED)
{
	const struct status_sources *sources = context;
	json_t *section = json_object();
	FILE *sizes = fopen("/proc/self/statm", "re");
	char line[128], *resident;
	struct timespec cpu;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	admin_add_count(section, "uptime_ms",
			(clock_monotonic_ns() - sources->started_ns) / NS_PER_MS);
	admin_add_count(section, "cpu_ns", (uint64_t)cpu.tv_sec * NS_PER_S + (uint64_t)cpu.tv_nsec);
	admin_add_count(section, "log_lines_left_out", logger_lines_left_out());
	if (sizes && fgets(line, sizeof(line), sizes) && (resident = strchr(line, ' ')))
		admin_add_count(section, "resident_bytes",
				strtoull(resident, NULL, 10) * (uint64_t)getpagesize());
	if (sizes)
		fclose(sizes);
	admin_reply(request, section);
}

static void report_partitions(void *context, struct admin_request *request,
			      const json_t *arguments UNUSED)
{
	const struct health *health = &((const struct status_sources *)context)->health;
	json_t *section = json_object();

	admin_add_count(section, "replicas", health->replicas_here);
	admin_add_count(section, "out_of_sync_replicas", health->lagging_here);
	admin_add_count(section, "failed_replicas", health->failed_here);
	admin_add_count(section, "led", health->led_here.count);
	admin_add_count(section, "under_replicated", health->led_here.under_replicated);
	admin_add_count(section, "under_min_isr", health->led_here.under_min_isr);
	admin_reply(request, section);
}

static bool has_controller(const struct node *node)
{
	return !node->member.retrying &&
	       (node->quorum ? node->state.leader_id >= 0 : node->uplink.controller != NULL);
}

static void report_cluster(void *context, struct admin_request *request,
			   const json_t *arguments UNUSED)
{
	const struct status_sources *sources = context;
	const struct node *node = sources->node;
	const struct health *health = &sources->health;
	const struct image *image = node->loader.latest;
	json_t *section = json_object();

	json_object_set_new(section, "id", json_string(uuid_format(image->cluster_id).text));
	json_object_set_new(section, "controller_id", json_integer(image->controller_id));
	json_object_set_new(section, "controller_epoch", json_integer(image->controller_epoch));
	json_object_set_new(section, "metadata_offset", json_integer(image->offset));
	json_object_set_new(section, "topics", json_integer((json_int_t)image->topics.count));
	json_object_set_new(section, "topics_being_deleted",
			    json_integer((json_int_t)image->deleted_topics.count));
	json_object_set_new(section, "partitions",
			    json_integer((json_int_t)image->partition_count));
	admin_add_count(section, "offline_partitions", health->leaderless);
	admin_add_count(section, "under_replicated_partitions",
			health->with_leader.under_replicated);
	admin_add_count(section, "under_min_isr_partitions", health->with_leader.under_min_isr);
	admin_add_count(section, "moving_partitions", health->with_leader.moving);
	json_object_set_new(section, "has_controller", json_boolean(has_controller(node)));
	json_object_set_new(section, "is_controller", json_boolean(node->state.leading_term));
	admin_reply(request, section);
}

static json_t *describe_broker(const struct broker_image *broker)
{
	return json_pack("{s:i, s:I, s:b, s:b, s:o?, s:o}", "id", broker->id, "epoch",
			 (json_int_t)broker->epoch, "fenced", broker->fenced, "cordoned",
			 broker->cordoned, "rack", broker->rack ? admin_text(broker->rack) : NULL,
			 "listeners",
			 describe_endpoints(broker->endpoints, broker->endpoint_count));
}

static void report_brokers(void *context, struct admin_request *request,
			   const json_t *arguments UNUSED)
{
	const struct image *image = ((const struct status_sources *)context)->node->loader.latest;
	json_t *rows = json_array();

	image_for_each_broker(broker, image) {
		size_t at = json_array_size(rows);

		while (at && json_integer_value(json_object_get(json_array_get(rows, at - 1),
								"id")) > broker->id)
			at--;
		json_array_insert_new(rows, at, describe_broker(broker));
	}
	admin_reply(request, rows);
}

static void report_quorum(void *context, struct admin_request *request,
			  const json_t *arguments UNUSED)
{
	const struct node *node = ((const struct status_sources *)context)->node;
	struct quorum_description quorum =
		node->quorum ? quorum_describe(node->quorum) : (struct quorum_description){0};
	json_t *rows = json_array();

	for (size_t i = 0; i < quorum.member_count; i++) {
		const struct quorum_member *member = &quorum.members[i];
		const char *role = member->votes ? "voter" : "joining";

		json_array_append_new(
			rows, json_pack("{s:i, s:s, s:o?}", "id", member->node_id, "role",
					member->votes && member->node_id == node->state.leader_id
						? "leader"
						: role,
					"last_offset",
					member->last_index < 0 ? NULL
							       : json_integer(member->last_index)));
	}
	admin_reply(request, rows);
}

void status_add_sections(struct admin *admin, struct status_sources *sources)
{
	admin_add_status_section(admin, "broker", report_broker, sources);
	admin_add_status_section(admin, "cluster", report_cluster, sources);
	admin_add_status_section(admin, "process", report_process, sources);
	admin_add_status_section(admin, "partitions", report_partitions, sources);
	admin_add_status_section(admin, "brokers", report_brokers, sources);
	if (sources->node->peers && sources->node->quorum)
		admin_add_status_section(admin, "quorum", report_quorum, sources);
}
