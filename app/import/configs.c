#include "app/import/configs.h"

#include "control/metadata/topic_configs.h"

/* With this broker's defaults in place of Kafka's live ones, these could delete what was copied. */
static const char *const inherited[] = {
	"cleanup.policy",      "retention.ms",		"retention.bytes",
	"delete.retention.ms", "min.compaction.lag.ms",
};

static int carry_over(struct tool *tool, const struct kafka_topic *topic,
		      const struct topic_config_info *info, const char *text,
		      struct proposal *proposal)
{
	const struct setting *setting = topic_config_setting(info);
	struct setting_text tidy;
	union setting_value value;
	int result = setting_parse(setting, text, &value, &tool->error);

	if (result == 0 && !setting_is_textual(setting)) {
		tidy = setting_format(setting, value);
		text = tidy.text;
	}
	if (result == 0 && info->fixed && strcmp(text, setting->fallback) != 0)
		result = error_set(&tool->error, -EINVAL, "%s", setting->help);
	if (result < 0)
		return error_wrap(&tool->error, result,
				  "topic %s has %s=%.100s; change that in Kafka, or choose other "
				  "topics with --topic",
				  topic->name, info->name, text);
	if (proposal)
		proposal_add(proposal, RECORD_TOPIC_CONFIG,
			     &(struct topic_config_record){topic->id, slice_of(info->name),
							   slice_of(text)});
	return 0;
}

static const char *live_default(const struct kafka_metadata *metadata,
				const struct topic_config_info *info)
{
	const char *name = info->fallbacks[0].name;

	return kafka_config_find(&metadata->node_configs, name)
		       ?: kafka_config_find(&metadata->cluster_configs, name);
}

int import_configs(struct tool *tool, const struct kafka_metadata *metadata,
		   const struct kafka_topic *topic, struct proposal *proposal)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < topic->configs.count; i++) {
		const struct kafka_config *config = &topic->configs.items[i];
		const struct topic_config_info *info = topic_configs_find(slice_of(config->name));

		if (info)
			result = carry_over(tool, topic, info, config->value, proposal);
		else if (!proposal)
			tool_say(tool, "warning: topic %s loses the unknown config %s", topic->name,
				 config->name);
	}
	for (size_t i = 0; result == 0 && i < ARRAY_SIZE(inherited); i++) {
		const struct topic_config_info *info = topic_configs_find(slice_of(inherited[i]));
		const char *text = live_default(metadata, info);

		if (text && !kafka_config_find(&topic->configs, info->name))
			result = carry_over(tool, topic, info, text, proposal);
	}
	return result;
}
