/*
 * ARP (RFC 826) and the table of neighbors. An entry ages only when it is used: the first packet
 * after it has gone stale still leaves by the old mapping, and starts a check of it.
 */
#pragma once

#include "base/hash_table.h"
#include "dataplane/net/net.h"

struct neighbor {
	uint64_t fresh_until_ns; /* TIMER_NEVER while requests are going out */
	struct mac_address mac;
	bool resolved;
	uint8_t requests; /* unanswered */
	uint32_t address;
	uint32_t users;
	struct net_stack *stack;
	struct list waiting; /* connections with something to send, while unresolved */
	struct timer timer;
	struct hash_link hash_link;
	struct link unused_link;
};

struct arp {
	struct hash_table table;
	struct list unused; /* entries with no user, the oldest first */
	uint32_t unused_count;
	uint8_t announcements_left;
	struct timer announce_timer;
};

void arp_init(struct net_stack *stack);
void arp_destroy(struct net_stack *stack);
void arp_input(struct net_stack *stack, const uint8_t *message, size_t size);
void arp_link_up(struct net_stack *stack);

/* `guess`, if given, serves an unresolved entry until ARP answers. NULL when the heap is full. */
struct neighbor *neighbor_acquire(struct net_stack *stack, uint32_t address,
				  const struct mac_address *guess);
void neighbor_release(struct neighbor *neighbor);

void neighbor_check(struct neighbor *neighbor);

/* Whether `mac` may be used. May send a request. */
static inline bool neighbor_usable(struct neighbor *neighbor, uint64_t now_ns)
{
	if (unlikely(now_ns >= neighbor->fresh_until_ns))
		neighbor_check(neighbor);
	return neighbor->resolved;
}
