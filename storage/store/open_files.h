/* Segment files that a shard keeps open. Past a limit, those not in use are closed, oldest first.
 */
#pragma once

#include "storage/files/files.h"

struct open_file {
	struct link idle;
	struct open_files *files;
	struct segment *segment; /* NULL once the segment has let go of it */
	int file;
	bool buffered;
	unsigned users;
	struct disk_op closing;
};

struct open_files {
	struct disk *disk;
	struct list idle;
	unsigned count, limit;
	unsigned closing;
};

void open_files_init(struct open_files *files, struct disk *disk, unsigned limit);

/* The segment must outlive the wait. */
int open_file_get(struct task *task, struct open_files *files, const struct log_files *owner,
		  struct segment *segment, struct open_file **file) MUST_USE;
void open_file_put(struct open_file *file); /* accepts NULL */

/* Parts a segment from its file, if it has one, which closes when its users have finished. */
void segment_forget_file(struct segment *segment);
