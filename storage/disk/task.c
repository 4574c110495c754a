#include "storage/disk/task.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/check.h"

/* Only the pages that a task touches become resident. */
#define STACK_BYTES (512 * KIB)
#define GUARD_BYTES (64 * KIB)
#define BLOCKING_BURST 64

/* Defined only when a sanitizer is linked in, which must be told when the stack changes. */
void __sanitizer_start_switch_fiber(void **saved, const void *stack, size_t size)
	__attribute__((weak));
void __sanitizer_finish_switch_fiber(void *saved, const void **old_stack, size_t *old_size)
	__attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *memory, size_t size) __attribute__((weak));

struct fiber {
	ucontext_t context;
	struct fiber *next;
	struct task *task; /* NULL once it has run */
	const void *stack;
	size_t stack_size;
};

/* makecontext cannot pass a pointer. */
static __thread struct fiber *entering;

/* Not swapcontext, which AddressSanitizer intercepts and warns of. */
static void switch_fiber(struct fiber *from, const struct fiber *to)
{
	volatile bool resumed = false;
	void *saved = NULL;

	getcontext(&from->context);
	if (resumed) {
		if (__sanitizer_finish_switch_fiber)
			__sanitizer_finish_switch_fiber(saved, NULL, NULL);
		return;
	}
	resumed = true;
	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(&saved, to->stack, to->stack_size);
	setcontext(&to->context);
}

static void fiber_main(void)
{
	struct fiber *fiber = entering;
	struct fiber *home = fiber->task->scheduler->home;

	if (__sanitizer_finish_switch_fiber)
		__sanitizer_finish_switch_fiber(NULL, &home->stack, &home->stack_size);
	for (;;) {
		fiber->task->run(fiber->task);
		fiber->task = NULL;
		switch_fiber(fiber, home);
	}
}

static void fiber_init(struct fiber *fiber)
{
	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){.ss_sp = (void *)fiber->stack, .ss_size = STACK_BYTES};
	makecontext(&fiber->context, fiber_main, 0);
}

static struct fiber *fiber_get(struct scheduler *scheduler)
{
	struct fiber *fiber = scheduler->spare;

	if (fiber) {
		scheduler->spare = fiber->next;
		return fiber;
	}
	uint8_t *region = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	ASSERT(region != MAP_FAILED && mprotect(region, GUARD_BYTES, PROT_NONE) == 0);
	fiber = must_allocate(1, sizeof(*fiber));
	fiber->stack = region + GUARD_BYTES;
	fiber->stack_size = STACK_BYTES;
	fiber_init(fiber);
	return fiber;
}

void scheduler_init(struct scheduler *scheduler, struct disk *disk)
{
	*scheduler =
		(struct scheduler){.disk = disk, .home = must_allocate(1, sizeof(struct fiber))};
	list_init(&scheduler->ready);
	list_init(&scheduler->open_lanes);
}

void scheduler_destroy(struct scheduler *scheduler)
{
	while (scheduler->spare) {
		struct fiber *fiber = scheduler->spare;

		scheduler->spare = fiber->next;
		if (__asan_unpoison_memory_region)
			__asan_unpoison_memory_region(fiber->stack, STACK_BYTES);
		munmap((uint8_t *)fiber->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
		free(fiber);
	}
	free(scheduler->home);
}

void lane_init(struct lane *lane, struct scheduler *scheduler, unsigned width)
{
	*lane = (struct lane){.scheduler = scheduler, .width = MAX(width, 1)};
	list_init(&lane->queued);
}

static void review_lane(struct lane *lane)
{
	link_remove(&lane->link);
	if (lane->running < lane->width && !list_empty(&lane->queued))
		list_append(&lane->scheduler->open_lanes, &lane->link);
}

void task_start(struct task *task, struct lane *lane)
{
	struct lane *before = task->lane;

	ASSERT(!task_begun(task));
	if (before == lane)
		return;
	link_remove(&task->link);
	if (before)
		review_lane(before);
	else
		lane->scheduler->tasks++;
	task->lane = lane;
	task->scheduler = lane->scheduler;
	list_append(&lane->queued, &task->link);
	review_lane(lane);
}

static void finish(struct scheduler *scheduler, struct task *task)
{
	link_remove(&task->link);
	task->fiber->next = scheduler->spare;
	scheduler->spare = task->fiber;
	scheduler->tasks--;
	task->fiber = NULL;
	task->lane->running--;
	review_lane(task->lane);
	task->lane = NULL;
	if (task->finished)
		task->finished(task);
}

static void begin_next(struct scheduler *scheduler, struct lane *lane)
{
	struct task *task = CONTAINER_OF(list_pop(&lane->queued), struct task, link);

	lane->running++;
	review_lane(lane);
	task->fiber = fiber_get(scheduler);
	task->fiber->task = task;
	list_append(&scheduler->ready, &task->link);
}

unsigned scheduler_run(struct scheduler *scheduler, unsigned limit)
{
	unsigned count = 0;

	for (; count < limit; count++) {
		struct link *link = list_first(&scheduler->open_lanes);

		if (link)
			begin_next(scheduler, CONTAINER_OF(link, struct lane, link));
		link = list_pop(&scheduler->ready);
		if (!link)
			break;

		struct task *task = CONTAINER_OF(link, struct task, link);
		entering = task->fiber;
		switch_fiber(scheduler->home, task->fiber);
		if (!task->fiber->task)
			finish(scheduler, task);
		else if (task->woken)
			break; /* it yielded */
	}
	return count + (count < limit && !list_empty(&scheduler->ready));
}

void task_wait(struct task *task)
{
	struct scheduler *scheduler = task->scheduler;

	if (task->fiber) {
		switch_fiber(task->fiber, scheduler->home);
	} else {
		while (!task->woken)
			if (!scheduler_run(scheduler, BLOCKING_BURST))
				scheduler->disk->wait(scheduler->disk);
	}
	task->woken = false;
}

void task_wake(struct task *task)
{
	if (task->fiber && !link_listed(&task->link))
		list_append(&task->scheduler->ready, &task->link);
	else if (!task->fiber && !task->run)
		task->woken = true;
}

void task_yield(struct task *task)
{
	task->woken = true;
	task_wake(task);
	task_wait(task);
}

struct waiter {
	struct link link;
	struct task *task;
};

void task_wait_in(struct task *task, struct list *waiters)
{
	struct waiter *waiter = must_allocate(1, sizeof(*waiter));

	waiter->task = task;
	list_append(waiters, &waiter->link);
	task_wait(task);
	link_remove(&waiter->link);
	free(waiter);
}

void task_wake_all(struct list *waiters)
{
	for (struct link *link; (link = list_pop(waiters));)
		task_wake(CONTAINER_OF(link, struct waiter, link)->task);
}

struct fan {
	struct task *parent;
	struct lane lane;
	size_t next, count;
	unsigned left;
	int result;
	int (*each)(struct task *task, size_t index, void *context);
	void *context;
};

static void fan_run(struct task *task)
{
	struct fan *fan = CONTAINER_OF(task->lane, struct fan, lane);

	while (fan->next < fan->count && fan->result == 0) {
		int result = fan->each(task, fan->next++, fan->context);

		if (result < 0 && fan->result == 0)
			fan->result = result;
	}
	if (--fan->left == 0)
		task_wake(fan->parent);
}

int task_fan_out(struct task *task, size_t count, unsigned width,
		 int (*each)(struct task *task, size_t index, void *context), void *context)
{
	struct fan fan = {.parent = task, .count = count, .each = each, .context = context};
	struct task *children = must_allocate(width, sizeof(*children));

	lane_init(&fan.lane, task->scheduler, width);
	for (; fan.left < MIN(width, count); fan.left++) {
		children[fan.left].run = fan_run;
		task_start(&children[fan.left], &fan.lane);
	}
	while (fan.left)
		task_wait(task);
	free(children);
	return fan.result;
}
