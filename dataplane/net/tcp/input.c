/* A segment's way in: the checks of RFC 9293, 3.10.7.4, with those of RFC 5961 and RFC 7323. */
#include <errno.h>

#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/handshake.h"
#include "dataplane/net/tcp/receive.h"
#include "dataplane/net/tcp/recovery.h"

/* For each connection. A limit that they shared would let one peer count another's ACKs. */
#define CHALLENGE_INTERVAL_NS (100 * NS_PER_MS)
#define CHALLENGE_BURST 4
#define TIMESTAMP_LIFE_NS (NS_PER_S * 24 * 24 * 3600) /* RFC 7323, 5.5 */

static void challenge(struct tcp_connection *connection)
{
	struct net_counters *counters = &connection->stack->counters;

	if (!rate_limit_take(&connection->challenge_limit, tcp_now(connection),
			     CHALLENGE_INTERVAL_NS, CHALLENGE_BURST)) {
		counters->replies_limited++;
		return;
	}
	counters->challenge_acks_sent++;
	tcp_want_ack(connection);
}

/* The edge itself is allowed, and one beyond for a FIN, so that a shut window still takes ACKs. */
static bool in_window(const struct tcp_connection *connection, uint32_t sequence)
{
	return within(sequence, tcp_expected(connection), connection->receiver.edge + 1);
}

static void take_reset(struct tcp_connection *connection, uint32_t sequence)
{
	struct net_counters *counters = &connection->stack->counters;

	/* A reset must not cut TIME_WAIT short (RFC 1337). */
	if (connection->state == STATE_TIME_WAIT) {
		counters->drop_tcp_bad_reset++;
	} else if (sequence != tcp_expected(connection)) {
		counters->drop_tcp_bad_reset++;
		if (in_window(connection, sequence))
			challenge(connection);
	} else {
		counters->connections_reset++;
		tcp_fail(connection, tcp_synchronized(connection) ? -ECONNRESET : -ECONNREFUSED);
	}
}

static bool is_stale(const struct tcp_connection *connection, const struct tcp_header *header)
{
	return connection->timestamps && header->has_timestamp &&
	       before(header->timestamp, connection->receiver.recent_timestamp) &&
	       tcp_now(connection) - connection->heard_ns < TIMESTAMP_LIFE_NS;
}

static void take_syn_again(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	const struct tcp_header *header = &segment->header;

	if (connection->state != STATE_SYN_RECEIVED ||
	    header->sequence + 1 != connection->receiver.next) {
		connection->stack->counters.drop_tcp_bad_syn++;
		challenge(connection);
	} else if (header->flags & TCP_ACK) {
		/* The peer's SYN-ACK of a simultaneous open. */
		if (connection->outbound)
			handshake_complete(connection, segment);
		else
			connection->stack->counters.drop_tcp_bad_syn++;
	} else {
		connection->stack->counters.drop_tcp_duplicate++;
		connection->sender.syn_due = true;
		tcp_want_output(connection);
	}
}

static void take_old(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	uint32_t start = segment->header.sequence, length = tcp_segment_length(segment);

	connection->stack->counters.drop_tcp_duplicate++;
	if (length == 0) {
		challenge(connection);
		return;
	}
	tcp_receive_duplicate(connection, (struct tcp_range){start, start + length});
	if (connection->state == STATE_TIME_WAIT && (segment->header.flags & TCP_FIN))
		tcp_enter_time_wait(connection);
}

static bool check_sequence(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	uint32_t start = segment->header.sequence, expected = tcp_expected(connection);

	if (in_window(connection, start) || expected - start < tcp_segment_length(segment))
		return true;
	if (before(start, expected)) {
		take_old(connection, segment);
	} else {
		connection->stack->counters.drop_tcp_beyond_window++;
		challenge(connection);
	}
	return false;
}

/* RFC 5961, 5.2. */
static bool check_ack(struct tcp_connection *connection, uint32_t ack)
{
	const struct tcp_sender *sender = &connection->sender;

	if (within(ack, sender->board.start - sender->largest_window, sender->board.end))
		return true;
	connection->stack->counters.drop_tcp_bad_ack++;
	challenge(connection);
	return false;
}

/* RFC 6191: a SYN that is newer than the old connection may take its place. */
static bool reopens(const struct tcp_connection *connection, const struct tcp_header *header)
{
	if (connection->state != STATE_TIME_WAIT || header->flags != TCP_SYN)
		return false;
	if (connection->timestamps && header->has_timestamp &&
	    header->timestamp != connection->receiver.recent_timestamp)
		return after(header->timestamp, connection->receiver.recent_timestamp);
	return after(header->sequence, connection->receiver.next);
}

/* Header prediction: the next segment of an established connection, with nothing odd about it. */
static bool predicted(const struct tcp_connection *connection, const struct tcp_header *header)
{
	const struct scoreboard *board = &connection->sender.board;

	return connection->state == STATE_ESTABLISHED && header->flags == TCP_ACK &&
	       header->sequence == connection->receiver.next &&
	       within(header->ack, board->start, board->end) && !is_stale(connection, header);
}

/* Deals with everything else. True if the segment's ACK and data are to be taken. */
static bool screen(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	const struct tcp_header *header = &segment->header;

	if (connection->state == STATE_SYN_SENT) {
		handshake_syn_sent(connection, segment);
	} else if (header->flags & TCP_RST) {
		take_reset(connection, header->sequence);
	} else if (reopens(connection, header)) {
		handshake_reopen(connection, segment);
	} else if (header->flags & TCP_SYN) {
		take_syn_again(connection, segment);
	} else if (!(header->flags & TCP_ACK)) {
		connection->stack->counters.drop_tcp_flags++;
	} else if (is_stale(connection, header)) {
		connection->stack->counters.drop_tcp_old_timestamp++;
		challenge(connection);
	} else if (check_sequence(connection, segment)) {
		return tcp_synchronized(connection) ? check_ack(connection, header->ack)
						    : handshake_complete(connection, segment);
	}
	return false;
}

static void note_alive(struct tcp_connection *connection, const struct tcp_header *header)
{
	struct tcp_receiver *receiver = &connection->receiver;

	connection->heard_ns = tcp_now(connection);
	connection->unanswered_probes = 0;
	connection->path_error = 0;
	/* RFC 7323, 4.3: echo the earliest segment that has not been acknowledged. */
	if (header->has_timestamp &&
	    !after(header->sequence, receiver->acked + receiver->fin_reached))
		receiver->recent_timestamp = header->timestamp;
}

static void window_opened(struct tcp_connection *connection)
{
	deadline_clear(connection, DEADLINE_WINDOW_PROBE);
	connection->sender.progress_ns = tcp_now(connection);
	if (connection->sender.board.count > 0)
		deadline_restart_retransmit(connection);
}

/* An update that was overtaken by a newer one is ignored. */
static void take_window(struct tcp_connection *connection, const struct tcp_header *header,
			uint32_t window)
{
	struct tcp_sender *sender = &connection->sender;

	if (header->ack == sender->board.start && before(header->sequence, sender->window_sequence))
		return;
	if (unlikely(window == 0))
		sender->progress_ns = tcp_now(connection); /* it is waiting, and not gone */
	else if (unlikely(sender->window == 0))
		window_opened(connection);
	sender->window = window;
	sender->window_sequence = header->sequence;
	sender->largest_window = MAX(sender->largest_window, window);
}

static void release_acked(struct tcp_connection *connection, uint32_t ack)
{
	struct tcp_sender *sender = &connection->sender;
	size_t size = MIN(ack - sender->board.start, sender->queue.size);

	if (size == 0)
		return;
	if (after(ack, sender->cursor_sequence))
		sender->cursor = NULL;
	tcp_dequeue(connection, size);
}

static void fin_acked(struct tcp_connection *connection)
{
	if (connection->state == STATE_FIN_WAIT_1)
		connection->state = STATE_FIN_WAIT_2;
	else if (connection->state == STATE_CLOSING)
		tcp_enter_time_wait(connection);
	else if (connection->state == STATE_LAST_ACK)
		tcp_finish(connection);
}

static void take_ack(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	const struct tcp_header *header = &segment->header;
	struct tcp_sender *sender = &connection->sender;
	uint32_t window = (uint32_t)header->window << sender->window_shift;
	bool advances = header->ack != sender->board.start;
	bool duplicate = !advances && tcp_segment_length(segment) == 0 && window == sender->window;

	take_window(connection, header, window);
	if (advances || duplicate || header->sack_count > 0) {
		release_acked(connection, header->ack);
		recovery_acked(connection, header, duplicate);
	}
	if (sender->blocked)
		tcp_want_event(connection);
	if (sender->queue.size > scoreboard_outstanding(&sender->board) ||
	    unlikely(sender->board.lost_bytes > 0 || sender->blocked || !connection->owned))
		tcp_want_output(connection);
	if (unlikely(sender->fin_sent) && sender->board.count == 0)
		fin_acked(connection);
}

static bool parse(struct net_stack *stack, const struct ip_packet *packet,
		  struct tcp_segment *segment)
{
	const struct pieces *bytes = &packet->payload;
	uint32_t peer = packet->back.address, local = stack->options.address;

	if (!packet->checksum_good &&
	    !pieces_add_up(*bytes, checksum_begin_tcp(peer, local, bytes->size))) {
		stack->counters.drop_tcp_checksum++;
		return false;
	}
	uint32_t size = tcp_header_parse(&segment->header, bytes->first.data, bytes->first.size);
	if (size == 0) {
		stack->counters.drop_tcp_malformed++;
		return false;
	}
	segment->flow = (struct net_flow){peer, local, segment->header.source_port,
					  segment->header.destination_port};
	segment->back = &packet->back;
	segment->payload = *bytes;
	pieces_skip(&segment->payload, size);
	return true;
}

void tcp_input(struct net_stack *stack, const struct ip_packet *packet)
{
	struct tcp_segment segment;

	if (!parse(stack, packet, &segment))
		return;

	struct tcp_connection *connection = tcp_find(stack, &segment.flow);
	if (!connection)
		connection = handshake_stranger(stack, &segment);
	if (!connection)
		return;
	if (unlikely(!predicted(connection, &segment.header)) && !screen(connection, &segment))
		return;
	note_alive(connection, &segment.header);
	if (!before(segment.header.ack, connection->sender.board.start))
		take_ack(connection, &segment);
	if (tcp_segment_length(&segment) > 0 && connection->state != STATE_CLOSED)
		tcp_receive(connection, &segment);
}
