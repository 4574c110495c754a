/*
 * Gathers a machine's records into batches, and appends them with acks=all.
 *
 * Batches gather while the last ones are out. One goes to the log only once the one before is
 * there, so the log always holds a prefix of what the machine wrote, whichever append fails.
 */
#include <stdlib.h>

#include "dataplane/coordinator/coordinator.h"
#include "dataplane/partition/append.h"
#include "protocol/batch_builder.h"

/* A batch is closed between operations at the first size, and within one at the second. */
#define USUAL_BATCH_BYTES (128 * KIB)
#define LARGEST_BATCH_BYTES (768 * KIB)
#define POOLED_BYTES (4 * MIB)

/* It outlives its coordinator if the partition has its append. */
struct write {
	struct link link;
	struct coordinator *coordinator; /* or NULL */
	int64_t producer_id;		 /* NO_PRODUCER_ID outside a transaction */
	int16_t producer_epoch;
	struct batch_builder builder;
	bool closed;
	size_t size; /* as it counts among the queued bytes */

	/* For a marker, in the builder's place. */
	struct visit *marker_visit;
	uint8_t marker[MARKER_BATCH_SIZE];
	int32_t marker_epoch; /* its coordinator's */

	uint64_t through; /* the coordinator's count of records, as of its last */
	struct append append;
};

static void free_write(struct write *write)
{
	if (write->append.batch.data != write->marker)
		batch_builder_close(&write->builder);
	free(write);
}

static struct write *last_write(const struct coordinator *coordinator)
{
	struct link *link = list_last(&coordinator->queued);

	return link ? CONTAINER_OF(link, struct write, link) : NULL;
}

static struct write *add_write(struct coordinator *coordinator, int64_t producer_id,
			       int16_t producer_epoch)
{
	struct write *write = must_allocate(1, sizeof(*write));

	write->coordinator = coordinator;
	write->producer_id = producer_id;
	write->producer_epoch = producer_epoch;
	list_append(&coordinator->queued, &write->link);
	return write;
}

static struct write *write_with_room(struct coordinator *coordinator, size_t size,
				     int64_t producer_id, int16_t producer_epoch)
{
	struct batch_options options = batch_options_default();
	struct write *write = last_write(coordinator);

	if (write && !write->closed && write->size + size <= LARGEST_BATCH_BYTES &&
	    write->producer_id == producer_id && write->producer_epoch == producer_epoch)
		return write;
	options.attributes = producer_id == NO_PRODUCER_ID ? 0 : BATCH_TRANSACTIONAL;
	options.producer_id = producer_id;
	options.producer_epoch = producer_epoch;
	write = add_write(coordinator, producer_id, producer_epoch);
	batch_builder_open(&write->builder, &coordinator->coordinators->codecs, &options, NULL, 0);
	return write;
}

static void count_record(struct coordinator *coordinator, struct write *write, size_t new_size)
{
	write->through = ++coordinator->host.written;
	coordinator->queued_bytes += new_size - write->size;
	write->size = new_size;
	coordinator->coordinators->counters.written_records++;
	shard_defer(coordinator->coordinators->table->shard, &coordinator->flush);
}

static void write_pending(struct machine_host *host, struct slice key, struct slice value,
			  int64_t producer_id, int16_t producer_epoch)
{
	struct coordinator *coordinator = CONTAINER_OF(host, struct coordinator, host);
	struct write *write =
		write_with_room(coordinator, key.size + value.size, producer_id, producer_epoch);
	const struct record record = {
		.offset = batch_builder_next_offset(&write->builder),
		.timestamp = host->clock->wall_ms,
		.key = key,
		.value = value,
	};
	int result = batch_builder_add(&write->builder, &record);

	ASSERT(result == 0);
	count_record(coordinator, write, write->builder.records_size);
}

static void write_record(struct machine_host *host, struct slice key, struct slice value)
{
	write_pending(host, key, value, NO_PRODUCER_ID, NO_PRODUCER_EPOCH);
}

void coordinator_append_marker(struct partition *partition, struct visit *visit, struct slice batch)
{
	struct coordinator *coordinator = partition->resident;
	struct marker marker;
	bool sound = batch.size == MARKER_BATCH_SIZE && batch_read_marker(batch, &marker);

	ASSERT(sound);
	if (coordinator_lacks_replicas(coordinator)) {
		visit_finish(visit, KAFKA_COORDINATOR_NOT_AVAILABLE);
		return;
	}
	if (!coordinator->started) {
		visit_finish(visit, KAFKA_COORDINATOR_LOAD_IN_PROGRESS);
		return;
	}
	struct write *write = add_write(coordinator, batch_producer_id(batch.data),
					batch_producer_epoch(batch.data));

	write->closed = true;
	write->marker_visit = visit;
	write->marker_epoch = marker.coordinator_epoch;
	write->append.batch =
		(struct slice){memcpy(write->marker, batch.data, batch.size), batch.size};
	count_record(coordinator, write, batch.size);
	if (coordinator->type->replay_marker)
		coordinator->type->replay_marker(coordinator->machine, write->producer_id,
						 marker.type == MARKER_COMMIT);
}

static void foresee(const struct list *writes, int64_t end_offset, struct log_producer *producer)
{
	list_for_each(link, writes) {
		const struct write *write = CONTAINER_OF(link, struct write, link);

		if (write->producer_id != producer->id)
			continue;
		producer->epoch = write->producer_epoch;
		producer->transaction_offset = write->marker_visit ? -1 : end_offset;
		if (write->marker_visit)
			producer->coordinator_epoch = write->marker_epoch;
	}
}

void coordinator_foresee_producer(const struct partition *partition, struct log_producer *producer)
{
	const struct coordinator *coordinator = partition->resident;

	foresee(&coordinator->in_flight, partition->offsets->end, producer);
	foresee(&coordinator->queued, partition->offsets->end, producer);
}

void coordinator_writes_mark_boundary(struct coordinator *coordinator)
{
	struct write *write = last_write(coordinator);

	if (write && write->size >= USUAL_BATCH_BYTES)
		write->closed = true;
}

/* As in Kafka. Clients find the coordinator again after either. */
static int16_t error_for_clients(int16_t error)
{
	return error == KAFKA_NOT_LEADER_OR_FOLLOWER || error == KAFKA_KAFKA_STORAGE_ERROR
		       ? KAFKA_NOT_COORDINATOR
		       : KAFKA_COORDINATOR_NOT_AVAILABLE;
}

static void appended(struct visit *visit)
{
	struct write *write = CONTAINER_OF(visit, struct write, append.visit);
	struct coordinator *coordinator = write->coordinator;
	struct visit *marker_visit = write->marker_visit;
	uint64_t through = write->through;
	int16_t error = visit->error;

	link_remove(&write->link);
	free_write(write);
	if (!coordinator)
		return;
	if (error) {
		coordinator->coordinators->counters.failed_writes++;
		coordinator_restart(coordinator, error_for_clients(error));
	} else {
		coordinator->host.committed = through;
		shard_defer(coordinator->coordinators->table->shard, &coordinator->flush);
	}
	if (marker_visit)
		visit_finish(marker_visit, error ? error_for_clients(error) : KAFKA_NONE);
}

/* False if the log did not take it at once. */
static bool send_write(struct coordinator *coordinator, struct write *write)
{
	struct partition_table *table = coordinator->coordinators->table;
	uint64_t timeout_ns = (uint64_t)table->settings->offsets.commit_timeout_ms * NS_PER_MS;
	struct append *append = &write->append;

	coordinator->queued_bytes -= write->size;
	list_append(&coordinator->in_flight, &write->link);
	append->visit.key = coordinator->partition->key;
	append->visit.deadline_ns = table->shard->clock.now_ns + timeout_ns;
	append->visit.finished = appended;
	append->acks = ACKS_ALL;

	int result =
		write->marker_visit ? 0 : batch_builder_finish(&write->builder, &append->batch);
	ASSERT(result == 0);
	if (append_try(append, table))
		return true;
	append_start(append, table);
	return false;
}

/* A failure empties the queue. */
static void send_writes(struct coordinator *coordinator)
{
	for (struct link *link; (link = list_pop(&coordinator->queued));)
		if (!send_write(coordinator, CONTAINER_OF(link, struct write, link)))
			break;
}

static void flush(struct chore *chore)
{
	struct coordinator *coordinator = CONTAINER_OF(chore, struct coordinator, flush);
	struct heap *batches = &coordinator->coordinators->batches;

	if (coordinator->started && coordinator->type->committed)
		coordinator->type->committed(coordinator->machine);
	coordinator_calls_release(coordinator);
	if (batches->cached > POOLED_BYTES)
		heap_trim(batches);
	if (list_empty(&coordinator->in_flight))
		send_writes(coordinator);
}

void coordinator_writes_init(struct coordinator *coordinator)
{
	list_init(&coordinator->queued);
	list_init(&coordinator->in_flight);
	coordinator->flush.run = flush;
	coordinator->host.write = write_record;
	coordinator->host.write_pending = write_pending;
}

/* Takes the first off a list, and fails whoever waits for it. NULL at the end. */
static struct write *disown_first(struct list *writes, int16_t error)
{
	struct link *link = list_pop(writes);
	struct write *write = link ? CONTAINER_OF(link, struct write, link) : NULL;

	if (write)
		write->coordinator = NULL;
	if (write && write->marker_visit)
		visit_finish(write->marker_visit, error);
	return write;
}

void coordinator_writes_abandon(struct coordinator *coordinator, int16_t error)
{
	while (disown_first(&coordinator->in_flight, error))
		continue;
	for (struct write *write; (write = disown_first(&coordinator->queued, error));)
		free_write(write);
	coordinator->queued_bytes = 0;
	coordinator->host.committed = coordinator->host.written;
	chore_cancel(&coordinator->flush);
}
