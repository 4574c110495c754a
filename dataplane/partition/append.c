#include "dataplane/partition/append.h"

#include <errno.h>

#include "base/stages.h"
#include "dataplane/partition/replication/leader.h"

static void finish(struct append *append, const struct partition *partition, int16_t error)
{
	append->log_start = partition->offsets->start;
	visit_finish(&append->visit, error);
}

static void count(struct partition_counters *counters, const struct append *append)
{
	if (append->appended.duplicate) {
		counters->duplicate_batches++;
		return;
	}
	counters->appended_batches++;
	counters->appended_bytes += append->batch.size;
}

/*
 * A leader that may have been replaced can still ask all replicas, since its successor is one that
 * it must ask, and would refuse it. That does not hold after an unclean election.
 */
static int refusal(const struct append *append, const struct partition *partition)
{
	const struct leadership *leadership = partition->leadership;

	if (!leadership)
		return KAFKA_NONE;
	if (append->acks == ACKS_ALL && leadership_is_short(leadership))
		return KAFKA_NOT_ENOUGH_REPLICAS;
	if (append->acks == ACKS_ALL && !leadership->allows_unclean)
		return KAFKA_NONE;
	return partition_may_be_lost(partition) ? KAFKA_NOT_LEADER_OR_FOLLOWER : KAFKA_NONE;
}

static void await_acknowledgement(struct append *append, struct partition *partition)
{
	int64_t end_offset = append->appended.end_offset;

	if (append->acks == ACKS_ALL && end_offset > partition->offsets->committed)
		partition_await_replicas(partition, &partition->uncommitted, &append->visit);
	else if (append->acks == ACKS_LEADER && end_offset > partition->offsets->safe)
		list_append(&partition->unsafe, &append->visit.link);
	else
		finish(append, partition, KAFKA_NONE);
}

/* False, with nothing done, while the log has no room or earlier appends wait for some. */
static bool write_batch(struct append *append, struct partition *partition)
{
	IN_STAGE(STAGE_APPEND);
	if (unlikely(!list_empty(&partition->blocked)))
		return false;

	int result = refusal(append, partition);
	if (likely(result == 0))
		result = log_append(partition->log, append->batch, partition->leader_epoch,
				    &append->appended);
	if (unlikely(result == -EAGAIN))
		return false;
	if (unlikely(result != 0)) {
		finish(append, partition, visit_error_of(result));
		return true;
	}
	count(&partition->table->counters, append);
	if (partition->leadership)
		leadership_log_grew(partition->leadership);
	await_acknowledgement(append, partition);
	return true;
}

void append_run(struct visit *visit, struct partition *partition)
{
	if (write_batch(CONTAINER_OF(visit, struct append, visit), partition))
		return;
	partition->table->counters.append_waits++;
	list_append(&partition->blocked, &visit->link);
}

bool append_try(struct append *append, struct partition_table *home)
{
	struct partition *partition = partition_table_find(home, &append->visit.key);

	if (!partition || partition->state != PARTITION_OPEN || !partition->leading)
		return false;
	append->visit.home = append->visit.owner = home;
	return write_batch(append, partition);
}

void append_start(struct append *append, struct partition_table *home)
{
	append->visit.leader_epoch = NO_LEADER_EPOCH;
	append->visit.to_follower = false;
	visit_start_with(&append->visit, home, append->batch.data, append_run);
}

static void acknowledge_up_to(struct partition *partition, struct list *appends, int64_t offset)
{
	for (struct link *link; (link = list_first(appends));) {
		struct append *append = CONTAINER_OF(link, struct append, visit.link);

		if (append->appended.end_offset > offset)
			break;
		list_pop(appends);
		finish(append, partition, KAFKA_NONE);
	}
}

void appends_acknowledge(struct partition *partition)
{
	acknowledge_up_to(partition, &partition->unsafe, partition->offsets->safe);
	acknowledge_up_to(partition, &partition->uncommitted, partition->offsets->committed);
}
