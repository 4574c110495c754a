/*
 * The ports of a NIC file, driven by DPDK, with one TCP stack for each port on each thread.
 *
 * A process opens its ports once. Each of its threads then makes a port_thread, and polls and
 * flushes it every turn. A connection belongs to one thread for its whole life, whichever queue its
 * packets arrive on. Nothing here shows a DPDK type, so users need none of DPDK's compiler flags.
 */
#pragma once

#include "base/byte_queue.h"
#include "base/clock.h"
#include "base/counters.h"
#include "base/heap.h"
#include "base/timer.h"
#include "dataplane/transport/stream.h"

struct nic_file;
struct ports;
struct port_thread;

/* The process's side. */

/*
 * Starts DPDK and every port. DPDK starts only once in a process, even if this fails. Borrows the
 * file until ports_close. The caller keeps its CPU affinity; DPDK's threads take the control cores.
 */
int ports_open(struct ports **opened, const struct nic_file *file, unsigned thread_count,
	       struct error *error) MUST_USE;

/* Comes last: after every port_thread, and every pool made from ports_memory, is destroyed. */
void ports_close(struct ports *ports);

/*
 * Memory for buffers that may be lent to a stream: within the NICs' reach if any port sends without
 * a copy, and the system's otherwise. Take at most three quarters of the file's `memory` in all.
 */
struct memory ports_memory(struct ports *ports, int numa_node);

/* Ports are numbered in the file's order. */
unsigned ports_count(const struct ports *ports);

/* The port with the narrowest subnet that holds the peer, or the first with a gateway, or -1. */
int ports_route(const struct ports *ports, const struct endpoint *peer);

#define PORT_DEVICE_COUNTERS(X)                                                 \
	X(rx_packets, "Packets that the device received")                       \
	X(tx_packets, "Packets that the device sent")                           \
	X(rx_bytes, "Bytes that the device received")                           \
	X(tx_bytes, "Bytes that the device sent")                               \
	X(rx_missed, "Packets dropped because a receive ring was full")         \
	X(rx_no_buffer, "Times that the driver found no buffer for its ring")   \
	X(rx_errors, "Packets that the device dropped as damaged or too large") \
	X(tx_errors, "Packets that the device failed to send")

struct port_device_counters {
	PORT_DEVICE_COUNTERS(COUNTER_FIELD)
};

extern const struct counter_table port_device_counter_table;

/* The text is the port's, and lives until ports_close. */
struct port_status {
	const char *name;
	const char *device;   /* as the file gives it */
	const char *driver;   /* DPDK's */
	const char *offloads; /* those in use, such as "checksum,tso", or "none" */
	struct endpoint address;
	unsigned prefix_length;
	char mac[sizeof("00:00:00:00:00:00")];
	unsigned mtu, vlan, queues;
	int numa_node; /* -1 if it has none */
	bool link_up;
	uint32_t speed_mbps; /* 0 if unknown */
	struct port_device_counters counters;
};

/* For any thread but a polling one: it may wait for the device. */
void ports_status(struct ports *ports, unsigned index, struct port_status *status);

/* A load and no more, so any thread may ask at any time. */
bool ports_link_up(const struct ports *ports, unsigned port);

/* A thread's side. Only the thread that made a port_thread may use it. */

/* All are the calling thread's, and outlive the port_thread. */
struct port_thread_resources {
	const struct clock *clock;
	struct timers *timers;
	struct heap *heap;
	struct span_pool *spans;
};

/* Call it once for each index below thread_count, on a thread that is already pinned. */
int port_thread_create(struct port_thread **created, struct ports *ports, unsigned index,
		       const struct port_thread_resources *resources, struct error *error) MUST_USE;

/*
 * Call it after ending every stream. It waits until the other threads have called it too, since
 * ports stop as a whole; when it returns, no NIC holds a loan.
 */
void port_thread_destroy(struct port_thread *thread);

/* Hands a burst from each port to its stack. Returns the work done. */
unsigned port_thread_poll(struct port_thread *thread);

/* Sends what the turn produced. Returns the work done. */
unsigned port_thread_flush(struct port_thread *thread);

struct transport *port_thread_transport(struct port_thread *thread, unsigned port);

/* The transport of the port that ports_route chooses, or NULL. */
struct transport *port_thread_route(struct port_thread *thread, const struct endpoint *peer);

/*
 * To sleep, after a turn that did nothing: port_thread_begin_sleep gives the longest that the
 * thread may wait for port_thread_fd to be readable (among other things). Zero means that it must
 * not sleep, and TIMER_NEVER that there is no limit. Unless it gave zero, call
 * port_thread_end_sleep on waking. Never read the descriptor, and poll it one shot at a time: a
 * poll that stays armed while the thread is busy costs a wake-up for every packet.
 */
uint64_t port_thread_begin_sleep(struct port_thread *thread) MUST_USE;
void port_thread_end_sleep(struct port_thread *thread);
int port_thread_fd(const struct port_thread *thread);

/* One group of counters. The values are live, and in the table's order. */
struct port_counter_group {
	const struct counter_table *table;
	const uint64_t *values;
};

#define PORT_COUNTER_GROUPS 2

/* This thread's counters for one port: those of its queue pair, then those of its stack. */
void port_thread_counters(const struct port_thread *thread, unsigned port,
			  struct port_counter_group groups[PORT_COUNTER_GROUPS]);

struct port_gauges {
	uint32_t connections, half_open, time_wait, neighbors; /* of the stack */
	size_t packet_bytes, used_packet_bytes;		       /* of the queue's pool */
};

struct port_gauges port_thread_gauges(const struct port_thread *thread, unsigned port);
