/*
 * A TCP connection: its state, and its life from creation to freeing.
 *
 * Any handler may end any stream, so ending one only marks it. A connection is freed in the flush,
 * and a pointer to it is good for the rest of whatever else is running. After calling a handler,
 * check the state.
 */
#pragma once

#include "dataplane/net/ip.h"
#include "dataplane/net/tcp/cubic.h"
#include "dataplane/net/tcp/header.h"
#include "dataplane/net/tcp/rtt.h"
#include "dataplane/net/tcp/scoreboard.h"

/* RFC 9293's states. A listener is not a connection, so there is no LISTEN. */
enum tcp_state {
	STATE_CLOSED,
	STATE_SYN_SENT,
	STATE_SYN_RECEIVED,
	STATE_ESTABLISHED,
	STATE_CLOSE_WAIT,
	STATE_FIN_WAIT_1,
	STATE_FIN_WAIT_2,
	STATE_CLOSING,
	STATE_LAST_ACK,
	STATE_TIME_WAIT,
};

/* In the order in which they are handled when several are due. */
enum tcp_deadline {
	DEADLINE_LIFE, /* of a closed stream, of a hoarder, or of TIME_WAIT */
	DEADLINE_REORDER,
	DEADLINE_LOSS_PROBE,
	DEADLINE_RETRANSMIT,
	DEADLINE_WINDOW_PROBE,
	DEADLINE_KEEPALIVE,
	DEADLINE_ACK,
	DEADLINE_PATH_MTU,
	DEADLINE_ISLANDS, /* of received bytes beyond a gap */
	DEADLINE_COUNT,
};

struct tcp_sender {
	struct byte_queue queue;   /* from board.start on; a FIN is not in it */
	const struct span *cursor; /* the span last sent from, or NULL */
	uint32_t cursor_sequence;  /* of its first byte */
	uint32_t mss;		   /* payload bytes in a full segment */
	uint32_t window, largest_window;
	uint32_t owed_bytes;	  /* to be acknowledged before the next review of hoarders */
	uint32_t window_sequence; /* SND.WL1 */
	uint8_t window_shift;
	uint8_t backoff, probe_backoff;
	uint8_t syns_sent;
	bool fin_sent;
	bool blocked; /* a write came up short, so `writable` is owed */
	bool syn_due, loss_probe_due, probe_due;
	uint64_t progress_ns; /* since when what is outstanding has been waiting */
	uint64_t sent_ns;     /* when data last left */
	struct rtt rtt;
	struct scoreboard board;
};

enum tcp_phase {
	PHASE_OPEN,
	PHASE_FAST_RECOVERY,
	PHASE_TIMED_OUT,
};

struct tcp_recovery {
	enum tcp_phase phase;
	bool window_limited; /* the congestion window held back data, up to limited_end */
	uint32_t limited_end;
	uint32_t duplicate_acks; /* from a peer without SACK; each stands for a segment that left */
	struct cubic cubic;

	struct tcp_range episode;  /* what was outstanding when the last recovery began */
	uint32_t delivered, sent;  /* since then, for RFC 6937 */
	uint32_t unexplained;	   /* bytes sent again that no DSACK has shown to be needless */
	uint32_t resent_timestamp; /* of the first of them */
	bool may_undo, may_undo_by_timestamp;
	struct cubic before_episode;

	bool probing, probe_resent; /* a tail loss probe, up to probe_end, has no verdict yet */
	bool hole_probed;	    /* in fast recovery, since SND.UNA last moved */
	uint8_t reorder_steps, reorder_life;
	uint32_t probe_end;
	uint64_t reorder_raised_ns;
};

struct tcp_receiver {
	uint32_t read;	/* the first byte that the handler has not taken */
	uint32_t next;	/* RCV.NXT, not counting a FIN */
	uint32_t acked; /* `next` when the last ACK left */
	uint32_t edge;	/* the furthest that a window has reached */
	uint32_t fin_sequence;
	uint32_t recent_timestamp;
	struct reassembly *reassembly; /* NULL while no byte is held */
	struct tcp_range duplicate;    /* for a DSACK; empty when there is none to report */
	uint64_t late_ack_ns; /* when the timer sent an ACK, if no data has passed either way since
			       */
	uint16_t quick_acks;  /* segments still to be acknowledged without delay */
	uint8_t window_shift;
	uint8_t unacked_segments;
	uint8_t acks_due;
	bool paused;
	bool starved; /* refused bytes found no pool, so the window is shut until the resume */
	bool fin_seen, fin_reached, end_reported;
};

struct tcp_connection {
	struct hash_link hash_link;
	struct net_flow flow;
	enum tcp_state state;
	struct net_stack *stack;
	struct stream stream;

	bool owned;    /* someone holds the stream, and its handler may be called */
	bool outbound; /* we sent the first SYN */
	bool reset_due;
	bool timestamps, sacks, scales; /* offered, and after the peer's SYN agreed */
	uint8_t unanswered_probes;
	uint16_t peer_mss;
	enum tcp_group group;
	int path_error; /* the last that ICMP or ARP reported, to explain a timeout */
	uint32_t timestamp_offset;
	uint64_t heard_ns;
	struct ip_route route;
	struct neighbor *neighbor; /* NULL unless in TCP_GROUP_OPEN; route.mac serves then */

	struct link output_link; /* in the stack's list, or a neighbor's */
	struct link event_link, starved_link, group_link;

	struct tcp_receiver receiver;
	struct tcp_sender sender;
	struct tcp_recovery recovery;

	struct timer timer; /* never later than any deadline, and often earlier */
	uint64_t deadlines_ns[DEADLINE_COUNT];
	struct rate_limit challenge_limit;
};

/* A received segment. */
struct tcp_segment {
	struct tcp_header header;
	struct net_flow flow;
	const struct ip_route *back;
	struct pieces payload;
};

/* How many sequence numbers it takes. */
static inline uint32_t tcp_segment_length(const struct tcp_segment *segment)
{
	return segment->payload.size + !!(segment->header.flags & TCP_SYN) +
	       !!(segment->header.flags & TCP_FIN);
}

/* Starts half-open, with nothing sent. NULL when the heap is full. */
struct tcp_connection *tcp_create(struct net_stack *stack, const struct net_flow *flow,
				  enum tcp_state state, uint32_t initial_sequence);
struct tcp_connection *tcp_find(const struct net_stack *stack, const struct net_flow *flow);
void tcp_join_group(struct tcp_connection *connection, enum tcp_group group);

/* Closes it, and drops what it had to send. These three tell the owner nothing. */
void tcp_finish(struct tcp_connection *connection);
void tcp_abort(struct tcp_connection *connection);
void tcp_enter_time_wait(struct tcp_connection *connection);

/* Closes it and tells the owner, if there is one. */
void tcp_fail(struct tcp_connection *connection, int error);

/* The same for a peer that has stopped answering, which gets a reset in case it still hears. */
void tcp_give_up(struct tcp_connection *connection);

/* For the flush: gives back what a closed connection holds, and frees it once nobody needs it. */
void tcp_reap(struct tcp_connection *connection);

/* Drops bytes from the front of the send queue. */
void tcp_dequeue(struct tcp_connection *connection, size_t size);

static inline uint64_t tcp_now(const struct tcp_connection *connection)
{
	return stack_now(connection->stack);
}

static inline uint32_t tcp_timestamp(const struct tcp_connection *connection)
{
	return (uint32_t)(tcp_now(connection) / NS_PER_MS) + connection->timestamp_offset;
}

static inline bool tcp_synchronized(const struct tcp_connection *connection)
{
	return connection->state >= STATE_ESTABLISHED;
}

/* RCV.NXT. */
static inline uint32_t tcp_expected(const struct tcp_connection *connection)
{
	return connection->receiver.next + connection->receiver.fin_reached;
}

static inline void tcp_want_output(struct tcp_connection *connection)
{
	if (!link_listed(&connection->output_link))
		list_append(&connection->stack->tcp.output, &connection->output_link);
}

static inline void tcp_want_event(struct tcp_connection *connection)
{
	if (!link_listed(&connection->event_link))
		list_append(&connection->stack->tcp.events, &connection->event_link);
}

/* At this turn's flush, on data if there is any. */
static inline void tcp_want_ack(struct tcp_connection *connection)
{
	connection->receiver.acks_due = MAX(connection->receiver.acks_due, 1);
	tcp_want_output(connection);
}
