/*
 * What is known of each sequence number that was sent and is not yet acknowledged, and RACK's
 * judgement of which are lost (RFC 8985).
 *
 * The numbers from `start` to `end` are covered by *runs*, each sent at one time and in one state.
 * A burst is one run until a SACK or a retransmission splits it. A few runs need no allocation.
 * When no more can be had, knowledge gets coarser and new data waits; nothing fails.
 */
#pragma once

#include "base/heap.h"
#include "dataplane/net/tcp/sequence.h"

#define SCOREBOARD_INLINE_RUNS 6
#define SCOREBOARD_MAX_RUNS 768

struct run {
	uint64_t sent_ns;
	uint32_t end; /* it starts where the one before it ends */
	bool sacked;
	bool lost; /* and not sent again since */
	bool resent;
};

struct scoreboard {
	uint32_t start; /* SND.UNA */
	uint32_t end;	/* SND.NXT */
	uint32_t sacked_bytes, lost_bytes;
	struct run *runs; /* somewhere in `storage` */
	uint32_t count, capacity;
	struct run *storage;
	struct heap *heap;

	/* Of all that has arrived: the last to be sent, and the highest. */
	uint64_t newest_sent_ns, newest_rtt_ns;
	uint32_t newest_end, highest_end;
	bool reordering_seen;

	struct run inline_runs[SCOREBOARD_INLINE_RUNS];
};

/* What one ACK tells. The caller sets the first two and zeroes the rest. */
struct delivery {
	uint64_t now_ns, least_rtt_ns;
	uint32_t bytes; /* newly known to have arrived */
	uint32_t highest_end;
	bool timed;	 /* some of them were sent only once */
	uint64_t rtt_ns; /* of the first of those */
};

void scoreboard_init(struct scoreboard *board, struct heap *heap, uint32_t start);

/* Forgets every run, and frees what was allocated. */
void scoreboard_clear(struct scoreboard *board);

static inline uint32_t scoreboard_outstanding(const struct scoreboard *board)
{
	return board->end - board->start;
}

/* RFC 6675's "pipe". */
static inline uint32_t scoreboard_in_flight(const struct scoreboard *board)
{
	return scoreboard_outstanding(board) - board->sacked_bytes - board->lost_bytes;
}

/* Makes room for one more run. It must succeed before each scoreboard_sent. */
bool scoreboard_reserve(struct scoreboard *board) MUST_USE;
void scoreboard_sent(struct scoreboard *board, uint32_t size, uint64_t now_ns);
void scoreboard_resent(struct scoreboard *board, struct tcp_range range, uint64_t now_ns);

/* An ACK is applied by these three in order. Both take only numbers from `start` to `end`. */
void scoreboard_ack(struct scoreboard *board, uint32_t ack, struct delivery *delivery);
void scoreboard_sack(struct scoreboard *board, struct tcp_range range, struct delivery *delivery);

static inline void scoreboard_settle(struct scoreboard *board, const struct delivery *delivery)
{
	if (delivery->bytes > 0)
		board->highest_end = later(board->highest_end, delivery->highest_end);
}

/* Marks what RACK finds lost. Returns when more would be, or 0. */
uint64_t scoreboard_detect_loss(struct scoreboard *board, uint64_t reorder_ns, uint64_t now_ns);

/* Marks the first `size` bytes lost, but for any that are SACKed. */
void scoreboard_mark_lost(struct scoreboard *board, uint32_t size);
void scoreboard_unmark_lost(struct scoreboard *board);
void scoreboard_forget_sacks(struct scoreboard *board);

/* The first stretch of lost bytes. There must be one. */
struct tcp_range scoreboard_first_lost(const struct scoreboard *board);
