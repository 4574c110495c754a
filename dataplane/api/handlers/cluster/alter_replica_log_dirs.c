/* AlterReplicaLogDirs. It answers once the moves have begun. */
#include "protocol/messages/alter_replica_log_dirs.h"

#include <errno.h>

#include "base/text.h"
#include "dataplane/api/access/access.h"
#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/topics.h"
#include "dataplane/partition/tour.h"

struct order {
	struct partition_key key;
	unsigned folder;
	int16_t *error_code; /* in the response */
};

struct moving {
	struct tour tour;
	struct request *request;
	int16_t denial;
	struct alter_replica_log_dirs_response response;
};

/* Kafka's tools ask again for as long as a replica is "not available". */
static void begin_move(void *stop, struct partition *partition)
{
	const struct order *order = stop;

	if (partition->state == PARTITION_OPENING)
		return;

	int result = partition->state == PARTITION_FAILED ? -EIO
							  : log_move(partition->log, order->folder);

	if (result == -ENAMETOOLONG)
		*order->error_code = KAFKA_INVALID_TOPIC_EXCEPTION;
	else if (result != -EAGAIN)
		*order->error_code = result ? KAFKA_KAFKA_STORAGE_ERROR : KAFKA_NONE;
}

static void reply(struct tour *tour)
{
	struct moving *moving = CONTAINER_OF(tour, struct moving, tour);

	request_reply(moving->request, &moving->response);
}

/* Its index, or -1. */
static int find_folder(const struct request *request, struct slice path)
{
	const struct folders *folders = store_folders(request->service->shard->store);

	path = text_trim_slashes(path);
	for (size_t i = 0; i < folders_count(folders); i++)
		if (slice_equal(path, slice_of(folders_info(folders, i).absolute_path)))
			return (int)i;
	return -1;
}

static bool add_topic(struct moving *moving, int folder,
		      const struct alter_replica_log_dirs_request_topic *asked)
{
	const struct topic_image *topic =
		image_topic_by_name(request_image(moving->request), asked->name);
	struct alter_replica_log_dirs_response_partition *results =
		request_allocate(moving->request, struct alter_replica_log_dirs_response_partition,
				 asked->partition_count);
	struct order *orders = moving->tour.stops;

	if (!results)
		return false;
	moving->response.topics[moving->response.topic_count++] =
		(struct alter_replica_log_dirs_response_topic){asked->name, results,
							       asked->partition_count};
	for (int32_t i = 0; i < asked->partition_count; i++) {
		int32_t index = asked->partitions[i];
		int16_t refusal = folder < 0 ? KAFKA_LOG_DIR_NOT_FOUND
					     : partition_absence(topic, false, index);

		if (moving->denial)
			refusal = moving->denial;
		results[i] = (struct alter_replica_log_dirs_response_partition){
			index, refusal ? refusal : KAFKA_REPLICA_NOT_AVAILABLE};
		if (!refusal)
			orders[moving->tour.count++] = (struct order){
				{topic->id, index}, (unsigned)folder, &results[i].error_code};
	}
	return true;
}

static bool plan(struct moving *moving, const struct alter_replica_log_dirs_request *asked)
{
	size_t topics = 0, partitions = 0;

	for (int32_t i = 0; i < asked->folder_count; i++)
		for (int32_t at = 0; at < asked->folders[i].topic_count; at++, topics++)
			partitions += (size_t)asked->folders[i].topics[at].partition_count;
	moving->response.topics = request_allocate(
		moving->request, struct alter_replica_log_dirs_response_topic, topics);
	moving->tour.stops = request_allocate(moving->request, struct order, partitions);

	bool fits = moving->response.topics && moving->tour.stops;

	for (int32_t i = 0; i < asked->folder_count; i++) {
		int folder = find_folder(moving->request, asked->folders[i].path);

		for (int32_t at = 0; fits && at < asked->folders[i].topic_count; at++)
			fits = add_topic(moving, folder, &asked->folders[i].topics[at]);
	}
	return fits;
}

void handle_alter_replica_log_dirs(struct request *request, const void *body)
{
	struct moving *moving = request_allocate(request, struct moving, 1);

	if (moving)
		*moving = (struct moving){.tour = {.stop_size = sizeof(struct order),
						   .visit = begin_move,
						   .finished = reply},
					  .request = request,
					  .denial = guard_denial(request, SLICE(ACL_CLUSTER_NAME))};
	if (moving && plan(moving, body))
		tour_start(&moving->tour, request->service->partitions);
	else
		request_out_of_memory(request);
}
