/* Replays a partition's log into a new machine, a bounded step to each turn. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "dataplane/coordinator/coordinator.h"

#define STEP_BYTES (256 * KIB)
#define NEXT_TURN_NS (100 * NS_PER_US)
#define POLL_NS (2 * NS_PER_MS)
#define REPLICAS_POLL_NS (100 * NS_PER_MS)
#define RETRY_NS (5 * NS_PER_S)

/* It outlives its coordinator if the log has its read. */
struct load {
	struct coordinator *coordinator; /* or NULL */
	struct log_read read;
	bool reading;
	struct byte_vector bytes;
	int64_t offset;
	uint64_t unreadable;
};

static void free_load(struct load *load)
{
	byte_vector_release(&load->bytes);
	free(load);
}

void coordinator_load_abandon(struct coordinator *coordinator)
{
	struct load *load = coordinator->load;

	timer_cancel(&coordinator->load_timer);
	coordinator->load = NULL;
	if (load && load->reading)
		load->coordinator = NULL;
	else if (load)
		free_load(load);
}

static void replay_records(struct load *load, struct slice batch)
{
	struct coordinator *coordinator = load->coordinator;
	int64_t producer_id = batch_has(batch.data, BATCH_TRANSACTIONAL)
				      ? batch_producer_id(batch.data)
				      : NO_PRODUCER_ID;
	struct record_cursor cursor;
	struct record record;

	record_cursor_open(&cursor, &coordinator->coordinators->codecs, batch);
	while (record_cursor_next(&cursor, &record)) {
		coordinator->coordinators->counters.replayed_records++;
		load->unreadable +=
			!coordinator->type->replay(coordinator->machine, &record, producer_id);
	}
	load->unreadable += cursor.error != 0;
	record_cursor_close(&cursor);
}

static void replay_batch(struct load *load, struct slice batch)
{
	struct coordinator *coordinator = load->coordinator;
	struct marker marker;

	if (!batch_has(batch.data, BATCH_CONTROL))
		replay_records(load, batch);
	else if (coordinator->type->replay_marker && batch_read_marker(batch, &marker) &&
		 (marker.type == MARKER_COMMIT || marker.type == MARKER_ABORT))
		coordinator->type->replay_marker(coordinator->machine,
						 batch_producer_id(batch.data),
						 marker.type == MARKER_COMMIT);
}

static void step_after(struct coordinator *coordinator, uint64_t delay_ns)
{
	shard_arm(coordinator->coordinators->table->shard, &coordinator->load_timer, delay_ns);
}

static void read_done(struct log_op *op, int result)
{
	struct load *load = CONTAINER_OF(op, struct load, read.op);
	struct coordinator *coordinator = load->coordinator;

	load->reading = false;
	if (!coordinator) {
		free_load(load);
		return;
	}
	if (result < 0) {
		logger_error("cannot load %s-%d at offset %" PRId64 ": %s; trying again",
			     coordinator->type->topic, coordinator->partition->key.index,
			     load->offset, strerror(-result));
		step_after(coordinator, RETRY_NS);
		return;
	}
	struct slice rest = {load->bytes.data, load->read.size};

	for (struct slice batch; batch_next(&rest, &batch);)
		replay_batch(load, batch);
	load->offset = MAX(load->offset, load->read.next_offset);
	step_after(coordinator, NEXT_TURN_NS);
}

static bool take(struct log_read *read, struct buffer *buffer UNUSED, const uint8_t *data,
		 size_t size)
{
	return byte_vector_append(&CONTAINER_OF(read, struct load, read)->bytes,
				  (struct slice){data, size});
}

static void read_more(struct load *load, struct partition *partition)
{
	load->bytes.size = 0;
	load->reading = true;
	load->read = (struct log_read){
		.op.done = read_done,
		.offset = load->offset,
		.end_offset = partition->offsets->committed,
		.max_bytes = STEP_BYTES,
		.at_least_one = true,
		.take = take,
	};

	int result = log_read(partition->log, &load->read);
	if (result != LOG_PENDING)
		read_done(&load->read.op, result);
}

static void finish(struct coordinator *coordinator)
{
	struct coordinator_counters *counters = &coordinator->coordinators->counters;
	uint64_t unreadable = coordinator->load->unreadable;

	if (unreadable)
		logger_warn("skipped %" PRIu64 " records of %s-%d that could not be read",
			    unreadable, coordinator->type->topic,
			    coordinator->partition->key.index);
	counters->unreadable_records += unreadable;
	counters->loads++;
	coordinator_load_abandon(coordinator);
	coordinator->started = true;
	coordinator->type->start(coordinator->machine);
}

/*
 * What an earlier leader left uncommitted will be committed by this one, so it is waited for. So is
 * a write of the last machine's that the log has had no room for yet.
 */
static void step(struct timer *timer)
{
	struct coordinator *coordinator = CONTAINER_OF(timer, struct coordinator, load_timer);
	const struct log_offsets *offsets = coordinator->partition->offsets;
	struct load *load = coordinator->load;

	if (coordinator->partition->state != PARTITION_OPEN) {
		if (coordinator->partition->state != PARTITION_FAILED)
			step_after(coordinator, POLL_NS);
		return;
	}
	/* Or whatever made the last machine write would do so again, at the cost of a load each. */
	if (coordinator->awaits_replicas && coordinator_lacks_replicas(coordinator)) {
		step_after(coordinator, REPLICAS_POLL_NS);
		return;
	}
	coordinator->awaits_replicas = false;
	if (!coordinator->machine)
		coordinator->machine = coordinator->type->create(&coordinator->host);
	load->offset = MAX(load->offset, offsets->start);
	if (load->offset < offsets->committed)
		read_more(load, coordinator->partition);
	else if (load->offset < offsets->end || !list_empty(&coordinator->partition->blocked))
		step_after(coordinator, POLL_NS);
	else
		finish(coordinator);
}

void coordinator_load_begin(struct coordinator *coordinator, uint64_t delay_ns)
{
	struct load *load = must_allocate(1, sizeof(*load));

	load->coordinator = coordinator;
	load->bytes.heap = &coordinator->coordinators->batches;
	coordinator->load = load;
	coordinator->load_timer.fire = step;
	step_after(coordinator, delay_ns);
}
