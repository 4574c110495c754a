/*
 * The receiving half: delivery to the handler, the window, and when to acknowledge. In-order bytes
 * reach the handler straight from the frame. A byte is acknowledged only once it has been taken or
 * stored, so running out of pool costs a retransmission and never data.
 */
#pragma once

#include "dataplane/net/tcp/connection.h"

/* For the peer's SYN. */
void tcp_receive_init(struct tcp_connection *connection, uint32_t peer_sequence);

/* Takes the data and the FIN of a segment that is at least partly new. */
void tcp_receive(struct tcp_connection *connection, const struct tcp_segment *segment);

/* For a segment that had arrived before. */
void tcp_receive_duplicate(struct tcp_connection *connection, struct tcp_range range);

/* After a resume or a close: delivers or drops what is held, and reopens the window. */
void tcp_receive_drain(struct tcp_connection *connection);

/* Drops what is held. Never while a handler may be reading it. */
void tcp_receive_discard(struct tcp_connection *connection);

uint8_t tcp_receive_window_shift(const struct net_stack *stack);

/* The window that a SYN offers, which is never scaled. */
uint16_t tcp_receive_first_window(const struct net_stack *stack);

/* Moves the window's edge as far as it may go, and returns the header's field. */
uint16_t tcp_receive_window(struct tcp_connection *connection);

/* Whether an ACK has SACK blocks to carry, or must count as a duplicate. Data can do neither. */
bool tcp_receive_needs_bare_ack(const struct tcp_connection *connection);
void tcp_receive_add_sacks(const struct tcp_connection *connection, struct tcp_header *header);

/* Forgets what is held beyond a gap. The peer keeps it until it is acknowledged (RFC 2018, 8). */
void tcp_receive_drop_islands(struct tcp_connection *connection);
