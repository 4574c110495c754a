/*
 * Tasks: work of many steps, such as opening, rolling or recovering a log, written as plain
 * functions that wait. Each runs on a stack of its own, on the scheduler's thread, and gives way
 * only where it waits. So nothing changes between two waits, and anything may change across one.
 *
 * Appends, commit rounds and reads of the tail never use a task.
 */
#pragma once

#include "base/list.h"
#include "storage/disk/disk.h"

/* A queue whose tasks start in order, at most `width` at a time, which bounds stacks and files. */
struct lane {
	struct link link;
	struct scheduler *scheduler;
	struct list queued;
	unsigned running, width;
};

struct scheduler {
	struct disk *disk;
	struct list ready;	/* tasks to resume */
	struct list open_lanes; /* those that may have a task to start */
	struct fiber *spare;
	struct fiber *home;
	size_t tasks; /* queued or running */
};

/* Zero it and set `run`. */
struct task {
	void (*run)(struct task *task);
	/* Optional. Runs after `run`, off its stack, and may free or start the task. */
	void (*finished)(struct task *task);

	struct link link;
	struct lane *lane; /* NULL when idle */
	struct scheduler *scheduler;
	struct fiber *fiber; /* NULL until it begins */
	bool woken;
};

void scheduler_init(struct scheduler *scheduler, struct disk *disk);
void scheduler_destroy(struct scheduler *scheduler);

/* Starts or resumes at most `limit` tasks, and returns how many. */
unsigned scheduler_run(struct scheduler *scheduler, unsigned limit);

/* A task on the caller's own stack, whose waits block the thread and run the other tasks. */
static inline struct task task_blocking(struct scheduler *scheduler)
{
	return (struct task){.scheduler = scheduler};
}

void lane_init(struct lane *lane, struct scheduler *scheduler, unsigned width);

/* Queues a task that is idle, or moves one that has not begun. */
void task_start(struct task *task, struct lane *lane);

static inline bool task_busy(const struct task *task)
{
	return task->lane != NULL;
}

static inline bool task_begun(const struct task *task)
{
	return task->fiber != NULL;
}

/* Waits for task_wake. It may return early, so call it in a loop that tests a condition. */
void task_wait(struct task *task);

/* Does nothing to a task that is idle or has not begun. */
void task_wake(struct task *task);

/* Lets the thread's other work run. */
void task_yield(struct task *task);

/* Tasks that wait for the same event, in a list of their own. */
void task_wait_in(struct task *task, struct list *waiters);
void task_wake_all(struct list *waiters);

/* Calls `each` for every index below `count`, in `width` tasks. Stops at the first failure. */
int task_fan_out(struct task *task, size_t count, unsigned width,
		 int (*each)(struct task *task, size_t index, void *context), void *context);
