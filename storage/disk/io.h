/*
 * File operations that make a task wait. Each returns 0, or what it says, or a negative errno.
 *
 * A failed sync is always -EIO, whatever the kernel said: the dirty bytes may be gone, so the
 * caller must never take it for a shortage and try again.
 */
#pragma once

#include <errno.h>
#include <limits.h>

#include "base/bytes.h"
#include "storage/disk/task.h"

/* Log folders are refused unless every path under them fits. */
struct path {
	char text[1024];
};

struct path path_join(const char *folder, const char *name);

/* Whether the same call may succeed once there is space, memory or a descriptor. */
static inline bool io_shortage(int result)
{
	return result == -ENOSPC || result == -EDQUOT || result == -EMFILE || result == -ENFILE ||
	       result == -ENOMEM;
}

/* Zeroed memory that suits direct I/O. Release it with free. */
uint8_t *io_allocate_blocks(size_t size) __attribute__((returns_nonnull));

/* Returns the file. `flags` are of enum disk_flag. */
int io_open(struct task *task, const char *path, unsigned flags) MUST_USE;
/* With DISK_DIRECT, and says whether the file system made it buffered instead. */
int io_open_direct(struct task *task, const char *path, unsigned flags, bool *buffered) MUST_USE;
void io_close(struct task *task, int file);

/* Returns the size read, which is short only at the end of the file. */
int io_read(struct task *task, int file, uint64_t position, void *bytes, size_t size) MUST_USE;

/* These write everything. The second changes the vectors. */
int io_write(struct task *task, int file, uint64_t position, struct slice bytes,
	     unsigned flags) MUST_USE;
int io_write_vectors(struct task *task, int file, uint64_t position, struct iovec *vectors,
		     unsigned count, unsigned flags) MUST_USE;

int io_sync(struct task *task, int file) MUST_USE;
int io_resize(struct task *task, int file, uint64_t size) MUST_USE;
int io_allocate(struct task *task, int file, uint64_t position, uint64_t size) MUST_USE;
int io_lock(struct task *task, int file) MUST_USE;
int io_rename(struct task *task, const char *path, const char *new_path) MUST_USE;
int io_list(struct task *task, const char *path, struct disk_listing *listing) MUST_USE;
int io_space(struct task *task, const char *path, struct disk_space *space) MUST_USE;
int io_sync_folder(struct task *task, const char *path) MUST_USE;

/* These three succeed if there is nothing to do. */
int io_make_folder(struct task *task, const char *path) MUST_USE;
int io_remove(struct task *task, const char *path) MUST_USE;
int io_remove_tree(struct task *task, const char *path) MUST_USE;

/* Reads the first `size` bytes, or fewer, into memory that the caller frees. */
int io_load(struct task *task, const char *path, size_t size, struct slice *bytes) MUST_USE;

/* Writes and syncs a whole file, but not its name. */
int io_store(struct task *task, const char *path, struct slice bytes) MUST_USE;

/* What a file is called until it is complete. Any such file may be deleted at a start. */
#define UNFINISHED_SUFFIX ".new"

/* Replaces a file in one step, which is durable once the caller has synced its folder. */
int io_replace(struct task *task, const char *path, struct slice bytes) MUST_USE;

/* A disk, a scheduler and a blocking task, for a thread that is not a shard. It must not move. */
struct blocking_io {
	struct task task;
	struct scheduler scheduler;
	struct disk *own_disk;
};

/* `disk` is NULL for the real one. */
int blocking_io_begin(struct blocking_io *io, struct disk *disk, struct error *error) MUST_USE;
void blocking_io_end(struct blocking_io *io);
