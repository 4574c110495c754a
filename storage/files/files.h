/*
 * A partition's folder, apart from any shard: its segments and its ledger. The broker, the replay
 * of a journal and offline tools all open and change one through these functions.
 *
 * The folder's listing says which segments exist. Every one but the last is *closed*: exact, synced
 * and never written again. Functions that change the folder can be repeated after a shortage.
 */
#pragma once

#include "base/clock.h"
#include "storage/ledger/ledger.h"
#include "storage/segment/names.h"
#include "storage/segment/scan.h"

struct segment {
	uint64_t id; /* never reused, and new whenever the file's bytes change meaning */
	int64_t base_offset;
	uint32_t size; /* of a closed one */
	bool summarized;
	bool lacks_index;
	bool rebuilding;
	struct segment_summary summary; /* of a closed one, once it is summarized */
	struct open_file *file;		/* the store's */
};

struct log_files {
	struct ledger *ledger;
	char *path;
	struct segment **segments; /* by offset; at least one */
	uint32_t count;
	uint32_t index_interval;
	const struct clock *clock;
	bool snapshot_due; /* the active segment is new, and its snapshot is not yet written */
};

#define POSITION_UNKNOWN UINT32_MAX

struct files_options {
	const char *path;
	struct uuid topic_id; /* zero accepts any */
	uint64_t generation;  /* random, for a log that has no ledger */
	int32_t index_interval_bytes;
	const struct clock *clock;
	bool after_crash; /* so the folder's names may not be durable yet */

	/* From a journal that has just been replayed into the active segment. */
	bool replayed;
	uint32_t acknowledged; /* whatever is unsound below this position is damage */
	uint32_t journal_end;
};

/*
 * Opens a folder that exists, finishing whatever a crash interrupted, and fills `partial`, which
 * has room for a block, with the active segment's last partial block. An empty folder becomes an
 * empty log. -ESTALE, having changed nothing, if it holds another topic id.
 */
int files_open(struct task *task, struct log_files *files, const struct files_options *options,
	       uint8_t *partial) MUST_USE;
void files_close(struct log_files *files);

/* These two change nothing. -ENOENT if there is no ledger; or as ledger_decode. */
int files_load_ledger(struct task *task, const char *folder, const struct disk_listing *listing,
		      struct ledger **ledger, uint8_t *partial) MUST_USE;
/* The id is zero if nothing in the folder says. */
int files_identify(struct task *task, const char *folder, struct uuid *topic_id) MUST_USE;

static inline struct segment *files_active(const struct log_files *files)
{
	return files->segments[files->count - 1];
}

/* Only for the active segment, or one that is summarized. */
static inline const struct segment_summary *files_summary(const struct log_files *files,
							  const struct segment *segment)
{
	return segment == files_active(files) ? &files->ledger->active.summary : &segment->summary;
}

static inline uint32_t files_segment_size(const struct log_files *files,
					  const struct segment *segment)
{
	return segment == files_active(files) ? files->ledger->active.summary.size : segment->size;
}

/* Where the next segment starts, or the log ends. */
static inline int64_t files_segment_end(const struct log_files *files, uint32_t index)
{
	return index + 1 < files->count ? files->segments[index + 1]->base_offset
					: files->ledger->active.summary.end_offset;
}

static inline struct path files_path(const struct log_files *files, int64_t base_offset,
				     const char *suffix)
{
	return segment_path(files->path, base_offset, suffix);
}

/* The index of the last segment that starts at or below the offset, or 0. */
uint32_t files_find(const struct log_files *files, int64_t offset);

/* These change only the list in memory. Dropped segments must have no open file. */
struct segment *files_insert(struct log_files *files, uint32_t index, int64_t base_offset);
void files_drop(struct log_files *files, uint32_t index, uint32_t count);

/* Scans a closed segment, or what is on disk of the active one. Close it even if this fails. */
int files_scan(struct task *task, const struct log_files *files, uint32_t index,
	       struct scan *scan) MUST_USE;

/* Makes a closed segment summarized, from its index or by rebuilding that. */
int files_summarize(struct task *task, struct log_files *files, uint32_t index) MUST_USE;
int files_rebuild_index(struct task *task, struct log_files *files, uint32_t index) MUST_USE;

/* Works out the ledger as it was when a segment began. Its identity is left for the caller. */
int files_ledger_at(struct task *task, const struct log_files *files, uint32_t index,
		    struct ledger **ledger) MUST_USE;

/*
 * Advances a ledger over the rest of its segment, stopping before a batch that holds `end_offset`
 * or more. Unsound bytes below `acknowledged` are reported and passed over, and any others end it.
 */
int files_advance(struct task *task, const struct log_files *files, uint32_t index,
		  struct ledger *ledger, int64_t end_offset, uint32_t acknowledged) MUST_USE;

/* Reads the partial block that ends at a ledger's place. */
int files_read_partial(struct task *task, const struct log_files *files,
		       const struct ledger *ledger, uint8_t *partial) MUST_USE;

/* Durably saves an encoded ledger, whose place must be durable in the segment or a journal. */
int files_save(struct task *task, struct log_files *files, struct slice encoded) MUST_USE;

/* Makes the folder durably match the ledger, which must not advance meanwhile. */
int files_commit(struct task *task, struct log_files *files, const uint8_t *partial) MUST_USE;

/* Durably removes a segment's files. */
int files_remove_segment(struct task *task, const char *folder, int64_t base_offset) MUST_USE;

/*
 * One new segment takes the place of the closed ones from `base_offset` up to `end_offset`, where
 * another starts. Beforehand, write and sync it under these two suffixes. After a crash the folder
 * has either the old segments or the new one.
 */
#define NEW_SEGMENT_SUFFIX SEGMENT_SUFFIX UNFINISHED_SUFFIX
#define NEW_INDEX_SUFFIX INDEX_SUFFIX UNFINISHED_SUFFIX

int files_swap(struct task *task, const char *folder, int64_t base_offset,
	       int64_t end_offset) MUST_USE;

/* Finishes the swaps in a listing, and returns how many there were. */
int files_finish_swaps(struct task *task, const char *folder,
		       const struct disk_listing *listing) MUST_USE;
