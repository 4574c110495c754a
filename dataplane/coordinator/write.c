/*
 * Gathers a machine's records into batches, and appends them with acks=all.
 *
 * One batch is out at a time, while the next gathers. The log therefore always holds a prefix of
 * what the machine wrote, whichever append fails.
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
	struct batch_builder builder;
	bool closed;
	uint64_t through; /* the coordinator's count of records, as of its last */
	struct append append;
};

static void free_write(struct write *write)
{
	batch_builder_close(&write->builder);
	free(write);
}

static struct write *last_write(const struct coordinator *coordinator)
{
	struct link *link = list_last(&coordinator->queued);

	return link ? CONTAINER_OF(link, struct write, link) : NULL;
}

static struct write *write_with_room(struct coordinator *coordinator, size_t size)
{
	const struct batch_options options = batch_options_default();
	struct write *write = last_write(coordinator);

	if (write && !write->closed && write->builder.records_size + size <= LARGEST_BATCH_BYTES)
		return write;
	write = must_allocate(1, sizeof(*write));
	write->coordinator = coordinator;
	batch_builder_open(&write->builder, &coordinator->coordinators->codecs, &options, NULL, 0);
	list_append(&coordinator->queued, &write->link);
	return write;
}

static void write_record(struct machine_host *host, struct slice key, struct slice value)
{
	struct coordinator *coordinator = CONTAINER_OF(host, struct coordinator, host);
	struct write *write = write_with_room(coordinator, key.size + value.size);
	size_t size_before = write->builder.records_size;
	const struct record record = {
		.offset = batch_builder_next_offset(&write->builder),
		.timestamp = host->clock->wall_ms,
		.key = key,
		.value = value,
	};
	int result = batch_builder_add(&write->builder, &record);

	ASSERT(result == 0);
	write->through = ++coordinator->written;
	coordinator->queued_bytes += write->builder.records_size - size_before;
	coordinator->coordinators->counters.written_records++;
	shard_defer(coordinator->coordinators->table->shard, &coordinator->flush);
}

void coordinator_writes_mark_boundary(struct coordinator *coordinator)
{
	struct write *write = last_write(coordinator);

	if (write && write->builder.records_size >= USUAL_BATCH_BYTES)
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
	uint64_t through = write->through;
	int16_t error = visit->error;

	free_write(write);
	if (!coordinator)
		return;
	coordinator->in_flight = NULL;
	if (error) {
		coordinator->coordinators->counters.failed_writes++;
		coordinator_restart(coordinator, error_for_clients(error));
		return;
	}
	coordinator->committed = through;
	shard_defer(coordinator->coordinators->table->shard, &coordinator->flush);
}

static void send_write(struct coordinator *coordinator, struct write *write)
{
	struct partition_table *table = coordinator->coordinators->table;
	uint64_t timeout_ns = (uint64_t)table->settings->offsets.commit_timeout_ms * NS_PER_MS;

	coordinator->queued_bytes -= write->builder.records_size;
	coordinator->in_flight = write;
	write->append = (struct append){
		.visit.key = coordinator->partition->key,
		.visit.deadline_ns = table->shard->clock.now_ns + timeout_ns,
		.visit.finished = appended,
		.acks = ACKS_ALL,
	};

	int result = batch_builder_finish(&write->builder, &write->append.batch);
	ASSERT(result == 0);
	append_start(&write->append, table);
}

static void flush(struct chore *chore)
{
	struct coordinator *coordinator = CONTAINER_OF(chore, struct coordinator, flush);
	struct heap *batches = &coordinator->coordinators->batches;
	struct link *link;

	coordinator_calls_release(coordinator);
	if (batches->cached > POOLED_BYTES)
		heap_trim(batches);
	if (!coordinator->in_flight && (link = list_pop(&coordinator->queued)))
		send_write(coordinator, CONTAINER_OF(link, struct write, link));
}

void coordinator_writes_init(struct coordinator *coordinator)
{
	list_init(&coordinator->queued);
	coordinator->flush.run = flush;
	coordinator->host.write = write_record;
}

void coordinator_writes_abandon(struct coordinator *coordinator)
{
	for (struct link *link; (link = list_pop(&coordinator->queued));)
		free_write(CONTAINER_OF(link, struct write, link));
	if (coordinator->in_flight)
		coordinator->in_flight->coordinator = NULL;
	coordinator->in_flight = NULL;
	coordinator->queued_bytes = 0;
	coordinator->committed = coordinator->written;
	chore_cancel(&coordinator->flush);
}
