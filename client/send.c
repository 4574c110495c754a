/* millrace_send up to the lock: interceptors, serializers, and the checks of a record. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/growth.h"
#include "client/intake.h"

#define SCRATCH_SIZE (4 * KIB)
#define LARGEST_PART ((size_t)INT32_MAX)

/* Room for a serialized key and value, and the headers. Only what outgrows the stack allocates. */
struct scratch {
	size_t used, allocation_count;
	void *allocations[3];
	uint8_t space[SCRATCH_SIZE];
};

static uint8_t *scratch_take(struct scratch *scratch, size_t size)
{
	if (size > SCRATCH_SIZE - scratch->used)
		return scratch->allocations[scratch->allocation_count++] = malloc(size);
	scratch->used += size;
	return scratch->space + scratch->used - size;
}

static int check_size(const struct tuning *tuning, size_t size, struct failure *failure)
{
	bool by_request = tuning->max_request_size <= tuning->buffer_memory;
	int64_t limit = by_request ? tuning->max_request_size : tuning->buffer_memory;

	if (likely(size <= (size_t)limit))
		return MILLRACE_OK;
	return failure_refuse(failure, MILLRACE_RECORD_TOO_LARGE,
			      "the record needs %zu bytes or more, and %s is %" PRId64, size,
			      by_request ? "max.request.size" : "buffer.memory", limit);
}

/* One call to millrace_send. */
struct sending {
	struct millrace_producer *producer;
	struct millrace_record given;
	struct failure failure;
	struct scratch scratch;
};

/* Tries what is left of the stack first. Returns the size of `job->bytes`, or a status. */
static ptrdiff_t run_serializer(struct sending *sending, const struct serializer *serializer,
				const char *part, struct millrace_serialization *job)
{
	struct scratch *scratch = &sending->scratch;
	size_t room = SCRATCH_SIZE - scratch->used;

	job->bytes = scratch->space + scratch->used;
	job->capacity = room;

	ptrdiff_t needed = serializer->run(serializer->context, job);
	if (needed < 0)
		return failure_refuse(&sending->failure, MILLRACE_SERIALIZER_FAILED,
				      "the %s's serializer returned %td", part, needed);
	if (check_size(&sending->producer->tuning, (size_t)needed, &sending->failure))
		return MILLRACE_RECORD_TOO_LARGE;
	job->bytes = scratch_take(scratch, (size_t)needed);
	job->capacity = (size_t)needed;
	if (!job->bytes)
		return failure_refuse(&sending->failure, MILLRACE_NO_MEMORY, "no memory for the %s",
				      part);

	ptrdiff_t written =
		(size_t)needed <= room ? needed : serializer->run(serializer->context, job);
	if (written < 0 || written > needed)
		return failure_refuse(
			&sending->failure, MILLRACE_SERIALIZER_FAILED,
			"the %s's serializer asked for %td bytes, and then returned %td", part,
			needed, written);
	return written;
}

static int serialize(struct sending *sending, const struct serializer *serializer, const char *part,
		     const void **data, size_t *size)
{
	if (likely(!serializer->run) || !*data)
		return MILLRACE_OK;

	struct millrace_serialization job = {.struct_size = sizeof(job),
					     .record = &sending->given,
					     .object = *data,
					     .object_size = *size};
	ptrdiff_t written = run_serializer(sending, serializer, part, &job);

	if (written < 0)
		return (int)written;
	*data = job.is_null ? NULL : job.bytes;
	*size = job.is_null ? 0 : (size_t)written;
	return MILLRACE_OK;
}

/* A size that is absurd is cut to one that is still too large, and that cannot overflow a sum. */
static struct slice part_of(const void *data, size_t size)
{
	return (struct slice){data, data ? MIN(size, LARGEST_PART) : 0};
}

static struct record_header header_of(const struct millrace_header *header)
{
	return (struct record_header){slice_of(header->name),
				      part_of(header->value, header->value_size)};
}

static int encode_headers(struct sending *sending, struct record *record)
{
	const struct millrace_record *given = &sending->given;
	size_t size = 0;

	for (size_t i = 0; i < given->header_count; i++) {
		struct record_header header = header_of(&given->headers[i]);

		if (!header.key.data)
			return failure_refuse(&sending->failure, MILLRACE_INVALID_ARGUMENT,
					      "the name of header %zu is NULL", i);
		size += record_headers_size(&header, 1);
		if (check_size(&sending->producer->tuning, size, &sending->failure))
			return MILLRACE_RECORD_TOO_LARGE;
	}
	uint8_t *to = scratch_take(&sending->scratch, size);
	if (!to)
		return failure_refuse(&sending->failure, MILLRACE_NO_MEMORY,
				      "no memory for the headers");
	record->headers = (struct slice){to, size};
	record->header_count = (int32_t)given->header_count;
	for (size_t i = 0; i < given->header_count; i++) {
		struct record_header header = header_of(&given->headers[i]);

		to += record_headers_encode(&header, 1, to).size;
	}
	return MILLRACE_OK;
}

static const char *fault_of(const struct millrace_record *given)
{
	if (!given->topic)
		return "topic is NULL";
	if (given->header_count && !given->headers)
		return "headers are NULL, but their count is not 0";
	if (given->partition < MILLRACE_ANY_PARTITION)
		return "partition is negative";
	if (given->timestamp_ms < MILLRACE_NOW)
		return "timestamp is negative";
	return given->reserved ? "reserved field is not 0" : NULL;
}

static int encode(struct sending *sending, struct record *record)
{
	const struct millrace_record *given = &sending->given;
	const struct tuning *tuning = &sending->producer->tuning;

	*record = (struct record){
		.timestamp = given->timestamp_ms >= 0 ? given->timestamp_ms : clock_wall_ms(),
		.key = part_of(given->key, given->key_size),
		.value = part_of(given->value, given->value_size),
	};
	if (given->header_count && encode_headers(sending, record))
		return sending->failure.status;

	size_t most = BATCH_HEADER_SIZE + RECORD_OVERHEAD_MAX + record->key.size +
		      record->value.size + record->headers.size;
	if (likely(most <= (size_t)tuning->batch_size))
		return MILLRACE_OK;
	return check_size(tuning, batch_size_for(record), &sending->failure);
}

static int submit(struct sending *sending)
{
	const struct hooks *hooks = &sending->producer->hooks;
	struct millrace_record *given = &sending->given;
	struct record record;

	if (unlikely(fault_of(given)))
		return failure_refuse(&sending->failure, MILLRACE_INVALID_ARGUMENT,
				      "the record's %s", fault_of(given));

	int status = serialize(sending, &hooks->key, "key", &given->key, &given->key_size);
	if (status == 0)
		status = serialize(sending, &hooks->value, "value", &given->value,
				   &given->value_size);
	if (status == 0)
		status = encode(sending, &record);
	return status ?: intake_append(sending->producer, given, &record, &sending->failure);
}

static void acknowledge_refusal(const struct sending *sending)
{
	const struct millrace_delivery delivery = {
		.struct_size = sizeof(delivery),
		.tag = sending->given.tag,
		.topic = sending->given.topic ?: "",
		.error = sending->failure.text,
		.offset = -1,
		.timestamp_ms = sending->given.timestamp_ms,
		.partition = sending->given.partition,
		.status = sending->failure.status,
		.broker_error = sending->failure.broker_error,
	};

	hooks_acknowledge(&sending->producer->hooks, &delivery);
}

int millrace_send(struct millrace_producer *producer, const struct millrace_record *record)
{
	struct sending sending;
	void *lent[MAX_INTERCEPTORS];

	if (!producer || !record)
		return status_report(MILLRACE_INVALID_ARGUMENT, "an argument is NULL");
	if (!struct_is_understood(record, sizeof(*record)))
		return status_report(
			MILLRACE_INVALID_ARGUMENT,
			"the record does not start from MILLRACE_RECORD_INIT, or uses a "
			"field that is newer than this library");
	sending.producer = producer;
	sending.given = *record;
	sending.given.struct_size = sizeof(*record);
	sending.scratch.used = sending.scratch.allocation_count = 0;
	hooks_intercept(&producer->hooks, &sending.given, lent);

	int status = submit(&sending);
	for (size_t i = 0; i < sending.scratch.allocation_count; i++)
		free(sending.scratch.allocations[i]);
	if (unlikely(status))
		acknowledge_refusal(&sending);
	hooks_release(&producer->hooks, lent);
	return likely(status == MILLRACE_OK) ? MILLRACE_OK
					     : status_report_failure(&sending.failure);
}
