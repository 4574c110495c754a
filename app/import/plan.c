#include "app/import/plan.h"

#include <stdlib.h>

#include "app/import/configs.h"
#include "base/text.h"

/* The other internal topics hold the state of Kafka's coordinators, which ends with them. */
static bool is_importable(const struct kafka_topic *topic)
{
	return !topic_name_is_internal(slice_of(topic->name)) ||
	       !strcmp(topic->name, "__consumer_offsets");
}

static bool is_chosen(const struct import_options *options, const struct kafka_topic *topic)
{
	for (size_t i = 0; i < options->topic_count; i++)
		if (!strcmp(options->topics[i], topic->name))
			return true;
	return options->topic_count == 0 && is_importable(topic);
}

static int check_choice(struct tool *tool, const struct kafka_metadata *metadata, const char *name)
{
	const struct kafka_topic *topic = kafka_topic_by_name(metadata, slice_of(name));
	struct text_nearest nearest = {.word = name};

	if (topic && is_importable(topic))
		return 0;
	if (topic)
		return error_set(&tool->error, -EINVAL, "%s is Kafka's own, and cannot be imported",
				 name);
	hash_table_for_each(link, &metadata->ids)
		text_nearest_offer(&nearest, CONTAINER_OF(link, struct kafka_topic, by_id)->name);
	if (nearest.name)
		return error_set(&tool->error, -ENOENT,
				 "Kafka has no topic %.300s; did you mean %s?", name, nearest.name);
	return error_set(&tool->error, -ENOENT, "Kafka has no topic %.300s; --dry-run lists them",
			 name);
}

static int plan_topic(struct tool *tool, struct import_plan *plan, const struct kafka_topic *kafka)
{
	struct planned_topic *topic = &plan->topics[plan->topic_count++];
	int result = import_configs(tool, &plan->source.metadata, kafka, NULL);

	topic->kafka = kafka;
	topic->replicas = must_allocate(kafka->partition_count + 1, sizeof(*topic->replicas));
	for (int32_t i = 0; result == 0 && i < kafka->partition_count; i++) {
		result = kafka_source_find(tool, &plan->source, kafka, i, &topic->replicas[i]);
		topic->bytes += topic->replicas[i].log.bytes;
	}
	return result;
}

int import_plan_make(struct tool *tool, const struct import_options *options,
		     struct import_plan *plan)
{
	const struct kafka_metadata *metadata = &plan->source.metadata;

	*plan = (struct import_plan){0};

	int result =
		kafka_source_open(tool, &plan->source, options->sources, options->source_count);
	for (size_t i = 0; result == 0 && i < options->topic_count; i++)
		result = check_choice(tool, metadata, options->topics[i]);
	if (result < 0)
		return result;

	const struct kafka_topic **all = kafka_topics_sorted(metadata);
	plan->topics = must_allocate(metadata->ids.count + 1, sizeof(*plan->topics));
	for (size_t i = 0; result == 0 && i < metadata->ids.count; i++)
		if (is_chosen(options, all[i]))
			result = plan_topic(tool, plan, all[i]);
	free(all);
	if (metadata->has_access_rules)
		tool_say(tool, "warning: Kafka's ACLs and SCRAM credentials are not imported");
	return result;
}

void import_plan_free(struct import_plan *plan)
{
	for (size_t i = 0; i < plan->topic_count; i++) {
		for (int32_t j = 0; j < plan->topics[i].kafka->partition_count; j++)
			found_log_free(&plan->topics[i].replicas[j].log);
		free(plan->topics[i].replicas);
	}
	free(plan->topics);
	kafka_source_close(&plan->source);
}
