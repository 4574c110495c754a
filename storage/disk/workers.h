/*
 * Threads for the few calls that io_uring lacks on the kernels that we support. They start on first
 * use, and run where the process's main thread may. Requests travel through pipes, so the thread
 * that submits them takes no lock, and its ring tells it of their completion.
 */
#pragma once

#include <pthread.h>

#include "base/uring.h"
#include "storage/disk/disk.h"

#define WORKER_THREADS 4
/* Few enough that neither pipe can fill, even at the kernel's smallest pipe size. */
#define WORKER_QUEUE 128

struct worker_reply {
	struct disk_op *op;
	intptr_t result;
};

struct workers {
	struct uring *uring;
	int requests[2], replies[2];
	pthread_t threads[WORKER_THREADS];
	unsigned thread_count;
	unsigned out;		      /* with the threads */
	struct disk_op *first, *last; /* waiting for room */
	struct uring_op reading;      /* out whenever a request is */
	bool is_reading;
	struct worker_reply received[WORKER_QUEUE];
};

/* Returns 0, or a negative errno having kept nothing. */
int workers_submit(struct workers *workers, struct disk_op *op) MUST_USE;

/* Waits for the requests that the threads have begun. */
void workers_destroy(struct workers *workers);
