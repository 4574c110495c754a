#include "dataplane/partition/append.h"

#include <errno.h>

#include "dataplane/partition/partition.h"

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

/* False, with nothing done, while the log has no room or earlier appends wait for some. */
static bool write_batch(struct append *append, struct partition *partition)
{
	if (unlikely(!list_empty(&partition->blocked)))
		return false;

	int result = log_append(partition->log, append->batch, partition->leader_epoch,
				&append->appended);
	if (unlikely(result == -EAGAIN))
		return false;
	if (unlikely(result != 0)) {
		finish(append, partition, visit_error_of(result));
		return true;
	}
	count(&partition->table->counters, append);
	if (append->acknowledged && append->appended.end_offset > partition->offsets->committed)
		list_append(&partition->unacknowledged, &append->visit.link);
	else
		finish(append, partition, KAFKA_NONE);
	return true;
}

static void run(struct visit *visit, struct partition *partition)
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
	visit_start(&append->visit, home, run);
}

void appends_acknowledge(struct partition *partition)
{
	for (struct link *link; (link = list_first(&partition->unacknowledged));) {
		struct append *append = CONTAINER_OF(link, struct append, visit.link);

		if (append->appended.end_offset > partition->offsets->committed)
			break;
		list_pop(&partition->unacknowledged);
		finish(append, partition, KAFKA_NONE);
	}
}
