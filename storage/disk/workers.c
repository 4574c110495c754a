#include "storage/disk/workers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/check.h"

static int list_entries(DIR *folder, struct disk_listing *listing)
{
	for (;;) {
		errno = 0;

		const struct dirent *entry = readdir(folder);
		struct stat status = {.st_mode = S_IFDIR};

		if (!entry)
			return -errno;
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (entry->d_type == DT_DIR ||
		    fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
			disk_listing_add(listing, entry->d_name, status.st_size,
					 S_ISDIR(status.st_mode));
		else if (errno != ENOENT)
			return -errno;
	}
}

static int list(const char *path, struct disk_listing *listing)
{
	DIR *folder = opendir(path);

	if (!folder)
		return -errno;

	int result = list_entries(folder, listing);
	closedir(folder);
	return result;
}

static int measure(const char *path, struct disk_space *space)
{
	struct statvfs status;

	if (statvfs(path, &status) < 0)
		return -errno;
	space->total_bytes = (uint64_t)status.f_blocks * status.f_frsize;
	space->free_bytes = (uint64_t)status.f_bavail * status.f_frsize;
	return 0;
}

static int perform(const struct disk_op *op)
{
	switch (op->verb) {
	case DISK_RESIZE:
		return ftruncate(op->file, (off_t)op->position) < 0 ? -errno : 0;
	case DISK_LOCK:
		return flock(op->file, LOCK_EX | LOCK_NB) < 0 ? -errno : 0;
	case DISK_LIST:
		return list(op->path, op->listing);
	case DISK_SPACE:
		return measure(op->path, op->space);
	default:
		return -EINVAL;
	}
}

static void *work(void *argument)
{
	const struct workers *workers = argument;
	struct worker_reply reply;

	pthread_setname_np(pthread_self(), "millrace-disk");
	while (read(workers->requests[0], &reply.op, sizeof(reply.op)) == sizeof(reply.op)) {
		reply.result = perform(reply.op);
		ASSERT(write(workers->replies[1], &reply, sizeof(reply)) == sizeof(reply));
	}
	return NULL;
}

static void start_threads(struct workers *workers)
{
	pthread_attr_t attributes;
	cpu_set_t cores;
	sigset_t signals;

	sigfillset(&signals);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &signals);
	if (sched_getaffinity(getpid(), sizeof(cores), &cores) == 0)
		pthread_attr_setaffinity_np(&attributes, sizeof(cores), &cores);
	while (workers->thread_count < WORKER_THREADS &&
	       pthread_create(&workers->threads[workers->thread_count], &attributes, work,
			      workers) == 0)
		workers->thread_count++;
	pthread_attr_destroy(&attributes);
}

static void close_pipe(const int ends[2])
{
	close(ends[0]);
	close(ends[1]);
}

static int start(struct workers *workers)
{
	if (pipe2(workers->requests, O_CLOEXEC) < 0)
		return -errno;
	if (pipe2(workers->replies, O_CLOEXEC) < 0) {
		close_pipe(workers->requests);
		return -EMFILE;
	}
	start_threads(workers);
	if (workers->thread_count)
		return 0;
	close_pipe(workers->requests);
	close_pipe(workers->replies);
	return -ENOMEM;
}

static void take_replies(struct uring_op *reading, int size, unsigned flags);

static void dispatch(struct workers *workers)
{
	while (workers->first && workers->out < WORKER_QUEUE) {
		struct disk_op *op = workers->first;

		workers->first = op->reserved[0];
		workers->out++;
		ASSERT(write(workers->requests[1], &op, sizeof(op)) == sizeof(op));
	}
	if (!workers->out || workers->is_reading)
		return;
	workers->is_reading = true;
	workers->reading.done = take_replies;
	io_uring_prep_read(uring_prepare(workers->uring, &workers->reading), workers->replies[0],
			   workers->received, sizeof(workers->received), -1);
}

static void take_replies(struct uring_op *reading, int size, unsigned flags UNUSED)
{
	struct workers *workers = CONTAINER_OF(reading, struct workers, reading);

	for (size_t i = 0; i < MAX(size, 0) / sizeof(struct worker_reply); i++) {
		struct worker_reply reply = workers->received[i];

		workers->out--;
		reply.op->done(reply.op, (int)reply.result);
	}
	workers->is_reading = false;
	dispatch(workers);
}

int workers_submit(struct workers *workers, struct disk_op *op)
{
	int result = workers->thread_count ? 0 : start(workers);

	if (result < 0)
		return result;
	op->reserved[0] = NULL;
	if (workers->first)
		workers->last->reserved[0] = op;
	else
		workers->first = op;
	workers->last = op;
	dispatch(workers);
	return 0;
}

void workers_destroy(struct workers *workers)
{
	if (!workers->thread_count)
		return;
	close(workers->requests[1]);
	for (unsigned i = 0; i < workers->thread_count; i++)
		pthread_join(workers->threads[i], NULL);
	close(workers->requests[0]);
	close_pipe(workers->replies);
}
