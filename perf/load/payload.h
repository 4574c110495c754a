/*
 * The record batches of a load, built once.
 *
 *   | batch header | first record's start | send time, 8 bytes | random values, and framing |
 *   |<------------------------ head -------------------------->|<---------- body ---------->|
 *
 * A batch is a small head, made for it, and one of a stock of bodies. Its CRC is combined from the
 * two, so sending never reads a body. The body follows from the producer, partition and batch
 * number, so a batch can be resent or checked without being remembered.
 */
#pragma once

#include "base/buffer.h"
#include "perf/kafka/admin.h"
#include "protocol/batch.h"

#define PAYLOAD_STAMP_SIZE 8
#define PAYLOAD_LARGEST_HEAD (BATCH_HEADER_SIZE + 16 + PAYLOAD_STAMP_SIZE)
#define PAYLOAD_LARGEST_BATCH (2 * MIB)

struct body {
	struct buffer *buffer; /* on loan for the payload's life */
	const uint8_t *data;
	uint32_t crc;
};

struct payload {
	uint32_t records;
	size_t head_size, body_size;
	uint8_t head[PAYLOAD_LARGEST_HEAD];
	struct body *bodies;
	uint32_t body_count; /* a power of two */
	/* What a body's length does to the CRC of the bytes before it, for each byte of that CRC.
	 */
	uint32_t crc_shift[4][256];
	struct buffer_pool pool;
};

/* Batches are numbered from 0 for each producer and partition. */
struct batch_name {
	struct producer_identity producer;
	uint32_t partition;
	uint64_t number;
};

/* Values have at least PAYLOAD_STAMP_SIZE bytes. Destroy it after a failure too. */
int payload_init(struct payload *payload, struct memory *memory, uint32_t records,
		 uint32_t record_size, struct error *error) MUST_USE;

/* No stream may still hold a body. Accepts a zeroed payload. */
void payload_destroy(struct payload *payload);

/* Turns a copy of `payload->head` into this batch's, and returns the body that follows it. */
const struct body *payload_fill(const struct payload *payload, const struct batch_name *name,
				int64_t wall_ms, uint64_t stamp_ns, uint8_t *head);

/* How a batch that was read differs from this one, or NULL if it does not. */
const char *payload_difference(const struct payload *payload, const struct batch_name *name,
			       struct slice batch);

static inline size_t payload_batch_size(const struct payload *payload)
{
	return payload->head_size + payload->body_size;
}

/* For a batch of the payload's size. */
static inline uint64_t payload_stamp_ns(const struct payload *payload, const uint8_t *batch)
{
	return load_be64(batch + payload->head_size - PAYLOAD_STAMP_SIZE);
}
