/*
 * What ACKs and timeouts mean for the sender: which bytes are lost, and how much may be in flight.
 * RACK-TLP (RFC 8985) finds losses, or NewReno (RFC 6582) with a peer that has no SACK. RFC 6937
 * paces the reduction, and DSACK or timestamps undo a needless one (RFC 3708, RFC 3522).
 */
#pragma once

#include "dataplane/net/tcp/connection.h"

/* For an ACK from SND.UNA to SND.NXT. `duplicate` is as RFC 5681 defines it. */
void recovery_acked(struct tcp_connection *connection, const struct tcp_header *header,
		    bool duplicate);

void recovery_timed_out(struct tcp_connection *connection);
void recovery_reorder_due(struct tcp_connection *connection);

/* What is in flight was too large for the path, which says nothing of congestion. */
void recovery_resend_all(struct tcp_connection *connection);

void recovery_sent(struct tcp_connection *connection, uint32_t size);
void recovery_resent(struct tcp_connection *connection, struct tcp_range range);
void recovery_probed(struct tcp_connection *connection, bool resent);

/* Feeds the estimator from an echoed timestamp, when nothing else can time the round trip. */
bool recovery_time_echo(struct tcp_connection *connection, const struct tcp_header *header);

static inline uint32_t recovery_in_flight(const struct tcp_connection *connection)
{
	uint32_t in_flight = scoreboard_in_flight(&connection->sender.board);
	uint64_t left = (uint64_t)connection->recovery.duplicate_acks * connection->sender.mss;

	return in_flight - (uint32_t)MIN(left, in_flight);
}

/* What the congestion window has room for. With nothing in flight, at least a segment. */
static inline uint32_t recovery_allowance(const struct tcp_connection *connection)
{
	uint32_t in_flight = recovery_in_flight(connection);
	uint32_t window = connection->recovery.cubic.window;

	if (scoreboard_in_flight(&connection->sender.board) == 0)
		return MAX(window, connection->sender.mss);
	return window > in_flight ? window - in_flight : 0;
}
