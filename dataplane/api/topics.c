#include "dataplane/api/topics.h"

bool broker_address_of(const struct request *request, const struct broker_image *broker,
		       struct broker_address *address)
{
	if (!broker || broker->fenced)
		return false;

	const struct broker_endpoint *endpoint =
		broker_endpoint(broker, request->connection->listener->name);
	if (!endpoint)
		return false;
	*address = (struct broker_address){broker->id, slice_of(endpoint->host), endpoint->port,
					   slice_of(broker->rack)};
	return true;
}

static void name_broker(struct leader_hints *hints, struct request *request, int32_t id)
{
	const struct image *image = request_image(request);

	for (int32_t i = 0; i < hints->count; i++)
		if (hints->brokers[i].id == id)
			return;
	if (!hints->brokers)
		hints->brokers =
			request_allocate(request, struct broker_address, image->brokers.count);
	if (hints->brokers &&
	    broker_address_of(request, image_broker(image, id), &hints->brokers[hints->count]))
		hints->count++;
}

const struct partition_image *leader_hint(struct leader_hints *hints, struct request *request,
					  const struct partition_key *key, int16_t error)
{
	if (error != KAFKA_NOT_LEADER_OR_FOLLOWER && error != KAFKA_FENCED_LEADER_EPOCH)
		return NULL;

	const struct topic_image *topic = image_topic_by_id(request_image(request), key->topic_id);
	const struct partition_image *partition = topic ? topic_partition(topic, key->index) : NULL;

	if (partition)
		name_broker(hints, request, partition->leader);
	return partition;
}
