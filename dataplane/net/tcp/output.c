#include "dataplane/net/tcp/output.h"

#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/packet.h"
#include "dataplane/net/tcp/path.h"
#include "dataplane/net/tcp/receive.h"
#include "dataplane/net/tcp/recovery.h"

/* One connection's share of a flush, so that bulk does not hold up small replies. */
#define FLUSH_PACKETS 64
#define FLUSH_BYTES (256 * KIB)

static struct tcp_header header_of(const struct tcp_connection *connection, uint32_t sequence,
				   uint8_t flags, uint16_t window)
{
	return (struct tcp_header){
		.source_port = connection->flow.local_port,
		.destination_port = connection->flow.peer_port,
		.sequence = sequence,
		.ack = tcp_expected(connection),
		.window = window,
		.flags = flags,
		.has_timestamp = connection->timestamps,
		.timestamp = tcp_timestamp(connection),
		.echo = connection->receiver.recent_timestamp,
	};
}

static bool transmit(struct tcp_connection *connection, const struct tcp_header *header,
		     const struct payload *payload)
{
	struct tcp_receiver *receiver = &connection->receiver;

	if (!tcp_packet_send(connection->stack, &connection->route, header, payload))
		return false;
	connection->route.id +=
		payload && payload->tso_mss ? howmany(payload->size, payload->tso_mss) : 1;
	receiver->acked = receiver->next;
	receiver->unacked_segments = 0;
	receiver->acks_due -= receiver->acks_due > 0;
	deadline_clear(connection, DEADLINE_ACK);
	return true;
}

bool tcp_send_reset(struct tcp_connection *connection)
{
	struct tcp_header header =
		header_of(connection, connection->sender.board.end, TCP_RST | TCP_ACK, 0);

	if (!transmit(connection, &header, NULL))
		return false;
	connection->stack->counters.resets_sent++;
	return true;
}

static bool send_syn(struct tcp_connection *connection)
{
	const struct net_stack *stack = connection->stack;
	struct tcp_sender *sender = &connection->sender;
	uint8_t flags = connection->state == STATE_SYN_SENT ? TCP_SYN : TCP_SYN | TCP_ACK;
	struct tcp_header header = header_of(connection, sender->board.start - 1, flags,
					     tcp_receive_first_window(stack));

	header.offer = (struct tcp_offer){
		.mss = path_local_mss(stack),
		.window_shift = tcp_receive_window_shift(stack),
		.scales = connection->scales,
		.sacks = connection->sacks,
	};
	if (!transmit(connection, &header, NULL))
		return false;
	sender->syn_due = false;
	sender->syns_sent += sender->syns_sent < UINT8_MAX;
	sender->sent_ns = tcp_now(connection);
	return true;
}

static bool send_bare_ack(struct tcp_connection *connection, uint32_t sequence)
{
	uint16_t window = tcp_synchronized(connection)
				  ? tcp_receive_window(connection)
				  : tcp_receive_first_window(connection->stack) >>
					    connection->receiver.window_shift;
	struct tcp_header header = header_of(connection, sequence, TCP_ACK, window);

	tcp_receive_add_sacks(connection, &header);
	if (!transmit(connection, &header, NULL))
		return false;
	connection->receiver.duplicate = (struct tcp_range){0};
	return true;
}

static bool send_due_acks(struct tcp_connection *connection)
{
	while (connection->receiver.acks_due > 0)
		if (!send_bare_ack(connection, connection->sender.board.end))
			return false;
	return true;
}

static uint32_t queue_end(const struct tcp_sender *sender)
{
	return sender->board.start + (uint32_t)sender->queue.size;
}

static bool wants_fin(const struct tcp_connection *connection)
{
	return connection->state == STATE_FIN_WAIT_1 || connection->state == STATE_CLOSING ||
	       connection->state == STATE_LAST_ACK;
}

/* Finds a queued byte. New data carries on from the cursor; only a retransmission searches. */
static const struct span *seek(struct tcp_sender *sender, uint32_t sequence, uint32_t *offset)
{
	bool onward = sender->cursor && !before(sequence, sender->cursor_sequence);
	const struct span *span = onward ? sender->cursor : sender->queue.first;

	*offset = sequence - (onward ? sender->cursor_sequence : sender->board.start);
	for (; *offset >= span->size; span = span->next)
		*offset -= span->size;
	if (onward || !sender->cursor) {
		sender->cursor = span;
		sender->cursor_sequence = sequence - *offset;
	}
	return span;
}

/*
 * Sends one packet from the start of the range, which may end with the FIN's number. Returns how
 * many numbers that was, or 0 if the device is full.
 */
static uint32_t send_range(struct tcp_connection *connection, struct tcp_range range)
{
	struct tcp_sender *sender = &connection->sender;
	uint32_t end = queue_end(sender), size = earlier(range.end, end) - range.start;
	struct tcp_header header =
		header_of(connection, range.start, TCP_ACK, tcp_receive_window(connection));
	struct payload payload;

	if (size > 0) {
		uint32_t offset;
		const struct span *span = seek(sender, range.start, &offset);

		payload_gather(&payload, connection->stack, span, offset, size, sender->mss,
			       tcp_header_size(&header));
		size = payload.size;
	}
	bool last = range.start + size == end, fin = last && after(range.end, end);
	header.flags |= (last && size > 0 ? TCP_PSH : 0) | (fin ? TCP_FIN : 0);
	if (!transmit(connection, &header, size > 0 ? &payload : NULL))
		return 0;
	sender->sent_ns = tcp_now(connection);
	connection->receiver.late_ack_ns = 0;
	return size + fin;
}

/* Cuts a range to the peer's window. A FIN needs none. */
static struct tcp_range fit_window(const struct tcp_sender *sender, struct tcp_range range)
{
	uint32_t edge = sender->board.start + sender->window;

	if (before(edge, earlier(range.end, queue_end(sender))))
		range.end = later(edge, range.start);
	return range;
}

/* Cuts a range to the congestion window, in whole segments. */
static struct tcp_range fit_allowance(struct tcp_connection *connection, struct tcp_range range)
{
	uint32_t allowance = recovery_allowance(connection);

	if (range.end - range.start > allowance) {
		range.end = range.start + allowance - allowance % connection->sender.mss;
		connection->recovery.window_limited = true;
		connection->recovery.limited_end = connection->sender.board.end + allowance;
	}
	return range;
}

static struct tcp_range unsent(const struct tcp_connection *connection)
{
	const struct tcp_sender *sender = &connection->sender;
	uint32_t end = sender->board.end;

	return (struct tcp_range){
		end, sender->fin_sent ? end : queue_end(sender) + wants_fin(connection)};
}

/*
 * There is no Nagle delay, as a turn's writes already leave together. But while an ACK is on its
 * way and more is to come, a part of a segment waits for the rest (RFC 9293, 3.8.6.2.1).
 */
static struct tcp_range avoid_runt(const struct tcp_sender *sender, struct tcp_range range)
{
	uint32_t size = range.end - range.start;
	bool more_to_come = sender->blocked || before(range.end, queue_end(sender));

	if (!more_to_come || (size < sender->mss && sender->board.count == 0))
		return range;
	if (size >= sender->mss || size < sender->largest_window / 2)
		range.end -= size % sender->mss;
	return range;
}

static uint32_t send_new(struct tcp_connection *connection, struct tcp_range range)
{
	struct tcp_sender *sender = &connection->sender;
	uint32_t size = send_range(connection, range);

	if (size == 0)
		return 0;
	sender->fin_sent = after(range.start + size, queue_end(sender));
	connection->stack->counters.bytes_sent += size - sender->fin_sent;
	recovery_sent(connection, size);
	return size;
}

static uint32_t send_again(struct tcp_connection *connection, struct tcp_range range)
{
	uint32_t size = send_range(connection, range);

	if (size > 0)
		recovery_resent(connection, (struct tcp_range){range.start, range.start + size});
	return size;
}

/* Lost bytes go before new ones. Empty when nothing may be sent. */
static struct tcp_range next_range(struct tcp_connection *connection)
{
	struct tcp_sender *sender = &connection->sender;

	if (unlikely(sender->board.lost_bytes > 0))
		return fit_allowance(connection,
				     fit_window(sender, scoreboard_first_lost(&sender->board)));

	struct tcp_range range = unsent(connection);
	if (range.start == range.end || !scoreboard_reserve(&sender->board))
		return (struct tcp_range){0};
	return avoid_runt(sender, fit_allowance(connection, fit_window(sender, range)));
}

static enum tcp_output_result send_data(struct tcp_connection *connection)
{
	for (uint32_t packets = 0, bytes = 0; packets < FLUSH_PACKETS && bytes < FLUSH_BYTES;
	     packets++) {
		struct tcp_range range = next_range(connection);

		if (range.start == range.end)
			return OUTPUT_DONE;

		uint32_t size = range.start == connection->sender.board.end
					? send_new(connection, range)
					: send_again(connection, range);
		if (size == 0)
			return OUTPUT_DEVICE_FULL;
		bytes += size;
	}
	return OUTPUT_MORE;
}

/* In recovery, the first hole. Otherwise new data, or else the last again (RFC 8985, 7.3). */
static struct tcp_range loss_probe_range(struct tcp_connection *connection)
{
	struct scoreboard *board = &connection->sender.board;
	struct tcp_range fresh = fit_window(&connection->sender, unsent(connection));
	uint32_t size = MIN(scoreboard_outstanding(board), connection->sender.mss);

	if (connection->recovery.phase != PHASE_OPEN)
		return (struct tcp_range){board->start, board->runs[0].end};
	if (fresh.start != fresh.end && scoreboard_reserve(board))
		return fresh;
	return (struct tcp_range){board->end - size, board->end};
}

static bool send_loss_probe(struct tcp_connection *connection)
{
	struct tcp_range range = loss_probe_range(connection);
	bool again = range.start != connection->sender.board.end;

	range.end = earlier(range.end, range.start + connection->sender.mss);
	if ((again ? send_again(connection, range) : send_new(connection, range)) == 0)
		return false;
	recovery_probed(connection, again);
	return true;
}

/* A number that the peer has had already makes it answer, with its window. */
static bool send_probe(struct tcp_connection *connection)
{
	connection->sender.probe_due =
		!send_bare_ack(connection, connection->sender.board.start - 1);
	return !connection->sender.probe_due;
}

static void restart_after_idle(struct tcp_connection *connection)
{
	const struct tcp_sender *sender = &connection->sender;
	uint64_t idle_ns = tcp_now(connection) - sender->sent_ns;

	if (likely(idle_ns < connection->stack->options.rto_floor_ms * NS_PER_MS) ||
	    sender->board.count > 0 || sender->queue.size == 0)
		return;
	cubic_rest(&connection->recovery.cubic);
	if (idle_ns >= tcp_timeout_ns(connection, 0))
		cubic_decay(&connection->recovery.cubic, sender->mss,
			    idle_ns / tcp_timeout_ns(connection, 0));
}

/* With the window shut and nothing in flight, only a probe would show it opening again. */
static void watch_shut_window(struct tcp_connection *connection)
{
	struct tcp_sender *sender = &connection->sender;

	if (scoreboard_in_flight(&sender->board) > 0 ||
	    (sender->queue.size == 0 && !sender->blocked))
		return;
	deadline_clear(connection, DEADLINE_RETRANSMIT);
	deadline_clear(connection, DEADLINE_LOSS_PROBE);
	if (!deadline_is_set(connection, DEADLINE_WINDOW_PROBE)) {
		sender->probe_backoff = 0;
		deadline_set(connection, DEADLINE_WINDOW_PROBE, tcp_timeout_ns(connection, 0));
	}
}

static bool send_urgent(struct tcp_connection *connection)
{
	const struct tcp_sender *sender = &connection->sender;

	return (!tcp_receive_needs_bare_ack(connection) || send_due_acks(connection)) &&
	       (!sender->probe_due || send_probe(connection)) &&
	       (!sender->loss_probe_due || send_loss_probe(connection));
}

enum tcp_output_result tcp_output(struct tcp_connection *connection)
{
	enum tcp_output_result result = OUTPUT_DONE;

	if (unlikely(!tcp_synchronized(connection))) {
		if (connection->sender.syn_due && !send_syn(connection))
			return OUTPUT_DEVICE_FULL;
	} else if (connection->state != STATE_TIME_WAIT) {
		if (!send_urgent(connection))
			return OUTPUT_DEVICE_FULL;
		restart_after_idle(connection);
		result = send_data(connection);
		if (unlikely(connection->sender.window == 0))
			watch_shut_window(connection);
	}
	return result == OUTPUT_DONE && !send_due_acks(connection) ? OUTPUT_DEVICE_FULL : result;
}
