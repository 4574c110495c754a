/*
 * Ethernet, ARP, IPv4, ICMP and TCP for one address on one queue pair. A stack belongs to one
 * thread, does no I/O and reads no clock, so the same code runs on a NIC and in a simulation.
 *
 * A turn gives it the frames that arrived, fires the timers and calls net_flush once. Streams send
 * only in net_flush. Replies that need no connection (ARP, echo, resets, SYN cookies) reach the
 * device from any of the three, so the port transmits after every flush.
 *
 * Addresses and ports are in host byte order. VLAN tags are read and written here, so the device
 * must neither strip nor insert them.
 */
#pragma once

#include "base/byte_queue.h"
#include "base/clock.h"
#include "base/heap.h"
#include "base/timer.h"
#include "dataplane/net/counters.h"
#include "dataplane/net/device.h"
#include "dataplane/transport/stream.h"

#define NET_MIN_MTU 576
#define NET_MAX_MTU 65535
#define NET_SECRET_SIZE 16

struct net_stack;

struct net_options {
	uint32_t address;
	uint8_t prefix_length;
	uint32_t gateway; /* 0 for none */
	uint32_t mtu;	  /* the longest IP packet; a frame is 14 bytes more, or 18 with a VLAN */
	uint16_t vlan;	  /* 0 for none */
	bool announces;	  /* sends gratuitous ARP when the link comes up: one stack of each port */

	/* Keys sequence numbers, cookies and source ports. Fill it with random_secure. */
	uint8_t secret[NET_SECRET_SIZE];

	uint32_t rto_floor_ms;
	uint32_t ack_delay_us;	    /* how long an ACK waits for a reply to carry it */
	uint32_t give_up_ms;	    /* how long sent data may go unacknowledged */
	uint32_t linger_ms;	    /* how long a closed stream may take to finish */
	uint32_t keepalive_idle_ms; /* 0 turns keepalive off */
	uint32_t keepalive_interval_ms;
	uint32_t keepalive_probes;

	uint32_t max_connections;
	uint32_t max_half_open; /* beyond these, SYN cookies */
	uint32_t max_time_wait; /* beyond these, the oldest is forgotten */
	uint32_t receive_bytes; /* the largest window of one connection */
	uint32_t send_bytes;	/* the most that one connection queues */
};

/* A TCP connection, named as its inbound packets name it. */
struct net_flow {
	uint32_t peer_address, local_address;
	uint16_t peer_port, local_port;
};

/* What one stack learned from ARP, for the port's other stacks. */
struct net_neighbor {
	uint32_t address;
	struct mac_address mac;
	bool overheard; /* not addressed to us, so it only updates an entry that exists */
};

/* How a stack works with the others on its port. Either function may be NULL. */
struct net_hooks {
	/* Whether this flow's inbound packets reach this stack. Asked to choose a source port. */
	bool (*owns_flow)(void *context, const struct net_flow *flow);
	/* Pass it to net_learn on each other stack. One that is lost is asked for again. */
	void (*learned)(void *context, const struct net_neighbor *neighbor);
	void *context;
};

/* All borrowed for the stack's life. */
struct net_environment {
	const struct clock *clock;
	struct timers *timers;
	struct span_pool *pool;
	struct heap *heap;
	struct net_device *device;
	struct net_hooks hooks;
};

/* Everything but the address, the prefix and the secret. */
struct net_options net_default_options(void);

/* The link starts down. The message names the option that is wrong. */
int net_create(const struct net_options *options, const struct net_environment *environment,
	       struct net_stack **created, struct error *error) MUST_USE;

/*
 * Resets and frees every connection that is left, and calls no handler: owners end their streams
 * first. The device must still be usable.
 */
void net_destroy(struct net_stack *stack);

/* Borrows the frame. Stream handlers run inside. */
void net_input(struct net_stack *stack, const struct net_input *input);

/* Runs deferred handlers, then sends the turn's data and ACKs together. Returns the work done. */
unsigned net_flush(struct net_stack *stack);

/* Whether another flush has work, as when the device was full. The thread should not sleep. */
bool net_pending(const struct net_stack *stack);

/* While the link is down nothing is sent, and connections wait until they time out. */
void net_set_link(struct net_stack *stack, bool up);

/* Listens on the stack's address or a wildcard. It cannot connect to its own address. */
struct transport *net_transport(struct net_stack *stack);

/* Whether this is another host of the stack's subnet, or the gateway of a /32. */
bool net_on_link(const struct net_stack *stack, uint32_t address);

/* Whether it is on the link, or there is a gateway to try. */
bool net_reaches(const struct net_stack *stack, uint32_t address);

/* Takes what another stack gave to its `learned` hook. */
void net_learn(struct net_stack *stack, const struct net_neighbor *learned);

const struct net_counters *net_counters(const struct net_stack *stack);

struct net_gauges {
	uint32_t connections; /* neither half-open nor in TIME_WAIT */
	uint32_t half_open;
	uint32_t time_wait;
	uint32_t neighbors;
};

struct net_gauges net_gauges(const struct net_stack *stack);

enum net_class {
	NET_CLASS_FLOW,	 /* TCP, or an ICMP error that quotes it: for the flow's own stack */
	NET_CLASS_ARP,	 /* for any one stack, which shares what it learns */
	NET_CLASS_OTHER, /* for any one stack, which answers or counts it */
};

/* For software steering: needs no stack, and checks no checksum. Sets `flow` for a flow only. */
enum net_class net_classify(const uint8_t *frame, size_t size, struct net_flow *flow);
