/*
 * Which thread owns a TCP flow. The answer is a function of the flow alone: the Toeplitz hash of
 * its inbound packets, looked up in a table. A NIC that is given the same key and table agrees with
 * it, and whatever a NIC does instead costs a hand-off between threads, never a connection.
 */
#pragma once

#include "dataplane/net/net.h"

#define STEERING_KEY_MAX 64
#define STEERING_TABLE_MAX 2048
#define STEERING_TUPLE_BYTES 12

struct steering {
	unsigned thread_count, queue_count;
	unsigned table_size; /* a power of two */
	uint8_t key[STEERING_KEY_MAX];
	uint8_t threads[STEERING_TABLE_MAX];
	/* The hash is linear, so it is the XOR of what each byte of the tuple gives alone. */
	uint32_t byte_hashes[STEERING_TUPLE_BYTES][256];
};

/* Starts with a key that hashes both directions of a flow alike. */
void steering_init(struct steering *steering, unsigned thread_count, unsigned queue_count);

/* For a NIC that keeps a key of its own. It has at least 16 bytes. */
void steering_set_key(struct steering *steering, const uint8_t *key, size_t size);

/* Matches the size of a NIC's table. False, with no change, for one that cannot be matched. */
bool steering_set_table_size(struct steering *steering, unsigned size);

uint32_t steering_hash(const struct steering *steering, const struct net_flow *flow);

static inline unsigned steering_owner(const struct steering *steering, const struct net_flow *flow)
{
	return steering->threads[steering_hash(steering, flow) & (steering->table_size - 1)];
}

/* Thread N polls queue N. A thread beyond the last queue is served by this one's thread. */
static inline unsigned steering_queue(const struct steering *steering, unsigned thread)
{
	return thread % steering->queue_count;
}

/* What the NIC's table should hold. */
static inline unsigned steering_table_queue(const struct steering *steering, unsigned entry)
{
	return steering_queue(steering, steering->threads[entry]);
}
