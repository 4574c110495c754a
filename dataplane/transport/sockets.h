/*
 * Streams over kernel sockets, on one thread's io_uring.
 *
 * An idle stream holds no buffer. A paused one holds at most one, and when every buffer is held the
 * others still receive. A stream takes little more from its writer than the kernel has room for, so
 * a peer that never reads holds a few chunks of the span pool. Writers that the pool refused hear
 * `writable` in the order in which they were refused.
 *
 * A turn is: uring_reap, timers_fire, the owner's work, sockets_flush, uring_submit.
 */
#pragma once

#include "base/byte_queue.h"
#include "base/clock.h"
#include "base/counters.h"
#include "base/heap.h"
#include "base/timer.h"
#include "base/uring.h"
#include "dataplane/transport/stream.h"

#define SOCKETS_COUNTERS(X)                                                                   \
	X(accepted, "Connections accepted")                                                   \
	X(connected, "Outbound connections established")                                      \
	X(refused, "Connections reset at once, at the connection or memory limit")            \
	X(accept_errors, "Times that accepting failed and paused, as at the open-file limit") \
	X(failed, "Connections that were refused, were reset or timed out")                   \
	X(close_timeouts, "Closed connections whose peer did not finish in time")             \
	X(receives, "Receives that brought bytes")                                            \
	X(received_bytes, "Bytes received")                                                   \
	X(unbuffered_receives, "Receives made by system call, as no receive buffer was free") \
	X(pauses, "Times that a stream's owner took less than had arrived")                   \
	X(sends, "Sends completed")                                                           \
	X(sent_bytes, "Bytes sent")                                                           \
	X(pool_waits, "Writes that came up short for want of send buffers")

struct sockets_counters {
	SOCKETS_COUNTERS(COUNTER_FIELD)
};

extern const struct counter_table sockets_counter_table;

/* What it points to is borrowed until sockets_destroy. */
struct sockets_config {
	struct uring *uring;
	const struct clock *clock;
	struct timers *timers;
	struct heap *heap;
	struct span_pool *span_pool;
	struct memory *memory;	  /* for the receive buffers */
	uint32_t max_connections; /* inbound and outbound together */

	/* Zero takes the default. */
	uint32_t receive_buffer_size;  /* 64 KiB */
	uint32_t receive_buffer_count; /* 128; a power of two, at most 32768 */
	uint64_t close_timeout_ns;     /* 5 s */
};

struct sockets;

int sockets_create(const struct sockets_config *config, struct sockets **created,
		   struct error *error) MUST_USE;

/*
 * Stops listening and resets every stream that is left, with no call to its handler. It reaps the
 * ring until the kernel lets go, so the ring's other users may get completions. Accepts NULL.
 * To stop in order: unlisten, close each stream, turn until sockets_stream_count is 0, destroy.
 */
void sockets_destroy(struct sockets *sockets);

struct transport *sockets_transport(struct sockets *sockets);

/* Once a turn, before uring_submit. It may call handlers. Returns the work done. */
unsigned sockets_flush(struct sockets *sockets);

/* Includes those that are still closing. */
uint32_t sockets_stream_count(const struct sockets *sockets);

const struct sockets_counters *sockets_counters(const struct sockets *sockets);

/*
 * Reserves an address for this process. Listeners share their port, so that every thread can have
 * one, and without a claim they would share it with another process too. Call it once, before any
 * thread listens, and keep the claim until they have all stopped.
 *
 * Port 0 is replaced with a free one. A busy port blocks for up to a second, as the sockets of a
 * killed process outlive it briefly. Returns a descriptor, whose close ends the claim, or a
 * negative errno.
 */
int sockets_claim(struct endpoint *address, struct error *error) MUST_USE;
