/*
 * Four threads' worth of ports on fake NICs, stepped by the test's one thread under a fake clock.
 * Every stack echoes on ECHO_PORT. DPDK starts once in a process, so the tests share one rig.
 */
#pragma once

#include "dataplane/port/queue/queue.h"
#include "tests/unit/dataplane/port/fake_nic.h"

#define RIG_THREADS FAKE_NIC_QUEUES
#define ECHO_PORT 7

enum {
	WIDE_PORT,   /* a queue for each thread */
	NARROW_PORT, /* one queue, and a gateway */
	RIG_PORTS,
};

/* The end of a connection that a test opened. It expects back what it sent. */
struct call {
	struct stream *stream;
	size_t wanted, sent, echoed;
	bool connected;
};

struct rig {
	struct nic_file file;
	struct ports *ports;
	struct port_thread *threads[RIG_THREADS];
	bool frozen[RIG_THREADS]; /* such a thread takes no turn */
	unsigned accepted[RIG_THREADS];
	struct clock clock;
	struct timers timers;
	struct heap heap;
	struct memory memory;
	struct span_pool spans;
};

extern struct rig rig;

/* For cmocka: the group's, and then each test's. */
int rig_open(void **state);
int rig_close(void **state);
int rig_reset(void **state);

/* One turn of every thread and peer, a millisecond after the last. */
void rig_turn(void);
void rig_run(unsigned turns);

/* From a thread to the port's peer, and from the peer to the port. They last until rig_reset. */
struct call *rig_call_out(unsigned thread, unsigned port);
struct call *rig_call_in(unsigned port);

/* The byte that a call sends at this position. */
static inline uint8_t call_byte(size_t position)
{
	return (uint8_t)(position * 31 + (position >> 8));
}

void call_send(struct call *call, size_t size);

/* Runs until every call is connected and has had all its bytes back, or fails the test. */
void rig_settle(void);

/* A counter of the port's queues since rig_reset, summed over the threads. */
#define RIG_COUNT(port, name) rig_count(port, offsetof(struct queue_counters, name))
uint64_t rig_count(unsigned port, size_t offset);
