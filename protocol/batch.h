/*
 * The header of a record batch (magic 2), read and written in place at any alignment.
 *
 *    0 base offset   8      21 attributes         2      43 producer id     8
 *    8 length        4      23 last offset delta  4      51 producer epoch  2
 *   12 leader epoch  4      27 base timestamp     8      53 base sequence   4
 *   16 magic         1      35 max timestamp      8      57 record count    4
 *   17 CRC-32C       4                                   61 records, perhaps compressed
 *
 * The length counts what follows it. The CRC covers the attributes onwards, so the base offset and
 * the leader epoch can be stamped without it. The accessors need BATCH_HEADER_SIZE readable bytes.
 */
#pragma once

#include "base/bytes.h"
#include "protocol/codec.h"

#define BATCH_HEADER_SIZE 61
#define BATCH_PREFIX_SIZE 12 /* the base offset and the length */
#define BATCH_MAGIC 2

enum batch_field {
	BATCH_AT_BASE_OFFSET = 0,
	BATCH_AT_LENGTH = 8,
	BATCH_AT_LEADER_EPOCH = 12,
	BATCH_AT_MAGIC = 16,
	BATCH_AT_CRC = 17,
	BATCH_AT_ATTRIBUTES = 21,
	BATCH_AT_LAST_OFFSET_DELTA = 23,
	BATCH_AT_BASE_TIMESTAMP = 27,
	BATCH_AT_MAX_TIMESTAMP = 35,
	BATCH_AT_PRODUCER_ID = 43,
	BATCH_AT_PRODUCER_EPOCH = 51,
	BATCH_AT_BASE_SEQUENCE = 53,
	BATCH_AT_RECORD_COUNT = 57,
};

enum batch_attribute {
	BATCH_CODEC_MASK = 0x07,
	BATCH_LOG_APPEND_TIME = 0x08, /* the max timestamp stands for every record's */
	BATCH_TRANSACTIONAL = 0x10,
	BATCH_CONTROL = 0x20,
	BATCH_DELETE_HORIZON = 0x40, /* the base timestamp is when tombstones and markers may go */
};

#define NO_TIMESTAMP (-1)
#define NO_PRODUCER_ID (-1)
#define NO_PRODUCER_EPOCH (-1)
#define NO_SEQUENCE (-1)
#define NO_LEADER_EPOCH (-1)

#define DEFINE_BATCH_FIELD(name, type, bits, at)                        \
	static inline type batch_##name(const uint8_t *batch)           \
	{                                                               \
		return (type)load_be##bits(batch + (at));               \
	}                                                               \
	static inline void batch_set_##name(uint8_t *batch, type value) \
	{                                                               \
		store_be##bits(batch + (at), (uint##bits##_t)value);    \
	}

/* batch_base_offset(batch), batch_set_base_offset(batch, value), and so on. */
DEFINE_BATCH_FIELD(base_offset, int64_t, 64, BATCH_AT_BASE_OFFSET)
DEFINE_BATCH_FIELD(length, int32_t, 32, BATCH_AT_LENGTH)
DEFINE_BATCH_FIELD(leader_epoch, int32_t, 32, BATCH_AT_LEADER_EPOCH)
DEFINE_BATCH_FIELD(crc, uint32_t, 32, BATCH_AT_CRC)
DEFINE_BATCH_FIELD(attributes, uint16_t, 16, BATCH_AT_ATTRIBUTES)
DEFINE_BATCH_FIELD(last_offset_delta, int32_t, 32, BATCH_AT_LAST_OFFSET_DELTA)
DEFINE_BATCH_FIELD(base_timestamp, int64_t, 64, BATCH_AT_BASE_TIMESTAMP)
DEFINE_BATCH_FIELD(max_timestamp, int64_t, 64, BATCH_AT_MAX_TIMESTAMP)
DEFINE_BATCH_FIELD(producer_id, int64_t, 64, BATCH_AT_PRODUCER_ID)
DEFINE_BATCH_FIELD(producer_epoch, int16_t, 16, BATCH_AT_PRODUCER_EPOCH)
DEFINE_BATCH_FIELD(base_sequence, int32_t, 32, BATCH_AT_BASE_SEQUENCE)
DEFINE_BATCH_FIELD(record_count, int32_t, 32, BATCH_AT_RECORD_COUNT)

static inline int8_t batch_magic(const uint8_t *batch)
{
	return (int8_t)batch[BATCH_AT_MAGIC];
}

/* The whole batch, as its length declares. A negative length gives more than 2 GiB. */
static inline size_t batch_size(const uint8_t *batch)
{
	return BATCH_PREFIX_SIZE + (size_t)load_be32(batch + BATCH_AT_LENGTH);
}

/* Wraps, rather than overflows, on a header that has not been checked. */
static inline int64_t batch_last_offset(const uint8_t *batch)
{
	return (int64_t)((uint64_t)batch_base_offset(batch) +
			 (uint64_t)batch_last_offset_delta(batch));
}

/* Sequence numbers run from 0 to INT32_MAX and start again. */
static inline int32_t sequence_add(int32_t sequence, int32_t count)
{
	return (int32_t)(((uint32_t)sequence + (uint32_t)count) & INT32_MAX);
}

static inline int32_t batch_last_sequence(const uint8_t *batch)
{
	int32_t base = batch_base_sequence(batch);

	return base == NO_SEQUENCE ? base : sequence_add(base, batch_last_offset_delta(batch));
}

/* May be CODEC_COUNT or above in a batch that has not been validated. */
static inline enum codec batch_codec(const uint8_t *batch)
{
	return (enum codec)(batch_attributes(batch) & BATCH_CODEC_MASK);
}

static inline bool batch_has(const uint8_t *batch, enum batch_attribute attribute)
{
	return batch_attributes(batch) & attribute;
}

/* CRC-32C. Start with 0, and pass the result back in to continue over more bytes. */
uint32_t crc32c(uint32_t crc, const void *data, size_t size);

/* These three need the whole batch, and a declared size of at least BATCH_HEADER_SIZE. */
static inline uint32_t batch_compute_crc(const uint8_t *batch)
{
	return crc32c(0, batch + BATCH_AT_ATTRIBUTES, batch_size(batch) - BATCH_AT_ATTRIBUTES);
}

static inline bool batch_crc_matches(const uint8_t *batch)
{
	return batch_crc(batch) == batch_compute_crc(batch);
}

static inline void batch_update_crc(uint8_t *batch)
{
	batch_set_crc(batch, batch_compute_crc(batch));
}

/*
 * Takes the first batch off a run of them. False, leaving `rest` as it is, when what is left is not
 * a whole batch of magic 2. The CRC is not checked.
 */
static inline bool batch_next(struct slice *rest, struct slice *batch)
{
	if (rest->size < BATCH_HEADER_SIZE || batch_magic(rest->data) != BATCH_MAGIC)
		return false;

	size_t size = batch_size(rest->data);
	if (size < BATCH_HEADER_SIZE || size > rest->size)
		return false;
	*batch = (struct slice){rest->data, size};
	*rest = (struct slice){rest->data + size, rest->size - size};
	return true;
}
