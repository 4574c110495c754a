#include "base/uring.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"

static int create(struct uring *uring, unsigned entries, unsigned flags)
{
	struct io_uring_params params = {
		.flags = flags | IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL |
			 IORING_SETUP_TASKRUN_FLAG,
		.cq_entries = 4 * entries,
	};

	return io_uring_queue_init_params(entries, &uring->ring, &params);
}

static const char *mend_for(int code)
{
	switch (code) {
	case -EPERM:
	case -ENOSYS:
		return "set the sysctl kernel.io_uring_disabled to 0, and allow the io_uring calls "
		       "in any seccomp profile";
	case -ENOMEM:
		return "raise the locked-memory limit (ulimit -l)";
	case -EMFILE:
		return "raise the open-file limit (ulimit -n)";
	default:
		return "run Linux 6.1 or later";
	}
}

int uring_init(struct uring *uring, unsigned entries, const cpu_set_t *workers, struct error *error)
{
	*uring = (struct uring){0};

	/* Deferred completions run when we ask, instead of interrupting the poll loop. */
	int result =
		create(uring, entries, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
	if (result < 0)
		return error_set(error, result, "io_uring is not available: %s; %s",
				 strerror(-result), mend_for(result));

	/* Both only make it faster, and the first fails for cores outside our cpuset. */
	if (workers)
		io_uring_register_iowq_aff(&uring->ring, sizeof(*workers), workers);
	io_uring_register_ring_fd(&uring->ring);
	return 0;
}

void uring_destroy(struct uring *uring)
{
	io_uring_queue_exit(&uring->ring);
	free(uring->spill);
}

static struct io_uring_sqe *spill(struct uring *uring)
{
	if (uring->spill_count == uring->spill_capacity) {
		uring->spill_capacity = MAX(2 * uring->spill_capacity, 64);
		uring->spill =
			must_resize(uring->spill, uring->spill_capacity, sizeof(*uring->spill));
	}
	return &uring->spill[uring->spill_count++];
}

struct io_uring_sqe *uring_prepare(struct uring *uring, struct uring_op *op)
{
	struct io_uring_sqe *sqe = uring->spill_count ? NULL : io_uring_get_sqe(&uring->ring);

	if (unlikely(!sqe))
		sqe = spill(uring);
	memset(sqe, 0, sizeof(*sqe));
	/* Kept by liburing's prep functions, which run after this. */
	io_uring_sqe_set_data(sqe, op);
	return sqe;
}

static void unspill(struct uring *uring)
{
	size_t moved = 0;

	for (struct io_uring_sqe *sqe;
	     moved < uring->spill_count && (sqe = io_uring_get_sqe(&uring->ring));)
		*sqe = uring->spill[moved++];
	uring->spill_count -= moved;
	memmove(uring->spill, uring->spill + moved, uring->spill_count * sizeof(*uring->spill));
}

unsigned uring_submit(struct uring *uring)
{
	if (unlikely(uring->spill_count))
		unspill(uring);

	unsigned queued = io_uring_sq_ready(&uring->ring);
	/* If the kernel is short of memory, the entries stay queued for the next turn. */
	if (queued)
		io_uring_submit_and_get_events(&uring->ring);
	return queued;
}

unsigned uring_reap(struct uring *uring, unsigned limit)
{
	struct io_uring *ring = &uring->ring;
	unsigned reaped = 0;

	if (IO_URING_READ_ONCE(*ring->sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW))
		io_uring_get_events(ring);
	for (unsigned count = MIN(io_uring_cq_ready(ring), limit); reaped < count; reaped++) {
		struct io_uring_cqe cqe = ring->cq.cqes[*ring->cq.khead & ring->cq.ring_mask];
		struct uring_op *op = io_uring_cqe_get_data(&cqe);

		io_uring_cq_advance(ring, 1);
		if (op)
			op->done(op, cqe.res, cqe.flags);
	}
	return reaped;
}

void uring_wait(struct uring *uring, uint64_t timeout_ns)
{
	struct __kernel_timespec timeout = {
		.tv_sec = (long long)(timeout_ns / NS_PER_S),
		.tv_nsec = (long long)(timeout_ns % NS_PER_S),
	};
	struct io_uring_cqe *cqe;

	if (unlikely(uring->spill_count))
		uring_submit(uring);
	else
		io_uring_submit_and_wait_timeout(&uring->ring, &cqe, 1, &timeout, NULL);
}
