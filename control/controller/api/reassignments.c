/* AlterPartitionReassignments and ListPartitionReassignments. */
#include "control/controller/api/topic_rules.h"
#include "control/controller/reassignment.h"
#include "protocol/messages/alter_partition_reassignments.h"
#include "protocol/messages/list_partition_reassignments.h"

static size_t outline_alter(struct exchange *exchange, struct verdict verdict)
{
	const struct alter_partition_reassignments_request *request = exchange->request;
	struct alter_partition_reassignments_response *response = exchange->response;
	size_t items = 0;

	SET_VERDICT(response, verdict);
	response->allow_replication_factor_change = request->allow_replication_factor_change;
	EXCHANGE_ARRAY(exchange, response, topic, request->topic_count);
	for (int32_t i = 0; i < request->topic_count; i++) {
		const struct alter_partition_reassignments_request_topic *asked =
			&request->topics[i];
		struct alter_partition_reassignments_response_topic *topic = &response->topics[i];

		topic->name = asked->name;
		EXCHANGE_ARRAY(exchange, topic, partition, asked->partition_count);
		for (int32_t at = 0; at < asked->partition_count; at++)
			topic->partitions[at] =
				(struct alter_partition_reassignments_response_partition){
					asked->partitions[at].index, verdict.code, verdict.message};
		items += (size_t)MAX(asked->partition_count, 1);
	}
	return items;
}

static struct verdict cancel(struct exchange *exchange, const struct topic_image *topic,
			     const struct partition_image *partition)
{
	if (!partition_is_moving(partition))
		return VERDICT(KAFKA_NO_REASSIGNMENT_IN_PROGRESS,
			       "No partition reassignment is in progress.");
	if (!reassignment_can_cancel(partition) && !topic->config.unclean_leader_election)
		return exchange_verdict(exchange, KAFKA_INVALID_REPLICA_ASSIGNMENT,
					"Cancelling the reassignment of %.*s-%d would need an "
					"unclean leader election.",
					QUOTED(topic->name), partition->index);

	struct partition_edit edit = partition_edit_begin(exchange->proposal, topic, partition);

	reassignment_cancel(&edit);
	partition_edit_commit(&edit);
	return SUCCESS;
}

static struct verdict reassign(struct exchange *exchange, const struct topic_image *topic,
			       const struct partition_image *partition, struct broker_ids target)
{
	const struct alter_partition_reassignments_request *request = exchange->request;
	size_t factor = partition_target(partition).count;
	struct verdict verdict = check_replicas(exchange, target, partition->replicas);

	if (verdict.code)
		return verdict;
	if (target.count != factor && !request->allow_replication_factor_change)
		return exchange_verdict(exchange, KAFKA_INVALID_REPLICATION_FACTOR,
					"The replication factor is changed from %zu to %zu", factor,
					target.count);

	struct partition_edit edit = partition_edit_begin(exchange->proposal, topic, partition);

	reassignment_begin(&edit, target, 0);
	partition_edit_commit(&edit);
	return SUCCESS;
}

static struct verdict alter(struct exchange *exchange, struct slice name,
			    const struct alter_partition_reassignments_request_partition *asked)
{
	const struct topic_image *topic = image_topic_by_name(exchange->image, name);
	const struct partition_image *partition =
		topic ? topic_partition(topic, asked->index) : NULL;

	if (!partition)
		return NO_SUCH_PARTITION;
	if (asked->replica_count < 0)
		return cancel(exchange, topic, partition);
	return reassign(exchange, topic, partition,
			(struct broker_ids){asked->replicas, (size_t)asked->replica_count});
}

static void serve_alter(struct exchange *exchange)
{
	const struct alter_partition_reassignments_request *request = exchange->request;
	struct alter_partition_reassignments_response *response = exchange->response;

	for (int32_t i = 0; i < request->topic_count; i++)
		for (int32_t at = 0; at < request->topics[i].partition_count; at++)
			SET_VERDICT(&response->topics[i].partitions[at],
				    alter(exchange, request->topics[i].name,
					  &request->topics[i].partitions[at]));
}

static size_t outline_list(struct exchange *exchange, struct verdict verdict)
{
	const struct list_partition_reassignments_request *request = exchange->request;

	SET_VERDICT((struct list_partition_reassignments_response *)exchange->response, verdict);
	return (size_t)MAX(request->topic_count, 0);
}

/* With no `asked`, every partition. */
static void list_topic(struct exchange *exchange, const struct topic_image *topic,
		       const struct list_partition_reassignments_request_topic *asked)
{
	struct list_partition_reassignments_response *response = exchange->response;

	if (!topic || !topic->moving_count)
		return;

	int32_t count = asked ? asked->partition_count : topic->partition_count;
	struct list_partition_reassignments_response_topic listed = {
		topic->name,
		exchange_allocate(exchange, (size_t)(asked ? count : topic->moving_count),
				  sizeof(*listed.partitions)),
		0};

	for (int32_t i = 0; i < count; i++) {
		const struct partition_image *partition =
			topic_partition(topic, asked ? asked->partitions[i] : i);

		if (partition && partition_is_moving(partition))
			listed.partitions[listed.partition_count++] =
				(struct list_partition_reassignments_response_partition){
					partition->index, IDS_ARRAY(partition->replicas),
					IDS_ARRAY(partition->adding),
					IDS_ARRAY(partition->removing)};
	}
	if (listed.partition_count)
		response->topics[response->topic_count++] = listed;
}

static void serve_list(struct exchange *exchange)
{
	const struct list_partition_reassignments_request *request = exchange->request;
	struct list_partition_reassignments_response *response = exchange->response;
	const struct image *image = exchange->image;
	bool all = request->topic_count < 0;

	response->topics = exchange_allocate(
		exchange, all ? image->topics.count : (size_t)request->topic_count,
		sizeof(*response->topics));
	if (all)
		image_for_each_topic(topic, image)
			list_topic(exchange, topic, NULL);
	for (int32_t i = 0; i < request->topic_count; i++)
		list_topic(exchange, image_topic_by_name(image, request->topics[i].name),
			   &request->topics[i]);
}

const struct control_api alter_partition_reassignments_api = {
	.key = ALTER_PARTITION_REASSIGNMENTS_API_KEY,
	.request = &alter_partition_reassignments_request_type,
	.response = &alter_partition_reassignments_response_type,
	.on_cluster = ACL_ALTER,
	.outline = outline_alter,
	.serve = serve_alter,
};

const struct control_api list_partition_reassignments_api = {
	.key = LIST_PARTITION_REASSIGNMENTS_API_KEY,
	.request = &list_partition_reassignments_request_type,
	.response = &list_partition_reassignments_response_type,
	.on_cluster = ACL_DESCRIBE,
	.outline = outline_list,
	.serve = serve_list,
};
