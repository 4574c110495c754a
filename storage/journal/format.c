#include "storage/journal/format.h"

#include <stdio.h>
#include <stdlib.h>

#include "protocol/batch.h"

#define NAME_PREFIX "shard-"
#define CHECKED_FROM 8

struct path journal_path(const char *log_folder, unsigned shard, unsigned slot)
{
	char name[64];

	snprintf(name, sizeof(name), JOURNAL_FOLDER "/" NAME_PREFIX "%u.%u", shard, slot);
	return path_join(log_folder, name);
}

bool journal_name_parse(const char *name, unsigned *shard, unsigned *slot)
{
	char *rest;

	if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
		return false;
	*shard = strtoul(name + strlen(NAME_PREFIX), &rest, 10);
	*slot = strcmp(rest, ".1") == 0;
	return *slot || strcmp(rest, ".0") == 0;
}

void lap_header_encode(uint8_t block[BLOCK_BYTES], struct lap_header header)
{
	struct writer writer = envelope_begin(block, BLOCK_BYTES);

	write_uint64(&writer, header.number);
	write_uint64(&writer, header.salt);
	envelope_end(&writer, LAP_MAGIC);
}

int lap_header_decode(struct slice block, struct lap_header *header)
{
	struct reader reader;
	int result = envelope_open(block, LAP_MAGIC, &reader);

	if (result < 0)
		return result;
	header->number = read_uint64(&reader);
	header->salt = read_uint64(&reader);
	return reader_ok(&reader) ? 0 : -EBADMSG;
}

void round_seal(uint8_t *round, const struct round_header *header)
{
	struct writer writer = writer_of(round + CHECKED_FROM, ROUND_HEADER_BYTES - CHECKED_FROM);

	write_uint32(&writer, header->size);
	write_uint32(&writer, header->position);
	write_uint64(&writer, header->salt);
	write_uint64(&writer, header->sequence);
	write_uint64(&writer, header->completed);
	store_be32(round, ROUND_MAGIC);
	store_be32(round + 4, crc32c(0, round + CHECKED_FROM, header->size - CHECKED_FROM));
	memset(round + header->size, 0, -(size_t)header->size % BLOCK_BYTES);
}

bool round_decode(struct slice bytes, struct round_header *header)
{
	struct reader reader = reader_of(bytes, NULL);

	if (read_uint32(&reader) != ROUND_MAGIC)
		return false;

	uint32_t crc = read_uint32(&reader);
	header->size = read_uint32(&reader);
	header->position = read_uint32(&reader);
	header->salt = read_uint64(&reader);
	header->sequence = read_uint64(&reader);
	header->completed = read_uint64(&reader);
	return header->size >= ROUND_HEADER_BYTES &&
	       header->size <= MIN(bytes.size, LARGEST_ROUND_BYTES) &&
	       crc == crc32c(0, bytes.data + CHECKED_FROM, header->size - CHECKED_FROM);
}

const uint8_t *entry_decode(struct reader *reader, struct journal_entry *entry)
{
	entry->generation = read_uint64(reader);
	entry->position = read_uint32(reader);
	entry->acknowledged = read_uint32(reader);
	entry->size = read_uint32(reader);
	entry->declares = entry->size & ENTRY_DECLARES;
	entry->size &= ~ENTRY_DECLARES;
	if (entry->declares) {
		entry->topic_id = read_uuid(reader);
		entry->base_offset = read_int64(reader);
		entry->name = read_string(reader, false, false);
	}

	struct slice bytes = read_raw(reader, entry->size);
	if (!reader_ok(reader) || (uint64_t)entry->position + entry->size > INT32_MAX)
		return NULL;
	return bytes.data;
}
