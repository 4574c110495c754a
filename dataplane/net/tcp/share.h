/*
 * How a stack shares the thread's pool, so that no use of it can starve another.
 *
 * Anyone may draw on the pool while more than a quarter is free. The last quarter is kept for
 * whichever of sending and receiving holds less than an eighth. Out-of-order data, which the peer
 * can send again, stops an eighth sooner.
 */
#pragma once

#include "dataplane/net/stack.h"

/* A peer that merely stops reading leaves less than this in its send queue. */
#define HOARD_BYTES (8 * KIB)

static inline uint32_t share_excess(uint32_t amount, uint32_t level)
{
	return amount > level ? amount - level : 0;
}

/* How many more chunks a direction that has `held` may take. */
static inline uint32_t share_of(struct net_stack *stack, uint32_t held)
{
	uint32_t available = buffer_pool_available(&stack->env.pool->chunks);
	uint32_t eighth = stack->env.pool->chunks.count / 8;

	return MAX(share_excess(available, 2 * eighth), MIN(available, share_excess(eighth, held)));
}

static inline uint32_t share_for_sending(struct net_stack *stack)
{
	return MIN(share_of(stack, stack->tcp.send_spans),
		   stack->env.pool->count - stack->env.pool->used);
}

static inline uint32_t share_for_receiving(struct net_stack *stack)
{
	return share_of(stack, stack->tcp.receive_chunks);
}

static inline uint32_t share_for_reordering(struct net_stack *stack)
{
	struct buffer_pool *chunks = &stack->env.pool->chunks;

	return share_excess(buffer_pool_available(chunks), chunks->count / 8 * 3);
}

/* While it is, a writer may queue a little that cannot be sent yet. */
static inline bool share_plentiful(const struct net_stack *stack)
{
	return stack->env.pool->chunks.free_count > stack->env.pool->chunks.count / 2;
}
