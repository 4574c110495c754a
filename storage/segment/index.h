/*
 * A segment's index, by offset and by time in one file. All of it can be rebuilt from the log.
 *
 *   block 0: the summary    blocks 1 to N: pages of entries    then: the aborted transactions
 *
 * While a segment grows, only full pages are written, and never again. The entries after them are
 * in memory and in the ledger. *Sealing* writes those, the aborted transactions and the summary.
 */
#pragma once

#include "protocol/batch.h"
#include "protocol/reader.h"
#include "protocol/writer.h"
#include "storage/disk/io.h"

#define INDEX_PAGE_ENTRIES 203
#define INDEX_LEAST_INTERVAL 256 /* bounds the entries that wait in memory */

/* A place between batches: what is before it is below the offset, and the rest is not. */
struct index_entry {
	int64_t offset;
	int64_t max_timestamp; /* of everything before it in the segment */
	uint32_t position;
};

struct aborted_transaction {
	int64_t producer_id;
	int64_t first_offset;
	int64_t marker_offset;
	int64_t open_from; /* no transaction that starts below this ends after the marker */
};

struct segment_summary {
	int64_t base_offset;
	int64_t end_offset;
	int64_t first_timestamp; /* the first batch's greatest; NO_TIMESTAMP if none has one */
	int64_t max_timestamp;
	int64_t began_ms;   /* by the wall clock, for batches that have no timestamps */
	int64_t sealed_ms;  /* likewise */
	int64_t open_from;  /* no transaction that starts below this ends in a later segment */
	int64_t cleaned_ms; /* when compaction wrote it, or 0 */
	int64_t horizon_ms; /* when a tombstone or marker that compaction kept may go, or 0 */
	uint32_t size;
	uint32_t page_count;
	uint32_t aborted_count;
	bool sparse; /* its offsets may have gaps */
};

struct index_builder {
	struct segment_summary summary; /* page_count is of the pages written so far */
	uint32_t last_position;		/* of the last entry */
	uint32_t entry_count, entry_capacity, aborted_capacity;
	struct index_entry *entries;	     /* those after the written pages */
	struct aborted_transaction *aborted; /* in the order of their markers */
};

void index_builder_init(struct index_builder *builder, int64_t base_offset, int64_t now_ms);
void index_builder_free(struct index_builder *builder);

/* Adds an entry for the present end. */
void index_add_entry(struct index_builder *builder);

/* Notes the batch that follows, as if it had this base offset. */
static inline void index_add_batch(struct index_builder *builder, const uint8_t *batch,
				   int64_t base_offset, uint32_t interval_bytes)
{
	struct segment_summary *summary = &builder->summary;
	int64_t timestamp = batch_max_timestamp(batch);

	if (unlikely(summary->size - builder->last_position >= interval_bytes))
		index_add_entry(builder);
	if (unlikely(summary->first_timestamp < 0))
		summary->first_timestamp = MAX(timestamp, NO_TIMESTAMP);
	summary->sparse |= base_offset != summary->end_offset;
	summary->max_timestamp = MAX(summary->max_timestamp, timestamp);
	summary->end_offset = base_offset + batch_last_offset_delta(batch) + 1;
	summary->size += batch_size(batch);
}

static inline uint32_t index_interval(int32_t configured_bytes)
{
	return MAX(configured_bytes, INDEX_LEAST_INTERVAL);
}

void index_add_aborted(struct index_builder *builder, struct aborted_transaction aborted);

/* Writes and syncs the pages that are full. Batches may be added meanwhile. */
int index_write_pages(struct task *task, struct index_builder *builder, const char *path) MUST_USE;

/* Completes and syncs the file, and gives its summary. It can be repeated after a failure. */
int index_seal(struct task *task, const struct index_builder *builder, const char *path,
	       struct segment_summary *sealed) MUST_USE;

/* For the ledger: a builder as it will be once its full pages are written. */
size_t index_builder_size(const struct index_builder *builder);
void index_builder_encode(const struct index_builder *builder, struct writer *writer);
void index_builder_decode(struct index_builder *builder, struct reader *reader);

/* Seeks the last entry before which every record is below `offset`, or is before `timestamp`. */
struct index_key {
	int64_t offset;
	int64_t timestamp; /* INT64_MIN to go by offset alone */
};

/* True, with the entry, if the answer is among the entries in memory. */
bool index_seek_memory(const struct index_builder *builder, struct index_key key,
		       struct index_entry *found);

/* These three return -EBADMSG if the file is missing, damaged, or another segment's. */
int index_seek(struct task *task, const char *path, struct segment_summary summary,
	       struct index_key key, struct index_entry *found) MUST_USE;
int index_load_summary(struct task *task, const char *path, int64_t base_offset, uint32_t size,
		       struct segment_summary *summary) MUST_USE;
/* Gives summary->aborted_count of them, in memory that the caller frees. */
int index_load_aborted(struct task *task, const char *path, const struct segment_summary *summary,
		       struct aborted_transaction **aborted) MUST_USE;
