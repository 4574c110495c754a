/*
 * One thread's share of one port: its stack, its buffers, and the device's queue pair if there are
 * enough to go round. A thread without one receives and sends through another's.
 */
#pragma once

#include "base/mailbox.h"
#include "dataplane/port/state.h"

#define QUEUE_COUNTERS(X)                                                                 \
	X(received_packets, "Packets taken from the device's queue")                      \
	X(sent_packets, "Packets given to the device's queue")                            \
	X(sent_tso, "Packets for the device to segment")                                  \
	X(sent_loans, "Buffers that were sent without a copy")                            \
	X(received_chains, "Packets that came in several buffers, by LRO or scatter")     \
	X(steered_packets, "Packets passed to the thread that owns their connection")     \
	X(relayed_packets, "Packets sent through another thread's queue")                 \
	X(device_full, "Times that the stack had to wait for room to send")               \
	X(no_buffer, "Times that the stack had to wait for a packet buffer")              \
	X(drop_bad_ip_checksum, "Packets whose IP checksum the device found wrong")       \
	X(drop_bad_tcp_checksum, "Packets whose TCP checksum the device found wrong")     \
	X(drop_long_chain, "Packets that came in more buffers than the limit")            \
	X(drop_steering_full, "Packets for a thread that was too far behind")             \
	X(drop_neighbor_update, "ARP results that could not be passed to another thread") \
	X(drop_link_down, "Packets to send while the link was down")                      \
	X(drop_refused, "Packets to send that the driver found outside its limits")       \
	X(drop_stalled, "Packets to send that waited too long on a device that took none")

struct queue_counters {
	QUEUE_COUNTERS(COUNTER_FIELD)
};

extern const struct counter_table queue_counter_table;

#define QUEUE_MAX_BURST 256
#define QUEUE_BACKLOG 256

/* Bounds the packets on their way from one queue to another, which come from the sender's pool. */
struct lane {
	_Alignas(CACHE_LINE) atomic_uint taken; /* written by the receiver */
	char padding[CACHE_LINE - sizeof(atomic_uint)];

	/* The sender's own. */
	struct queue *to;
	unsigned limit, sent, known_taken;
};

/* The private area of an mbuf. */
struct parcel {
	struct message message;
	struct lane *lane;
	struct queue *to;
	struct rte_mbuf *packet;
};

struct queue {
	struct net_device device;
	struct port *port;
	unsigned index; /* of the thread, and of the device's queue if it has one */
	bool has_ring;
	struct rte_mempool *pool, *loan_pool;
	struct mailbox *mailbox; /* NULL with one thread */

	/* From port_thread_create on. */
	struct net_stack *stack;
	const struct clock *clock;
	struct timers *timers;
	unsigned known_flags; /* the port's, as the stack was last told */

	/* Receiving. */
	struct rte_mbuf *burst[QUEUE_MAX_BURST];
	unsigned
		burst_count; /* above zero between turns only if they were found while dozing off */

	/* Sending. */
	struct rte_mbuf *building, *loan_parts[OFFLOADS_MAX_LOANS]; /* set aside for `send` */
	unsigned loan_part_count;
	struct rte_mbuf *backlog[QUEUE_BACKLOG];
	unsigned backlog_count;
	struct message *first_guest, *last_guest; /* other threads' packets, awaiting the backlog */
	bool blocked;				  /* the stack was refused in this turn */
	uint64_t stalled_since_ns;		  /* 0 while the device takes packets */
	uint64_t last_burst_ns;
	struct timer reclaim_timer;

	struct queue_counters counters;
	struct lane relay_lane;
	struct lane lanes[]; /* to each thread, for what it is to receive */
};

/* These two are the keeper's. Creating sets the port's entry, and destroying accepts NULL. */
int queue_create(struct port *port, unsigned index, struct error *error) MUST_USE;
void queue_destroy(struct queue *queue);

/* The rest are its thread's. */
int queue_attach(struct queue *queue, const struct port_thread_resources *resources,
		 struct error *error) MUST_USE;
void queue_detach(struct queue *queue);

/* Tells the stack of any change in the link. Returns whether there was one. */
bool queue_follow_link(struct queue *queue);

/* LACP needs bursts in both directions to bring its link up. */
static inline bool queue_may_burst(const struct queue *queue)
{
	unsigned needed = PORT_USABLE | (queue->port->config->bond ? 0 : PORT_LINK_UP);

	return queue->has_ring && (port_flags(queue->port) & needed) == needed;
}
