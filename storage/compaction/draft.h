/* A segment and its index being written under their unfinished names. */
#pragma once

#include "storage/files/files.h"

struct draft {
	struct task *task;
	struct path segment_path, index_path;
	int file;
	uint32_t index_interval;
	struct index_builder index; /* the caller may add aborted transactions, and set times */

	uint8_t *blocks;
	size_t buffered;
	uint64_t written;
};

/* Close it even if this fails. */
int draft_open(struct draft *draft, struct task *task, const struct log_files *files,
	       int64_t base_offset) MUST_USE;
int draft_add(struct draft *draft, struct slice batch) MUST_USE;

/* Makes both files complete and durable. */
int draft_seal(struct draft *draft, struct segment_summary *summary) MUST_USE;

void draft_close(struct draft *draft);

/* Deletes the files, as far as it can: a start deletes any that are left. */
void draft_discard(struct draft *draft);
