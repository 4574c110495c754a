/* Finds the segments below a path, ours or Kafka's, and changes nothing. */
#pragma once

#include "storage/segment/names.h"
#include "storage/segment/scan.h"

struct found_segment {
	int64_t base_offset;
	int64_t end_offset; /* where the next one starts; INT64_MAX for the folder's last */
	uint64_t size;
};

struct found_log {
	char *path; /* of its folder */
	struct disk_listing listing;
	struct found_segment *segments; /* by offset */
	size_t segment_count;
	uint64_t bytes;
	bool whole; /* false if only one of its segments was asked for */
};

/* Starts zeroed. */
struct found_logs {
	struct found_log *items;
	size_t count;
	uint64_t bytes;
};

/* Reads a partition's folder. Free it even if this fails. */
int found_log_read(struct task *task, const char *folder, struct found_log *log,
		   struct error *error) MUST_USE;
void found_log_free(struct found_log *log);

/* Adds a segment file, a partition's folder, or every partition of a data folder. */
int found_logs_add(struct task *task, struct found_logs *logs, const char *path,
		   struct error *error) MUST_USE;
void found_logs_free(struct found_logs *logs);

static inline struct path found_segment_path(const struct found_log *log,
					     const struct found_segment *segment)
{
	return segment_path(log->path, segment->base_offset, SEGMENT_SUFFIX);
}

/* Bytes of a segment that are not sound batches. */
struct damage {
	uint32_t position, end_position;
	int64_t offset; /* the first that may have been lost */
	bool to_end;	/* nothing sound follows */
};

/* A handler returns 0 to go on, 1 to stop, or a negative errno after setting the error. */
struct segment_visitor {
	int (*batch)(struct segment_visitor *visitor, struct slice batch, uint32_t position);
	int (*damage)(struct segment_visitor *visitor, const struct damage *damage);
	struct error *error;
};

/* Returns 0 at the end, or what the handler that stopped it returned. */
int found_segment_visit(struct task *task, const struct found_log *log,
			const struct found_segment *segment,
			struct segment_visitor *visitor) MUST_USE;

/* Sets the error to "cannot VERB PATH: CAUSE", and returns `result`. */
int path_failed(struct error *error, int result, const char *verb, const char *path);
