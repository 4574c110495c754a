/*
 * One thread's io_uring, shared by its disk and its kernel sockets. A turn makes no system call
 * unless something was queued or the kernel has a completion to finish.
 */
#pragma once

#include <liburing.h>
#include <sched.h>

#include "base/error.h"

/* Part of the object that waits. It stays alive until its last completion. */
struct uring_op {
	void (*done)(struct uring_op *op, int result, unsigned cqe_flags);
};

struct uring {
	struct io_uring ring;
	/* Entries that found the submission queue full, oldest first. */
	struct io_uring_sqe *spill;
	size_t spill_count, spill_capacity;
};

/* Call it on the thread that will use the ring. `workers` may be NULL: where io-wq may run. */
int uring_init(struct uring *uring, unsigned entries, const cpu_set_t *workers,
	       struct error *error) MUST_USE;
void uring_destroy(struct uring *uring);

/*
 * A zeroed entry whose completion goes to `op`, or nowhere if that is NULL. Never fails. Fill it
 * in before asking for another. Do not link entries: a chain may be split between submissions.
 */
struct io_uring_sqe *uring_prepare(struct uring *uring, struct uring_op *op);

/* Each returns how many entries it handled. */
unsigned uring_submit(struct uring *uring);
unsigned uring_reap(struct uring *uring, unsigned limit);

/* Submits, then sleeps until a completion, a signal or the timeout. */
void uring_wait(struct uring *uring, uint64_t timeout_ns);
