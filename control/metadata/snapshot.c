/* Writes an image as records, each after those that it depends on. */
#include "control/metadata/entry.h"
#include "control/metadata/parts/parts.h"

static void write_cluster(struct entry_writer *writer, const struct image *image)
{
	image_for_each(struct feature_image, feature, &image->features)
		entry_add(writer, RECORD_FEATURE,
			  &(struct feature_record){feature->entry.key, feature->level});
	entry_add(writer, RECORD_CLUSTER, &(struct cluster_record){image->cluster_id});
	entry_add(writer, RECORD_CONTROLLER,
		  &(struct controller_record){image->controller_id, image->controller_epoch});
	entry_add(writer, RECORD_PRODUCER_IDS,
		  &(struct producer_ids_record){image->next_producer_id});
}

static void write_broker(struct entry_writer *writer, const struct broker_image *broker)
{
	struct broker_record_endpoint endpoints[LISTENERS_MAX];
	struct broker_record record = {
		.broker_id = broker->id,
		.epoch = broker->epoch,
		.incarnation = broker->incarnation,
		.folder_id = broker->folder_id,
		.fenced = broker->fenced,
		.rack = slice_of(broker->rack),
		.endpoints = endpoints,
		.endpoint_count = (int32_t)broker->endpoint_count,
	};

	for (size_t i = 0; i < broker->endpoint_count; i++)
		endpoints[i] = endpoint_record_of(&broker->endpoints[i]);
	entry_add(writer, RECORD_BROKER, &record);
	if (broker->cordoned)
		entry_add(writer, RECORD_CORDON, &(struct cordon_record){broker->id, true});
}

static void write_broker_configs(struct entry_writer *writer, const struct broker_configs *owner)
{
	image_for_each(struct config_image, config, &owner->configs)
		entry_add(writer, RECORD_BROKER_CONFIG,
			  &(struct broker_config_record){owner->broker_id, config->entry.key,
							 slice_of(config->value)});
}

static void write_topic(struct entry_writer *writer, const struct topic_image *topic)
{
	entry_add(writer, RECORD_TOPIC, &(struct topic_record){topic->id, topic->name});
	image_for_each(struct config_image, config, &topic->overrides)
		entry_add(writer, RECORD_TOPIC_CONFIG,
			  &(struct topic_config_record){topic->id, config->entry.key,
							slice_of(config->value)});
	for (int32_t index = 0; index < topic->partition_count; index++) {
		struct partition_record record =
			partition_record_of(topic->id, topic_partition(topic, index));

		entry_add(writer, RECORD_PARTITION, &record);
	}
}

struct slice snapshot_write(const struct image *image)
{
	struct entry_writer writer = {0};

	write_cluster(&writer, image);
	write_nodes(&writer, image);
	image_for_each_broker(broker, image)
		write_broker(&writer, broker);
	image_for_each(struct broker_configs, owner, &image->broker_configs)
		write_broker_configs(&writer, owner);
	image_for_each_topic(topic, image)
		write_topic(&writer, topic);
	image_for_each(struct deleted_topic, deleted, &image->deleted_topics)
		entry_add(&writer, RECORD_DELETION,
			  &(struct deletion_record){deleted->id, deleted->offset});
	write_acls(&writer, image);
	write_quotas(&writer, image);
	write_credentials(&writer, image);
	write_tokens(&writer, image);
	write_key_values(&writer, image);
	return entry_finish(&writer, image->offset);
}
