#include "dataplane/net/tcp/receive.h"

#include "base/check.h"
#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/reassembly.h"
#include "dataplane/net/tcp/share.h"

#define MAX_UNACKED_SEGMENTS 8 /* a sender that counts packets starts with a window of ten */
#define MAX_DUPLICATE_ACKS 16  /* in one flush */
#define QUICK_ACKS 16	       /* at the start and after a loss, while the peer's window is small */
#define QUICK_ACKS_FOR_NAGLE 512
#define MIN_WINDOW_SEGMENTS 4
#define ISLAND_LIFE_NS (10 * NS_PER_S) /* while the gap before them does not shrink */

uint8_t tcp_receive_window_shift(const struct net_stack *stack)
{
	uint8_t shift = 0;

	while (stack->options.receive_bytes >> shift > UINT16_MAX)
		shift++;
	return shift;
}

uint16_t tcp_receive_first_window(const struct net_stack *stack)
{
	return (uint16_t)MIN(stack->options.receive_bytes, UINT16_MAX);
}

void tcp_receive_init(struct tcp_connection *connection, uint32_t peer_sequence)
{
	struct tcp_receiver *receiver = &connection->receiver;

	receiver->read = receiver->next = receiver->acked = peer_sequence + 1;
	receiver->edge = receiver->next + tcp_receive_first_window(connection->stack);
	receiver->window_shift =
		connection->scales ? tcp_receive_window_shift(connection->stack) : 0;
	receiver->quick_acks = QUICK_ACKS;
}

/*
 * A stream that keeps up needs no memory, but may pause at any moment. So its window follows what
 * the pool could then hold, down to a few segments, which keep it moving when the pool is dry.
 */
static uint32_t window_target(struct tcp_connection *connection)
{
	struct net_stack *stack = connection->stack;
	uint64_t room =
		(uint64_t)share_for_receiving(stack) * stack->env.pool->chunks.buffer_size / 2;
	uint32_t most = MIN(stack->options.receive_bytes,
			    (uint32_t)UINT16_MAX << connection->receiver.window_shift);
	uint32_t least = MAX(MIN_WINDOW_SEGMENTS * connection->sender.mss, 16 * KIB);

	return (uint32_t)MIN(MAX(room, least), most);
}

/* The edge never goes back, nor forward by a sliver while bytes wait (RFC 9293, 3.8.6.2.2). */
static uint32_t wanted_edge(struct tcp_connection *connection)
{
	const struct tcp_receiver *receiver = &connection->receiver;
	uint32_t target = window_target(connection), edge = receiver->read + target;
	uint32_t step =
		receiver->read == receiver->next ? 0 : MIN(target / 2, connection->sender.mss);
	return after(edge, receiver->edge + step) ? edge : receiver->edge;
}

uint16_t tcp_receive_window(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;

	receiver->edge = wanted_edge(connection);
	if (unlikely(receiver->starved))
		return 0;
	return (uint16_t)((receiver->edge - receiver->next) >> receiver->window_shift);
}

static bool has_islands(const struct tcp_receiver *receiver)
{
	return receiver->reassembly && receiver->reassembly->island_count > 0;
}

static bool has_duplicate(const struct tcp_receiver *receiver)
{
	return receiver->duplicate.start != receiver->duplicate.end;
}

bool tcp_receive_needs_bare_ack(const struct tcp_connection *connection)
{
	return has_islands(&connection->receiver) || has_duplicate(&connection->receiver);
}

void tcp_receive_add_sacks(const struct tcp_connection *connection, struct tcp_header *header)
{
	const struct tcp_receiver *receiver = &connection->receiver;
	uint32_t most = TCP_MAX_SACKS - header->has_timestamp;
	uint32_t islands = receiver->reassembly ? receiver->reassembly->island_count : 0;

	if (!connection->sacks)
		return;
	if (has_duplicate(receiver))
		header->sacks[header->sack_count++] = receiver->duplicate;
	for (uint32_t i = 0; i < islands && header->sack_count < most; i++)
		header->sacks[header->sack_count++] = receiver->reassembly->islands[i];
}

void tcp_receive_duplicate(struct tcp_connection *connection, struct tcp_range range)
{
	struct tcp_range *duplicate = &connection->receiver.duplicate;

	/* A turn has one ACK, so a run of duplicates makes one block. */
	if (has_duplicate(&connection->receiver) && duplicate->end == range.start)
		duplicate->end = range.end;
	else
		*duplicate = range;
	tcp_want_ack(connection);
}

void tcp_receive_discard(struct tcp_connection *connection)
{
	if (connection->receiver.reassembly)
		reassembly_destroy(connection->receiver.reassembly);
	connection->receiver.reassembly = NULL;
}

void tcp_receive_drop_islands(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;

	if (receiver->read == receiver->next)
		tcp_receive_discard(connection);
	else
		reassembly_drop_islands(receiver->reassembly, receiver->next);
}

static void time_islands(struct tcp_connection *connection, bool advanced)
{
	if (!has_islands(&connection->receiver))
		deadline_clear(connection, DEADLINE_ISLANDS);
	else if (advanced || !deadline_is_set(connection, DEADLINE_ISLANDS))
		deadline_set(connection, DEADLINE_ISLANDS, ISLAND_LIFE_NS);
}

/* Returns how many bytes are done with. Those of a stream that was closed are dropped. */
static uint32_t hand_over(struct tcp_connection *connection, struct slice bytes)
{
	struct stream *stream = &connection->stream;
	size_t taken = bytes.size;

	if (connection->owned)
		taken = stream->handler->received(stream, bytes.data, bytes.size);
	ASSERT(taken <= bytes.size);
	if (!connection->owned)
		taken = bytes.size;
	connection->receiver.paused = taken < bytes.size;
	connection->receiver.read += (uint32_t)taken;
	return (uint32_t)taken;
}

static void deliver_held(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;

	while (receiver->read != receiver->next && !receiver->paused)
		hand_over(connection,
			  reassembly_peek(receiver->reassembly,
					  (struct tcp_range){receiver->read, receiver->next}));
	if (receiver->read == receiver->next && !has_islands(receiver))
		tcp_receive_discard(connection);
	else
		reassembly_release(receiver->reassembly, receiver->read);
}

static void report_end(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;

	if (!receiver->fin_reached || receiver->read != receiver->next || receiver->end_reported ||
	    !connection->owned)
		return;
	receiver->end_reported = true;
	connection->stream.handler->ended(&connection->stream);
}

void tcp_receive_drain(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;
	uint32_t offered = receiver->starved ? 0 : receiver->edge - receiver->next;

	if (receiver->paused)
		return;
	deliver_held(connection);
	if (connection->state == STATE_CLOSED)
		return;
	if (!receiver->paused)
		receiver->starved = false;
	if (!receiver->fin_reached && !receiver->starved &&
	    wanted_edge(connection) - receiver->next > 2 * offered)
		tcp_want_ack(connection);
	report_end(connection);
}

static struct reassembly *need_reassembly(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;

	if (!receiver->reassembly)
		receiver->reassembly = reassembly_create(connection->stack, receiver->read);
	return receiver->reassembly;
}

static bool hold_in_order(struct tcp_connection *connection, struct slice bytes)
{
	struct tcp_receiver *receiver = &connection->receiver;
	struct reassembly *reassembly = need_reassembly(connection);
	uint32_t stored = 0;

	if (reassembly)
		stored = reassembly_store(reassembly, receiver->next, bytes,
					  share_for_receiving(connection->stack));
	receiver->next += stored;
	if (stored == bytes.size)
		return true;
	connection->stack->counters.drop_tcp_no_buffer++;
	receiver->starved = true;
	tcp_want_ack(connection);
	return false;
}

/* False if some of the bytes were dropped. */
static bool take_in_order(struct tcp_connection *connection, struct slice bytes)
{
	struct tcp_receiver *receiver = &connection->receiver;

	if (likely(receiver->read == receiver->next && !receiver->paused)) {
		uint32_t taken = hand_over(connection, bytes);

		receiver->next += taken;
		if (likely(taken == bytes.size))
			return true;
		bytes = (struct slice){bytes.data + taken, bytes.size - taken};
	}
	return hold_in_order(connection, bytes);
}

static bool take_out_of_order(struct tcp_connection *connection, uint32_t sequence,
			      struct slice bytes)
{
	struct tcp_range range = {sequence, sequence + (uint32_t)bytes.size};
	struct reassembly *reassembly = need_reassembly(connection);
	uint32_t stored = 0;

	if (reassembly && reassembly_holds(reassembly, range))
		tcp_receive_duplicate(connection, range);
	if (reassembly && reassembly_has_room(reassembly, range))
		stored = reassembly_store(reassembly, sequence, bytes,
					  share_for_reordering(connection->stack));
	if (stored > 0)
		reassembly_add_island(reassembly, (struct tcp_range){sequence, sequence + stored});
	connection->stack->counters.drop_tcp_reassembly_full += stored < bytes.size;
	return stored == bytes.size;
}

/* Takes the part of the payload that lies in `wanted`. */
static void take_payload(struct tcp_connection *connection, const struct tcp_segment *segment,
			 struct tcp_range wanted)
{
	struct pieces pieces = segment->payload;
	uint32_t sequence = segment->header.sequence;

	for (struct slice piece; pieces_next(&pieces, &piece); sequence += (uint32_t)piece.size) {
		uint32_t start = later(sequence, wanted.start);
		uint32_t end = earlier(sequence + (uint32_t)piece.size, wanted.end);

		if (!before(start, end))
			continue;

		struct slice bytes = {piece.data + (start - sequence), end - start};
		if (start == connection->receiver.next
			    ? !take_in_order(connection, bytes)
			    : !take_out_of_order(connection, start, bytes))
			return;
	}
}

/*
 * A sender that uses Nagle's algorithm holds a small write until its last is acknowledged. It shows
 * itself by sending within a round trip of an ACK that the timer had to send.
 */
static void watch_for_nagle(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;
	uint64_t soon_ns = 2 * connection->sender.rtt.smoothed_ns + 500 * NS_PER_US;

	if (receiver->late_ack_ns && tcp_now(connection) - receiver->late_ack_ns <= soon_ns)
		receiver->quick_acks = QUICK_ACKS_FOR_NAGLE;
	receiver->late_ack_ns = 0;
}

static void acknowledge_in_order(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;
	uint32_t unacked = receiver->next - receiver->acked;

	if (receiver->quick_acks > 0) {
		receiver->quick_acks--;
		tcp_want_ack(connection);
	} else if (unacked > connection->sender.mss || unacked >= receiver->edge - receiver->next ||
		   ++receiver->unacked_segments >= MAX_UNACKED_SEGMENTS) {
		tcp_want_ack(connection);
	} else if (!deadline_is_set(connection, DEADLINE_ACK)) {
		deadline_set(connection, DEADLINE_ACK,
			     connection->stack->options.ack_delay_us * NS_PER_US);
	}
}

static void acknowledge_gap(struct tcp_connection *connection)
{
	struct tcp_receiver *receiver = &connection->receiver;

	connection->stack->counters.out_of_order++;
	receiver->quick_acks = MAX(receiver->quick_acks, QUICK_ACKS);
	/* Without SACK, the peer learns of a loss only by counting ACKs. */
	if (!connection->sacks && receiver->acks_due < MAX_DUPLICATE_ACKS)
		receiver->acks_due++;
	tcp_want_ack(connection);
}

static void take_data(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	struct tcp_receiver *receiver = &connection->receiver;
	uint32_t start = segment->header.sequence, first = receiver->next;
	uint32_t limit = receiver->fin_seen ? receiver->fin_sequence : receiver->edge;
	bool had_gap = has_islands(receiver);

	if (unlikely(!before(later(start, first), limit))) {
		struct net_counters *counters = &connection->stack->counters;

		++*(receiver->fin_seen ? &counters->drop_tcp_after_fin
				       : &counters->drop_tcp_beyond_window);
		tcp_want_ack(connection);
		return;
	}
	if (unlikely(before(start, first)))
		tcp_receive_duplicate(connection, (struct tcp_range){start, first});
	watch_for_nagle(connection);
	take_payload(connection, segment, (struct tcp_range){first, limit});
	if (unlikely(receiver->reassembly)) {
		receiver->next = reassembly_join(receiver->reassembly, receiver->next);
		deliver_held(connection);
	}
	connection->stack->counters.bytes_received += receiver->next - first;
	if (connection->state == STATE_CLOSED)
		return;
	if (unlikely(had_gap || receiver->reassembly))
		time_islands(connection, receiver->next != first);
	if (after(start, first))
		acknowledge_gap(connection);
	else if (had_gap)
		tcp_want_ack(connection);
	else
		acknowledge_in_order(connection);
}

/* A FIN beyond a gap is remembered, unless it contradicts what has arrived. */
static void note_fin(struct tcp_connection *connection, uint32_t sequence)
{
	struct tcp_receiver *receiver = &connection->receiver;

	tcp_want_ack(connection);
	if (receiver->fin_seen || !within(sequence, receiver->next, receiver->edge) ||
	    (receiver->reassembly && reassembly_holds_beyond(receiver->reassembly, sequence)))
		return;
	receiver->fin_seen = true;
	receiver->fin_sequence = sequence;
}

static void reach_fin(struct tcp_connection *connection)
{
	connection->receiver.fin_reached = true;
	tcp_want_ack(connection);
	if (connection->state == STATE_ESTABLISHED)
		connection->state = STATE_CLOSE_WAIT;
	else if (connection->state == STATE_FIN_WAIT_1)
		connection->state = STATE_CLOSING;
	else
		tcp_enter_time_wait(connection);
	report_end(connection);
}

void tcp_receive(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	struct tcp_receiver *receiver = &connection->receiver;
	uint32_t end = segment->header.sequence + segment->payload.size;

	if (segment->payload.size > 0 && after(end, receiver->next))
		take_data(connection, segment);
	if (connection->state == STATE_CLOSED)
		return;
	if (unlikely(segment->header.flags & TCP_FIN))
		note_fin(connection, end);
	if (unlikely(receiver->fin_seen) && !receiver->fin_reached &&
	    receiver->next == receiver->fin_sequence)
		reach_fin(connection);
}
