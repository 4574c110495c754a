/* One thread's kernel-socket transport listening on loopback, and owners that record everything. */
#pragma once

#include "dataplane/transport/sockets.h"
#include "tests/unit/unit.h"

#define RIG_ENDS 128
#define RIG_CHUNK_SIZE 4096

/* Owns a stream. Byte n in either direction is pattern_at(n), and is checked as it is taken. */
struct end {
	struct stream *stream;
	size_t received, receive_limit; /* it pauses at the limit */
	size_t written, write_goal;	/* it writes towards the goal whenever it may */
	bool connected, ended;
	int error;
};

struct rig {
	struct uring uring;
	struct clock clock; /* moves only when a test moves it */
	struct timers timers;
	struct heap heap;
	struct memory memory;
	struct span_pool pool;
	struct sockets *sockets;
	struct transport *transport;
	struct acceptor acceptor;
	int claim;
	bool refusing;
	struct end accepted[RIG_ENDS];
	size_t accepted_count;
};

/* Zero takes a roomy default. */
struct rig_options {
	const char *host;
	uint32_t chunks, max_connections, receive_buffer_size, receive_buffer_count;
};

/* NULL when the machine lacks the host's address. */
struct rig *rig_start(struct rig_options options);
/* Also checks that everything went back to the heap and the pool. */
void rig_stop(struct rig *rig);

/* Returns the work done. A turn that finds none sleeps a little. */
unsigned rig_turn(struct rig *rig);
/* Turns until several in a row find nothing to do. */
void rig_settle(struct rig *rig);

/* The deadline only turns a hang into a failure. */
#define RIG_UNTIL(rig, condition)                                                       \
	for (uint64_t deadline_ns = clock_monotonic_ns() + 60 * NS_PER_S; !(condition); \
	     rig_turn(rig))                                                             \
	assert_true(clock_monotonic_ns() < deadline_ns)

/* Starts connecting `end` to the rig's port on `host`. */
void rig_dial(struct rig *rig, struct end *end, const char *host);
/* Connects `client`, and returns the accepted end. */
struct end *rig_pair(struct rig *rig, struct end *client);
/* Connects a plain blocking socket, which the rig has yet to accept. */
int rig_plain_client(struct rig *rig);

uint8_t pattern_at(size_t position);
void end_write(struct end *end, size_t size);
void end_take(struct end *end, size_t size);
