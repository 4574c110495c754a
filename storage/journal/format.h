/*
 * A journal on disk: two files that take turns. One use of a file, from its start, is a *lap*.
 *
 *   file:   block 0 and block 1, each the lap's header; then rounds, each from a block boundary
 *   header: an envelope of the lap's number 8 and its salt 8
 *   round:  magic 4, CRC-32C of the rest 4, size 4, position in the file 4, salt 8, sequence 8,
 *           the last sequence that had completed when this one began 8; then entries
 *   entry:  log generation 8, position in the segment 4, acknowledged position 4, size 4; a
 *           declaration if the size has its top bit; then the segment's bytes
 *   declaration: topic id 16, the segment's base offset 8, length 2, "TOPIC-PARTITION"
 *
 * The salt is random, so neither an earlier lap nor a record's value can pass for a round. A log's
 * first entry in a lap has the declaration and starts on a block boundary of the segment, so the
 * lap alone can restore any block that it touches.
 */
#pragma once

#include "storage/disk/envelope.h"
#include "storage/segment/names.h"

#define JOURNAL_FOLDER "journal"
#define LAP_MAGIC ENVELOPE_MAGIC('M', 'R', 'J', 'L')
#define ROUND_MAGIC ENVELOPE_MAGIC('M', 'R', 'J', '1')
#define LAP_HEADER_COPIES 2
#define FIRST_ROUND_POSITION (LAP_HEADER_COPIES * BLOCK_BYTES)

#define ROUND_HEADER_BYTES 40
#define LARGEST_ROUND_BYTES MIB
#define ROUNDS_OUT 4

#define ENTRY_HEADER_BYTES 20
#define ENTRY_DECLARES (1U << 31)
#define DECLARATION_BYTES 26 /* before the name */

struct lap_header {
	uint64_t number;
	uint64_t salt;
};

struct round_header {
	uint32_t size; /* with the header, without the padding */
	uint32_t position;
	uint64_t salt;
	uint64_t sequence;
	uint64_t completed;
};

struct journal_entry {
	uint64_t generation;
	uint32_t position;
	uint32_t acknowledged;
	uint32_t size;
	bool declares;
	struct uuid topic_id;
	int64_t base_offset;
	struct slice name;
};

/* "FOLDER/journal/shard-N.SLOT". */
struct path journal_path(const char *log_folder, unsigned shard, unsigned slot);
bool journal_name_parse(const char *name, unsigned *shard, unsigned *slot) MUST_USE;

void lap_header_encode(uint8_t block[BLOCK_BYTES], struct lap_header header);
int lap_header_decode(struct slice block, struct lap_header *header) MUST_USE;

/* Writes the header before entries that are in place, and zeroes the rest of the last block. */
void round_seal(uint8_t *round, const struct round_header *header);

/* False unless a whole, sound round starts the bytes. */
bool round_decode(struct slice bytes, struct round_header *header) MUST_USE;

static inline size_t entry_encoded_size(const struct journal_entry *entry)
{
	return ENTRY_HEADER_BYTES + (entry->declares ? DECLARATION_BYTES + entry->name.size : 0) +
	       entry->size;
}

/* Returns where the segment's bytes go. */
static inline uint8_t *entry_encode(struct writer *writer, const struct journal_entry *entry)
{
	write_uint64(writer, entry->generation);
	write_uint32(writer, entry->position);
	write_uint32(writer, entry->acknowledged);
	write_uint32(writer, entry->size | (entry->declares ? ENTRY_DECLARES : 0));
	if (unlikely(entry->declares)) {
		write_uuid(writer, entry->topic_id);
		write_int64(writer, entry->base_offset);
		write_string(writer, entry->name, false, false);
	}
	return writer_claim(writer, entry->size);
}

/* Returns the segment's bytes, or NULL if the entry is malformed. */
const uint8_t *entry_decode(struct reader *reader, struct journal_entry *entry);
