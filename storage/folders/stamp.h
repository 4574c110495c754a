/* The text file that says whose a folder is, and which log folders were in use with it. */
#pragma once

#include "storage/folders/folders.h"

struct stamp {
	int32_t node_id;
	struct uuid cluster_id; /* zero until the node has joined one */
	struct uuid directory_id;
	char *text; /* the file, which the caller frees */
};

/* -ENOENT if there is none; -EINVAL, with a message, if it cannot be understood. */
int stamp_read(struct task *task, const char *folder, struct stamp *stamp,
	       struct error *error) MUST_USE;
bool stamp_lists_log_folder(const struct stamp *stamp, const char *path);

/* Durable when it returns. */
int stamp_write(struct task *task, const struct folders *folders,
		const struct folder *folder) MUST_USE;
