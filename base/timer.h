/*
 * A hierarchical timing wheel for one thread. Arming and cancelling cost O(1), and a waiting timer
 * costs nothing. A timer never fires early, and is due at most one tick (66 us) late.
 */
#pragma once

#include "base/list.h"

#define TIMER_LEVELS 8
#define TIMER_SLOTS 64
#define TIMER_NEVER UINT64_MAX

/* Zero it and set `fire` before use. It is no longer armed when `fire` runs. */
struct timer {
	struct link link;
	uint64_t deadline_ns;
	void (*fire)(struct timer *timer);
};

struct timers {
	uint64_t tick;	  /* every slot before this has been emptied */
	uint64_t next_ns; /* nothing is due before this */
	struct list due;
	uint64_t occupied[TIMER_LEVELS]; /* a bit a slot; may be stale after a cancel */
	struct list slots[TIMER_LEVELS][TIMER_SLOTS];
};

void timers_init(struct timers *timers, uint64_t now_ns);

/* Moves the timer if it is already armed. */
void timer_arm(struct timers *timers, struct timer *timer, uint64_t deadline_ns);

static inline void timer_cancel(struct timer *timer)
{
	link_remove(&timer->link);
}

static inline bool timer_armed(const struct timer *timer)
{
	return link_listed(&timer->link);
}

/* Fires at most `limit` due timers, and returns how many. */
unsigned timers_fire(struct timers *timers, uint64_t now_ns, unsigned limit);

/* When timers_fire should next be called, or TIMER_NEVER. It may find nothing due then. */
static inline uint64_t timers_next_ns(const struct timers *timers)
{
	return timers->next_ns;
}
