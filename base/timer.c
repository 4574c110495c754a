#include "base/timer.h"

#define TICK_BITS 16
#define SLOT_BITS 6
#define LAST_TICK (UINT64_MAX >> TICK_BITS)

_Static_assert(TICK_BITS + SLOT_BITS * TIMER_LEVELS == 64, "the wheel covers every deadline");

void timers_init(struct timers *timers, uint64_t now_ns)
{
	timers->tick = now_ns >> TICK_BITS;
	timers->next_ns = TIMER_NEVER;
	list_init(&timers->due);
	for (unsigned level = 0; level < TIMER_LEVELS; level++) {
		timers->occupied[level] = 0;
		for (unsigned slot = 0; slot < TIMER_SLOTS; slot++)
			list_init(&timers->slots[level][slot]);
	}
}

static uint64_t slot_start(const struct timers *timers, unsigned level, unsigned slot)
{
	unsigned shift = level * SLOT_BITS;

	return (timers->tick >> shift >> SLOT_BITS << SLOT_BITS | slot) << shift;
}

/* A timer waits at the highest level whose digit differs between its tick and the present. */
static void place(struct timers *timers, struct timer *timer)
{
	uint64_t tick = MIN((timer->deadline_ns >> TICK_BITS) + 1, LAST_TICK);

	if (tick <= timers->tick) {
		list_append(&timers->due, &timer->link);
		timers->next_ns = 0;
		return;
	}
	unsigned level = (63 - (unsigned)__builtin_clzll(tick ^ timers->tick)) / SLOT_BITS;
	unsigned slot = tick >> (level * SLOT_BITS) & (TIMER_SLOTS - 1);

	list_append(&timers->slots[level][slot], &timer->link);
	timers->occupied[level] |= UINT64_C(1) << slot;
	timers->next_ns = MIN(timers->next_ns, slot_start(timers, level, slot) << TICK_BITS);
}

void timer_arm(struct timers *timers, struct timer *timer, uint64_t deadline_ns)
{
	link_remove(&timer->link);
	timer->deadline_ns = deadline_ns;
	place(timers, timer);
}

/* Empties each slot that has begun into lower levels or the due list. Returns the next start. */
static uint64_t advance(struct timers *timers, uint64_t now_tick)
{
	for (unsigned level = 0; level < TIMER_LEVELS;) {
		if (!timers->occupied[level]) {
			level++;
			continue;
		}
		unsigned slot = (unsigned)__builtin_ctzll(timers->occupied[level]);
		uint64_t start = slot_start(timers, level, slot);

		if (start > now_tick) {
			timers->tick = MAX(timers->tick, now_tick);
			return start << TICK_BITS;
		}
		timers->tick = start;
		timers->occupied[level] &= ~(UINT64_C(1) << slot);
		for (struct link *link; (link = list_pop(&timers->slots[level][slot]));)
			place(timers, CONTAINER_OF(link, struct timer, link));
		level = 0;
	}
	timers->tick = MAX(timers->tick, now_tick);
	return TIMER_NEVER;
}

unsigned timers_fire(struct timers *timers, uint64_t now_ns, unsigned limit)
{
	unsigned fired = 0;

	if (now_ns < timers->next_ns)
		return 0;
	timers->next_ns = advance(timers, now_ns >> TICK_BITS);
	for (struct link *link; fired < limit && (link = list_pop(&timers->due)); fired++) {
		struct timer *timer = CONTAINER_OF(link, struct timer, link);

		timer->fire(timer);
	}
	if (!list_empty(&timers->due))
		timers->next_ns = 0;
	return fired;
}
