#include "dataplane/net/tcp/reassembly.h"

#include "dataplane/net/stack.h"

#define FIRST_SLOT_COUNT 32

static uint32_t chunk_size(const struct reassembly *reassembly)
{
	return reassembly->stack->env.pool->chunks.buffer_size;
}

static uint32_t chunks_in(const struct reassembly *reassembly, uint32_t bytes)
{
	return bytes >> __builtin_ctz(chunk_size(reassembly));
}

static struct buffer **slot_of(const struct reassembly *reassembly, uint32_t sequence)
{
	return &reassembly->slots[chunks_in(reassembly, sequence) & (reassembly->slot_count - 1)];
}

struct reassembly *reassembly_create(struct net_stack *stack, uint32_t first)
{
	struct reassembly *reassembly = heap_allocate(stack->env.heap, sizeof(*reassembly));

	if (!reassembly)
		return NULL;
	reassembly->stack = stack;
	reassembly->base = ALIGN_DOWN(first, chunk_size(reassembly));
	reassembly->slot_count = reassembly->island_count = 0;
	reassembly->slots = NULL;
	return reassembly;
}

static void empty_slot(struct reassembly *reassembly, struct buffer **slot)
{
	if (!*slot)
		return;
	buffer_put(*slot);
	*slot = NULL;
	reassembly->stack->tcp.receive_chunks--;
}

void reassembly_destroy(struct reassembly *reassembly)
{
	struct heap *heap = reassembly->stack->env.heap;

	for (uint32_t i = 0; i < reassembly->slot_count; i++)
		empty_slot(reassembly, &reassembly->slots[i]);
	heap_free(heap, reassembly->slots);
	heap_free(heap, reassembly);
}

/* Makes the ring long enough to hold this number. */
static bool reach(struct reassembly *reassembly, uint32_t sequence)
{
	uint32_t index = chunks_in(reassembly, sequence - reassembly->base);
	uint32_t count = FIRST_SLOT_COUNT;

	if (index < reassembly->slot_count)
		return true;
	while (count <= index)
		count *= 2;

	struct heap *heap = reassembly->stack->env.heap;
	struct buffer **slots = heap_allocate_zeroed(heap, count * sizeof(*slots));
	if (!slots)
		return false;
	for (uint32_t i = 0; i < reassembly->slot_count; i++) {
		uint32_t at = reassembly->base + i * chunk_size(reassembly);

		slots[chunks_in(reassembly, at) & (count - 1)] = *slot_of(reassembly, at);
	}
	heap_free(heap, reassembly->slots);
	reassembly->slots = slots;
	reassembly->slot_count = count;
	return true;
}

static struct buffer *chunk_for(struct reassembly *reassembly, uint32_t sequence,
				uint32_t *chunk_limit)
{
	if (!reach(reassembly, sequence))
		return NULL;

	struct buffer **slot = slot_of(reassembly, sequence);
	if (!*slot && *chunk_limit > 0 &&
	    (*slot = buffer_get(&reassembly->stack->env.pool->chunks))) {
		--*chunk_limit;
		reassembly->stack->tcp.receive_chunks++;
	}
	return *slot;
}

uint32_t reassembly_store(struct reassembly *reassembly, uint32_t sequence, struct slice bytes,
			  uint32_t chunk_limit)
{
	uint32_t stored = 0;

	while (stored < bytes.size) {
		struct buffer *chunk = chunk_for(reassembly, sequence + stored, &chunk_limit);
		uint32_t offset = (sequence + stored) & (chunk_size(reassembly) - 1);
		uint32_t size = MIN((uint32_t)bytes.size - stored, chunk_size(reassembly) - offset);

		if (!chunk)
			break;
		memcpy(chunk->data + offset, bytes.data + stored, size);
		stored += size;
	}
	reassembly->stack->counters.bytes_buffered += stored;
	return stored;
}

struct slice reassembly_peek(const struct reassembly *reassembly, struct tcp_range range)
{
	uint32_t offset = range.start & (chunk_size(reassembly) - 1);

	return (struct slice){(*slot_of(reassembly, range.start))->data + offset,
			      MIN(range.end - range.start, chunk_size(reassembly) - offset)};
}

void reassembly_release(struct reassembly *reassembly, uint32_t sequence)
{
	for (; sequence - reassembly->base >= chunk_size(reassembly);
	     reassembly->base += chunk_size(reassembly))
		if (reassembly->slots)
			empty_slot(reassembly, slot_of(reassembly, reassembly->base));
}

static bool touch(struct tcp_range a, struct tcp_range b)
{
	return !after(a.start, b.end) && !after(b.start, a.end);
}

bool reassembly_has_room(const struct reassembly *reassembly, struct tcp_range range)
{
	if (reassembly->island_count < REASSEMBLY_MAX_ISLANDS)
		return true;
	for (uint32_t i = 0; i < reassembly->island_count; i++)
		if (touch(reassembly->islands[i], range))
			return true;
	return false;
}

/* Removes the islands that touch the range, and returns it grown by them. */
static struct tcp_range absorb(struct reassembly *reassembly, struct tcp_range range)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < reassembly->island_count; i++) {
		struct tcp_range island = reassembly->islands[i];

		if (touch(island, range))
			range = (struct tcp_range){earlier(island.start, range.start),
						   later(island.end, range.end)};
		else
			reassembly->islands[kept++] = island;
	}
	reassembly->island_count = kept;
	return range;
}

void reassembly_add_island(struct reassembly *reassembly, struct tcp_range range)
{
	range = absorb(reassembly, range);
	memmove(reassembly->islands + 1, reassembly->islands,
		reassembly->island_count++ * sizeof(range));
	reassembly->islands[0] = range;
}

bool reassembly_holds(const struct reassembly *reassembly, struct tcp_range range)
{
	for (uint32_t i = 0; i < reassembly->island_count; i++)
		if (!before(range.start, reassembly->islands[i].start) &&
		    !after(range.end, reassembly->islands[i].end))
			return true;
	return false;
}

bool reassembly_holds_beyond(const struct reassembly *reassembly, uint32_t sequence)
{
	for (uint32_t i = 0; i < reassembly->island_count; i++)
		if (after(reassembly->islands[i].end, sequence))
			return true;
	return false;
}

uint32_t reassembly_join(struct reassembly *reassembly, uint32_t next)
{
	return absorb(reassembly, (struct tcp_range){reassembly->base, next}).end;
}

void reassembly_drop_islands(struct reassembly *reassembly, uint32_t next)
{
	reassembly->island_count = 0;
	for (uint32_t i = 0; i < reassembly->slot_count; i++) {
		uint32_t start = reassembly->base + i * chunk_size(reassembly);

		if (!before(start, next))
			empty_slot(reassembly, slot_of(reassembly, start));
	}
}
