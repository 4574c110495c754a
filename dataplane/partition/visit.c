#include "dataplane/partition/visit.h"

#include <errno.h>

#include "dataplane/partition/partition.h"

static int16_t refusal(const struct visit *visit, const struct partition *partition)
{
	if (!partition) {
		const struct topic_image *topic =
			image_topic_by_id(visit->owner->image, visit->key.topic_id);

		return topic && topic_partition(topic, visit->key.index)
			       ? KAFKA_NOT_LEADER_OR_FOLLOWER
			       : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
	}
	if (partition->state == PARTITION_FAILED)
		return KAFKA_KAFKA_STORAGE_ERROR;
	if (visit->leader_epoch != NO_LEADER_EPOCH &&
	    visit->leader_epoch != partition->leader_epoch)
		return visit->leader_epoch < partition->leader_epoch ? KAFKA_FENCED_LEADER_EPOCH
								     : KAFKA_UNKNOWN_LEADER_EPOCH;
	/* One that is out of sync may never have more, so its readers go back to the leader. */
	if (visit->to_any_replica)
		return partition->in_sync ? KAFKA_NONE : KAFKA_NOT_LEADER_OR_FOLLOWER;
	return partition->leading != visit->to_follower ? KAFKA_NONE : KAFKA_NOT_LEADER_OR_FOLLOWER;
}

static void arrive(struct visit *visit)
{
	struct partition_table *owner = visit->owner;

	/* Shards get each image at slightly different times, and a client must never notice. */
	if (unlikely(!owner->image || owner->image->offset < visit->image_offset)) {
		list_append(&owner->early, &visit->link);
		return;
	}
	struct partition *partition = partition_table_find(owner, &visit->key);
	int16_t error = refusal(visit, partition);

	if (unlikely(error))
		visit_finish(visit, error);
	else if (unlikely(partition->state != PARTITION_OPEN))
		list_append(&partition->blocked, &visit->link);
	else
		visit->run(visit, partition);
}

static void arrive_by_mail(struct message *message)
{
	struct visit *visit = CONTAINER_OF(message, struct visit, message);

	visit->owner->counters.remote_visits++;
	arrive(visit);
}

static void set_out(struct visit *visit, struct partition_table *home, const void *payload)
{
	unsigned to = partition_shard(home, &visit->key);

	visit->home = home;
	visit->home_shard = home->shard->index;
	visit->owner = home->all[to];
	visit->image_offset = home->image->offset;
	visit->link = (struct link){0};
	if (visit->owner == home) {
		arrive(visit);
		return;
	}
	shard_send(home->shard, to, &visit->message, arrive_by_mail);
	visit->message.payload = payload;
}

void visit_start_reading(struct visit *visit, struct partition_table *home, bool from_any_replica,
			 void (*run)(struct visit *visit, struct partition *partition))
{
	visit->run = run;
	visit->to_any_replica = from_any_replica;
	set_out(visit, home, NULL);
}

void visit_start_with(struct visit *visit, struct partition_table *home, const void *payload,
		      void (*run)(struct visit *visit, struct partition *partition))
{
	visit->run = run;
	visit->to_any_replica = false;
	set_out(visit, home, payload);
}

void visit_start(struct visit *visit, struct partition_table *home,
		 void (*run)(struct visit *visit, struct partition *partition))
{
	visit_start_with(visit, home, NULL, run);
}

static void return_by_mail(struct message *message)
{
	struct visit *visit = CONTAINER_OF(message, struct visit, message);

	visit->finished(visit);
}

void visit_finish(struct visit *visit, int16_t error)
{
	visit->error = error;
	if (visit->owner == visit->home)
		visit->finished(visit);
	else
		shard_send(visit->owner->shard, visit->home_shard, &visit->message, return_by_mail);
}

void visits_retry(struct list *visits)
{
	struct list taken;

	list_init(&taken);
	list_move_all(&taken, visits);
	for (struct link *link; (link = list_pop(&taken));)
		arrive(CONTAINER_OF(link, struct visit, link));
}

uint64_t visits_expire(struct list *visits, uint64_t now_ns)
{
	uint64_t next_ns = TIMER_NEVER;
	struct list late;

	list_init(&late);
	list_for_each(link, visits) {
		uint64_t deadline_ns = CONTAINER_OF(link, struct visit, link)->deadline_ns;

		if (deadline_ns > now_ns) {
			next_ns = MIN(next_ns, deadline_ns);
			continue;
		}
		link_remove(link);
		list_append(&late, link);
	}
	visits_fail(&late, KAFKA_REQUEST_TIMED_OUT);
	return next_ns;
}

void visits_fail(struct list *visits, int16_t error)
{
	struct list taken;

	list_init(&taken);
	list_move_all(&taken, visits);
	for (struct link *link; (link = list_pop(&taken));)
		visit_finish(CONTAINER_OF(link, struct visit, link), error);
}

int16_t visit_error_of(int result)
{
	switch (result) {
	case 0:
		return KAFKA_NONE;
	case -ERANGE:
		return KAFKA_OFFSET_OUT_OF_RANGE;
	case -EBADMSG:
		return KAFKA_CORRUPT_MESSAGE;
	case -ECANCELED:
		return KAFKA_NOT_LEADER_OR_FOLLOWER;
	default:
		/* Clients retry this one, which suits a disk that is full as well as one that
		 * failed. */
		return result > 0 ? (int16_t)result : KAFKA_KAFKA_STORAGE_ERROR;
	}
}
