#include "storage/disk/io.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/check.h"

struct path path_join(const char *folder, const char *name)
{
	struct path path;
	int length = snprintf(path.text, sizeof(path.text), "%s/%s", folder, name);

	/* The kernel refuses an empty path, where a shortened one could name another file. */
	if (length < 0 || (size_t)length >= sizeof(path.text))
		path.text[0] = '\0';
	return path;
}

uint8_t *io_allocate_blocks(size_t size)
{
	size = ALIGN_UP(MAX(size, 1), BLOCK_BYTES);

	uint8_t *blocks = aligned_alloc(BLOCK_BYTES, size);
	ASSERT(blocks);
	return memset(blocks, 0, size);
}

struct call {
	struct disk_op op;
	struct task *task;
	int result;
	bool done;
};

static void call_done(struct disk_op *op, int result)
{
	struct call *call = CONTAINER_OF(op, struct call, op);

	call->result = result;
	call->done = true;
	task_wake(call->task);
}

static int make_call(struct call *call)
{
	struct disk *disk = call->task->scheduler->disk;

	call->op.done = call_done;
	disk->submit(disk, &call->op);
	while (!call->done)
		task_wait(call->task);
	return call->result;
}

static int perform(struct task *task, struct disk_op op)
{
	return make_call(&(struct call){.op = op, .task = task});
}

#define PERFORM(task, ...) perform(task, (struct disk_op){.verb = __VA_ARGS__})

int io_open(struct task *task, const char *path, unsigned flags)
{
	return PERFORM(task, DISK_OPEN, .path = path, .flags = flags);
}

int io_open_direct(struct task *task, const char *path, unsigned flags, bool *buffered)
{
	struct call call = {.op = {.verb = DISK_OPEN, .path = path, .flags = flags | DISK_DIRECT},
			    .task = task};
	int result = make_call(&call);

	*buffered = !(call.op.flags & DISK_DIRECT);
	return result;
}

void io_close(struct task *task, int file)
{
	PERFORM(task, DISK_CLOSE, .file = file);
}

int io_read(struct task *task, int file, uint64_t position, void *bytes, size_t size)
{
	struct iovec vector = {bytes, size};

	return PERFORM(task, DISK_READ, .file = file, .position = position, .vectors = &vector,
		       .vector_count = 1);
}

int io_write_vectors(struct task *task, int file, uint64_t position, struct iovec *vectors,
		     unsigned count, unsigned flags)
{
	struct disk_op op = {
		.verb = DISK_WRITE,
		.file = file,
		.position = position,
		.vectors = vectors,
		.vector_count = count,
		.flags = flags,
	};
	int result;

	do
		result = perform(task, op);
	while (result > 0 && disk_op_advance(&op, result));
	return result == 0 ? -EIO : MIN(result, 0);
}

int io_write(struct task *task, int file, uint64_t position, struct slice bytes, unsigned flags)
{
	struct iovec vector = {(void *)bytes.data, bytes.size};

	return bytes.size ? io_write_vectors(task, file, position, &vector, 1, flags) : 0;
}

int io_sync(struct task *task, int file)
{
	return PERFORM(task, DISK_SYNC, .file = file) < 0 ? -EIO : 0;
}

int io_resize(struct task *task, int file, uint64_t size)
{
	return PERFORM(task, DISK_RESIZE, .file = file, .position = size);
}

int io_allocate(struct task *task, int file, uint64_t position, uint64_t size)
{
	return PERFORM(task, DISK_ALLOCATE, .file = file, .position = position, .size = size);
}

int io_lock(struct task *task, int file)
{
	return PERFORM(task, DISK_LOCK, .file = file);
}

int io_rename(struct task *task, const char *path, const char *new_path)
{
	return PERFORM(task, DISK_RENAME, .path = path, .new_path = new_path);
}

int io_list(struct task *task, const char *path, struct disk_listing *listing)
{
	*listing = (struct disk_listing){0};

	int result = PERFORM(task, DISK_LIST, .path = path, .listing = listing);
	if (result < 0)
		disk_listing_free(listing);
	return result;
}

int io_space(struct task *task, const char *path, struct disk_space *space)
{
	return PERFORM(task, DISK_SPACE, .path = path, .space = space);
}

int io_sync_folder(struct task *task, const char *path)
{
	int folder = io_open(task, path, DISK_FOLDER);

	if (folder < 0)
		return folder;

	int result = PERFORM(task, DISK_SYNC, .file = folder, .flags = DISK_FOLDER);
	io_close(task, folder);
	return result < 0 ? -EIO : 0;
}

int io_make_folder(struct task *task, const char *path)
{
	int result = PERFORM(task, DISK_MAKE_FOLDER, .path = path);

	return result == -EEXIST ? 0 : result;
}

int io_remove(struct task *task, const char *path)
{
	int result = PERFORM(task, DISK_REMOVE, .path = path);

	return result == -ENOENT ? 0 : result;
}

int io_remove_tree(struct task *task, const char *path)
{
	struct disk_listing listing;
	int result = io_list(task, path, &listing);

	for (size_t i = 0; result == 0 && i < listing.count; i++) {
		struct path inner = path_join(path, listing.entries[i].name);

		/* Unlinking first removes a symbolic link instead of following it. */
		result = io_remove(task, inner.text);
		if (result == -EISDIR)
			result = io_remove_tree(task, inner.text);
	}
	disk_listing_free(&listing);
	if (result == 0)
		result = PERFORM(task, DISK_REMOVE_FOLDER, .path = path);
	if (result == -ENOTDIR)
		result = io_remove(task, path);
	return result == -ENOENT ? 0 : result;
}

int io_load(struct task *task, const char *path, size_t size, struct slice *bytes)
{
	int file = io_open(task, path, 0);

	*bytes = (struct slice){0};
	if (file < 0)
		return file;

	uint8_t *data = must_allocate(size + 1, 1);
	int result = io_read(task, file, 0, data, size);
	io_close(task, file);
	if (result < 0) {
		free(data);
		return result;
	}
	*bytes = (struct slice){data, result};
	return 0;
}

int io_store(struct task *task, const char *path, struct slice bytes)
{
	int file = io_open(task, path, DISK_WRITABLE | DISK_CREATE | DISK_EMPTY);

	if (file < 0)
		return file;

	int result = io_write(task, file, 0, bytes, 0);
	if (result == 0)
		result = io_sync(task, file);
	io_close(task, file);
	return result;
}

int io_replace(struct task *task, const char *path, struct slice bytes)
{
	char unfinished[sizeof(struct path) + sizeof(UNFINISHED_SUFFIX)];

	snprintf(unfinished, sizeof(unfinished), "%s" UNFINISHED_SUFFIX, path);

	int result = io_store(task, unfinished, bytes);
	return result < 0 ? result : io_rename(task, unfinished, path);
}

int blocking_io_begin(struct blocking_io *io, struct disk *disk, struct error *error)
{
	io->own_disk = NULL;

	int result = disk ? 0 : disk_create_private(&io->own_disk, error);
	if (result < 0)
		return result;
	scheduler_init(&io->scheduler, disk ? disk : io->own_disk);
	io->task = task_blocking(&io->scheduler);
	return 0;
}

void blocking_io_end(struct blocking_io *io)
{
	scheduler_destroy(&io->scheduler);
	if (io->own_disk)
		disk_destroy(io->own_disk);
}
