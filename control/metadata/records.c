#include "control/metadata/records.h"

#include "control/metadata/features.h"
#include "control/metadata/parts/parts.h"

static const char no_topic[] = "its topic does not exist";

static const char *apply_cluster(struct draft *draft, const struct cluster_record *record)
{
	if (!uuid_is_zero(draft->image->cluster_id))
		return "the cluster already has an id";
	draft->image->cluster_id = record->cluster_id;
	return NULL;
}

static const char *apply_controller(struct draft *draft, const struct controller_record *record)
{
	draft->image->controller_id = record->node_id;
	draft->image->controller_epoch = record->epoch;
	return NULL;
}

static const char *apply_feature(struct draft *draft, const struct feature_record *record)
{
	if (slice_equal(record->name, SLICE(METADATA_FEATURE))) {
		if (record->level > feature_range_of(supported_features(), record->name).max_level)
			return "the cluster's metadata level is that of a later release";
		if (record->level < image_feature_level(draft->image, METADATA_FEATURE))
			return "the metadata level is never lowered";
	}
	draft_set_feature(draft, record->name, record->level);
	return NULL;
}

static bool copy_text(char *to, size_t size, struct slice text)
{
	if (text.size >= size || (text.size && memchr(text.data, 0, text.size)))
		return false;
	if (text.size)
		memcpy(to, text.data, text.size);
	to[text.size] = '\0';
	return true;
}

static const char *apply_broker(struct draft *draft, const struct broker_record *record)
{
	char rack[RACK_SIZE], listeners[LISTENERS_MAX][LISTENER_NAME_SIZE],
		hosts[LISTENERS_MAX][HOST_SIZE];
	struct broker_endpoint endpoints[LISTENERS_MAX];

	if (record->broker_id < 0 || record->endpoint_count > LISTENERS_MAX ||
	    !copy_text(rack, sizeof(rack), record->rack))
		return "its id, rack or number of endpoints is out of range";
	for (int32_t i = 0; i < record->endpoint_count; i++) {
		const struct broker_record_endpoint *from = &record->endpoints[i];

		if (!copy_text(listeners[i], sizeof(listeners[i]), from->listener) ||
		    !copy_text(hosts[i], sizeof(hosts[i]), from->host) ||
		    from->protocol < SECURITY_PLAINTEXT || from->protocol > SECURITY_SASL_SSL)
			return "an endpoint is not valid";
		endpoints[i] = (struct broker_endpoint){listeners[i], hosts[i], from->port,
							from->protocol};
	}

	struct broker_image broker = {
		.id = record->broker_id,
		.epoch = record->epoch,
		.incarnation = record->incarnation,
		.folder_id = record->folder_id,
		.fenced = record->fenced,
		.cordoned = broker_is_cordoned(draft->image, record->broker_id),
		.rack = record->rack.data ? rack : NULL,
		.endpoints = endpoints,
		.endpoint_count = (size_t)record->endpoint_count,
	};

	draft_put_broker(draft, &broker);
	return NULL;
}

static const char *apply_fence(struct draft *draft, const struct fence_record *record)
{
	const struct broker_image *broker = image_broker(draft->image, record->broker_id);

	if (!broker || broker->epoch != record->epoch)
		return "its broker is not registered with that epoch";

	struct broker_image changed = *broker;

	changed.fenced = record->fenced;
	draft_put_broker(draft, &changed);
	return NULL;
}

static const char *apply_cordon(struct draft *draft, const struct cordon_record *record)
{
	const struct broker_image *broker = image_broker(draft->image, record->broker_id);

	if (!broker)
		return "its broker is not registered";

	struct broker_image changed = *broker;

	changed.cordoned = record->cordoned;
	draft_put_broker(draft, &changed);
	return NULL;
}

static const char *apply_broker_config(struct draft *draft,
				       const struct broker_config_record *record)
{
	draft_set_broker_config(draft, record->broker_id, record->name, record->value);
	return NULL;
}

static const char *apply_topic(struct draft *draft, const struct topic_record *record)
{
	const struct image *image = draft->image;

	if (!topic_name_is_legal(record->name) || uuid_is_zero(record->topic_id))
		return "its name or id is not legal";
	if (image_topic_by_similar_name(image, record->name) ||
	    image_topic_by_id(image, record->topic_id) ||
	    image_topic_was_deleted(image, record->topic_id))
		return "its name or id is taken";
	draft_add_topic(draft, record->topic_id, record->name);
	return NULL;
}

static const char *apply_topic_config(struct draft *draft, const struct topic_config_record *record)
{
	const struct topic_image *topic = image_topic_by_id(draft->image, record->topic_id);

	if (!topic)
		return no_topic;
	draft_set_topic_config(draft, topic, record->name, record->value);
	return NULL;
}

static bool are_replicas(const struct partition_image *partition, struct broker_ids ids)
{
	for (size_t i = 0; i < ids.count; i++)
		if (!broker_ids_contain(partition->replicas, ids.items[i]) ||
		    broker_ids_contain((struct broker_ids){ids.items, i}, ids.items[i]))
			return false;
	return true;
}

static bool is_valid_move(const struct partition_image *partition)
{
	struct broker_ids target = partition_target(partition);

	for (size_t i = 0; i < partition->removing.count; i++)
		if (broker_ids_contain(target, partition->removing.items[i]))
			return false;
	return target.count && partition->adding.count < partition->replicas.count &&
	       partition->move_rate >= 0;
}

static const char *apply_partition(struct draft *draft, const struct partition_record *record)
{
	const struct topic_image *topic = image_topic_by_id(draft->image, record->topic_id);
	struct partition_image partition = {
		.index = record->index,
		.leader = record->leader,
		.leader_epoch = record->leader_epoch,
		.partition_epoch = record->partition_epoch,
		.replicas = {record->replicas, (size_t)record->replica_count},
		.isr = {record->isr, (size_t)record->isr_count},
		.eligible = {record->eligible, (size_t)record->eligible_count},
		.former = {record->former, (size_t)record->former_count},
		.offline = {record->offline, (size_t)record->offline_count},
		.adding = {record->adding, (size_t)record->adding_count},
		.removing = {record->removing, (size_t)record->removing_count},
		.move_rate = record->move_rate,
	};
	const struct broker_ids *lists[] = PARTITION_LISTS(&partition);

	if (!topic)
		return no_topic;
	if (partition.index < 0 || partition.index > topic->partition_count)
		return "its index would leave a gap";
	if (!partition.replicas.count ||
	    (partition.leader != NO_BROKER && !broker_ids_contain(partition.isr, partition.leader)))
		return "it has no replica, or its leader is not in sync";
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (!are_replicas(&partition, *lists[i]))
			return "one of its lists is not a set of its replicas";
	if (!is_valid_move(&partition))
		return "its move is not valid";
	draft_put_partition(draft, topic, &partition);
	return NULL;
}

static const char *apply_deletion(struct draft *draft, const struct deletion_record *record)
{
	draft_delete_topic(draft, record->topic_id, record->offset);
	return NULL;
}

static const char *apply_purge(struct draft *draft, const struct purge_record *record)
{
	draft_forget_deletions(draft, record->through_offset);
	return NULL;
}

static const char *apply_producer_ids(struct draft *draft, const struct producer_ids_record *record)
{
	if (record->next_id < draft->image->next_producer_id)
		return "it would hand out producer ids again";
	draft->image->next_producer_id = record->next_id;
	return NULL;
}

const struct message_type *record_type(uint32_t kind)
{
	switch (kind) {
#define X(NAME, name, number, level) \
	case RECORD_##NAME:          \
		return &name##_record_type;
		RECORD_KINDS(X)
#undef X
	default:
		return NULL;
	}
}

bool record_is_allowed(const struct image *image, enum record_kind kind)
{
	static const int16_t levels[] = {
#define X(NAME, name, number, level) [RECORD_##NAME] = (level),
		RECORD_KINDS(X)
#undef X
	};

	/* The first records come before the one that sets the level. */
	return levels[kind] == 1 || levels[kind] <= image_feature_level(image, METADATA_FEATURE);
}

const char *record_apply(struct draft *draft, enum record_kind kind, const void *record)
{
	if (!record_is_allowed(draft->image, kind))
		return "its kind is above the cluster's metadata level";
	switch (kind) {
#define X(NAME, name, number, level) \
	case RECORD_##NAME:          \
		return apply_##name(draft, record);
		RECORD_KINDS(X)
#undef X
	}
	return "its kind is not known";
}

struct partition_record partition_record_of(struct uuid topic_id,
					    const struct partition_image *partition)
{
	return (struct partition_record){
		.topic_id = topic_id,
		.index = partition->index,
		.leader = partition->leader,
		.leader_epoch = partition->leader_epoch,
		.partition_epoch = partition->partition_epoch,
		.replicas = (int32_t *)partition->replicas.items,
		.replica_count = (int32_t)partition->replicas.count,
		.isr = (int32_t *)partition->isr.items,
		.isr_count = (int32_t)partition->isr.count,
		.eligible = (int32_t *)partition->eligible.items,
		.eligible_count = (int32_t)partition->eligible.count,
		.former = (int32_t *)partition->former.items,
		.former_count = (int32_t)partition->former.count,
		.offline = (int32_t *)partition->offline.items,
		.offline_count = (int32_t)partition->offline.count,
		.adding = (int32_t *)partition->adding.items,
		.adding_count = (int32_t)partition->adding.count,
		.removing = (int32_t *)partition->removing.items,
		.removing_count = (int32_t)partition->removing.count,
		.move_rate = partition->move_rate,
	};
}

struct broker_record_endpoint endpoint_record_of(const struct broker_endpoint *endpoint)
{
	return (struct broker_record_endpoint){slice_of(endpoint->listener),
					       slice_of(endpoint->host), endpoint->port,
					       (int8_t)endpoint->protocol};
}
