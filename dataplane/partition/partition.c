#include "dataplane/partition/partition.h"

#include <stdlib.h>

#include "base/check.h"
#include "dataplane/partition/append.h"

static void fail_visits(struct partition *partition, int16_t error)
{
	visits_fail(&partition->unacknowledged, error);
	visits_fail(&partition->blocked, error);
	visits_fail(&partition->watches, error);
}

static void set_state(struct partition *partition, enum partition_state state)
{
	if (partition->state == PARTITION_OPENING)
		partition->table->opening--;
	partition->state = state;
}

void partition_advance(struct partition *partition)
{
	if (!partition->leading)
		return;
	if (partition->offsets->safe > partition->offsets->committed)
		log_set_committed(partition->log, partition->offsets->safe);

	/* Readers first, so that whoever hears an acknowledgement finds them already told. */
	visits_retry(&partition->watches);
	appends_acknowledge(partition);
}

static void begin_leading(struct partition *partition)
{
	log_begin_epoch(partition->log, partition->leader_epoch);
	partition_advance(partition);
}

static void log_opened(void *owner)
{
	struct partition *partition = owner;

	set_state(partition, PARTITION_OPEN);
	partition->offsets = log_offsets(partition->log);
	if (partition->leading)
		begin_leading(partition);
	visits_retry(&partition->blocked);
}

static void log_advanced(void *partition)
{
	partition_advance(partition);
}

static void log_writable(void *owner)
{
	struct partition *partition = owner;

	visits_retry(&partition->blocked);
}

static void log_failed(void *partition, int error UNUSED)
{
	set_state(partition, PARTITION_FAILED);
	fail_visits(partition, KAFKA_KAFKA_STORAGE_ERROR);
}

static const struct log_handler log_handler = {
	.opened = log_opened,
	.advanced = log_advanced,
	.writable = log_writable,
	.failed = log_failed,
};

struct partition *partition_open(struct partition_table *table, const struct topic_image *topic,
				 int32_t index)
{
	const struct log_name name = {(const char *)topic->name.data, topic->id, index, table->caught_up};
	struct partition *partition = must_allocate(1, sizeof(*partition));

	partition->key = (struct partition_key){topic->id, index};
	partition->table = table;
	partition->leader_epoch = NO_LEADER_EPOCH;
	list_init(&partition->blocked);
	list_init(&partition->unacknowledged);
	list_init(&partition->watches);
	table->opening++;
	partition->log =
		log_open(table->shard->store, &name, &topic->config.log, &log_handler, partition);
	return partition;
}

void partition_update(struct partition *partition, const struct partition_image *state)
{
	bool leading = state->leader == partition->table->node_id;

	if (leading == partition->leading && state->leader_epoch == partition->leader_epoch)
		return;
	partition->leading = leading;
	partition->leader_epoch = state->leader_epoch;
	if (!leading)
		fail_visits(partition, KAFKA_NOT_LEADER_OR_FOLLOWER);
	else if (partition->state == PARTITION_OPEN)
		begin_leading(partition);
}

void partition_configure(struct partition *partition, const struct topic_config *config)
{
	if (partition->state != PARTITION_FAILED)
		log_configure(partition->log, &config->log);
}

void partition_end(struct partition *partition, enum partition_ending ending)
{
	set_state(partition, PARTITION_FAILED);
	fail_visits(partition, ending == PARTITION_DELETED ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
							   : KAFKA_NOT_LEADER_OR_FOLLOWER);
	if (ending == PARTITION_CLOSED)
		log_close(partition->log);
	else
		log_delete(partition->log);
	free(partition);
}
