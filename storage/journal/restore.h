/* Writes what a journal holds of one segment back into its file. */
#pragma once

#include "storage/disk/io.h"

struct fragment {
	const uint8_t *bytes;
	uint32_t position, size;
};

/*
 * The fragments are in the journal's order, and may overlap, or leave gaps where bulk data went
 * straight to the segment. Every such write below `trusted` is known to have completed.
 */
int restore_segment(struct task *task, const char *path, const struct fragment *fragments,
		    size_t count, uint32_t trusted) MUST_USE;
