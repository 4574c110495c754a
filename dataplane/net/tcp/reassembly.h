/*
 * Received bytes that the handler has not taken: refused ones, and those beyond a gap.
 *
 * A byte's sequence number fixes its chunk and its place in it, so however a peer cuts or orders
 * its segments, a connection holds no more than its window. A connection has one of these only
 * while it holds bytes.
 */
#pragma once

#include "dataplane/net/net.h"
#include "dataplane/net/tcp/sequence.h"

#define REASSEMBLY_MAX_ISLANDS 64

struct reassembly {
	struct net_stack *stack;
	uint32_t base; /* where the lowest chunk starts */
	uint32_t slot_count;
	struct buffer **slots; /* a ring; NULL where no byte is held */

	/* What is held beyond a gap. None touch, and the latest to grow is first, as in a SACK. */
	uint32_t island_count;
	struct tcp_range islands[REASSEMBLY_MAX_ISLANDS];
};

/* For bytes from `first` on. NULL when the heap is full. */
struct reassembly *reassembly_create(struct net_stack *stack, uint32_t first);
void reassembly_destroy(struct reassembly *reassembly);

/* Copies as much as fits in the chunks it has and `chunk_limit` more, and returns how much. */
uint32_t reassembly_store(struct reassembly *reassembly, uint32_t sequence, struct slice bytes,
			  uint32_t chunk_limit);

/* The stored bytes from the start of the range, up to its end or that of their chunk. */
struct slice reassembly_peek(const struct reassembly *reassembly, struct tcp_range range);

/* Gives back the chunks that are wholly before this number. */
void reassembly_release(struct reassembly *reassembly, uint32_t sequence);

/* False when the range would be one island too many. */
bool reassembly_has_room(const struct reassembly *reassembly, struct tcp_range range);
void reassembly_add_island(struct reassembly *reassembly, struct tcp_range range);
bool reassembly_holds(const struct reassembly *reassembly, struct tcp_range range);
bool reassembly_holds_beyond(const struct reassembly *reassembly, uint32_t sequence);

/* Removes the islands that in-order data up to `next` has reached. Returns its new end. */
uint32_t reassembly_join(struct reassembly *reassembly, uint32_t next);

/* Removes every island, and gives back the chunks that hold nothing before `next`. */
void reassembly_drop_islands(struct reassembly *reassembly, uint32_t next);
