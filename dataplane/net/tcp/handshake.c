#include "dataplane/net/tcp/handshake.h"

#include <errno.h>

#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/listen.h"
#include "dataplane/net/tcp/packet.h"
#include "dataplane/net/tcp/path.h"
#include "dataplane/net/tcp/receive.h"
#include "dataplane/net/tcp/recovery.h"
#include "dataplane/net/tcp/secret.h"

#define DEFAULT_MSS 536
#define MIN_MSS 88 /* so that a peer cannot make us spend a packet on every few bytes */
#define RESET_INTERVAL_NS (100 * NS_PER_US)
#define RESET_BURST 1000
#define REOPEN_SPREAD (1U << 28)

static struct tcp_header reply_to(const struct tcp_segment *segment, uint8_t flags)
{
	return (struct tcp_header){
		.source_port = segment->flow.local_port,
		.destination_port = segment->flow.peer_port,
		.flags = flags,
	};
}

static void refuse(struct net_stack *stack, const struct tcp_segment *segment)
{
	const struct tcp_header *header = &segment->header;
	struct tcp_header reply = reply_to(segment, TCP_RST);

	if (header->flags & TCP_RST)
		return;
	if (!rate_limit_take(&stack->tcp.reset_limit, stack_now(stack), RESET_INTERVAL_NS,
			     RESET_BURST)) {
		stack->counters.replies_limited++;
		return;
	}
	if (header->flags & TCP_ACK) {
		reply.sequence = header->ack;
	} else {
		reply.ack = header->sequence + tcp_segment_length(segment);
		reply.flags |= TCP_ACK;
	}
	stack->counters.resets_sent += tcp_packet_reply(stack, segment->back, &reply);
}

static uint16_t mss_of(const struct tcp_offer *offer)
{
	return offer->mss ? MAX(offer->mss, MIN_MSS) : DEFAULT_MSS;
}

/* We offer every option, so what the peer's SYN has is what is agreed. */
static void take_syn(struct tcp_connection *connection, const struct tcp_header *syn)
{
	connection->timestamps = syn->has_timestamp;
	connection->sacks = syn->offer.sacks;
	connection->scales = syn->offer.scales;
	connection->peer_mss = mss_of(&syn->offer);
	connection->sender.window_shift = syn->offer.window_shift;
	connection->receiver.recent_timestamp = syn->timestamp;
	tcp_receive_init(connection, syn->sequence);
	path_reset_mss(connection);
}

static void send_first_syn(struct tcp_connection *connection)
{
	connection->sender.syn_due = true;
	deadline_restart_retransmit(connection);
	tcp_want_output(connection);
}

/* Makes it count against the limit on connections, and gives it a next hop. */
static bool admit(struct tcp_connection *connection, const struct mac_address *guess)
{
	struct net_stack *stack = connection->stack;

	connection->neighbor =
		neighbor_acquire(stack, ip_next_hop(stack, connection->flow.peer_address), guess);
	if (connection->neighbor)
		tcp_join_group(connection, TCP_GROUP_OPEN);
	return connection->neighbor != NULL;
}

struct tcp_connection *handshake_connect(struct net_stack *stack, const struct net_flow *flow)
{
	struct tcp_connection *connection =
		tcp_create(stack, flow, STATE_SYN_SENT, secret_initial_sequence(stack, flow));

	if (!connection)
		return NULL;
	if (!admit(connection, NULL)) {
		tcp_finish(connection);
		return NULL;
	}
	connection->outbound = true;
	connection->timestamps = connection->sacks = connection->scales = true;
	send_first_syn(connection);
	return connection;
}

/* Until it is established it answers by the way its SYN came, so a flood causes no ARP. */
static struct tcp_connection *create_inbound(struct net_stack *stack,
					     const struct tcp_segment *segment,
					     const struct tcp_header *syn,
					     uint32_t initial_sequence)
{
	struct tcp_connection *connection =
		tcp_create(stack, &segment->flow, STATE_SYN_RECEIVED, initial_sequence);

	if (connection) {
		connection->route = *segment->back;
		take_syn(connection, syn);
	}
	return connection;
}

static bool cookies_in_use(const struct net_stack *stack)
{
	return stack_now(stack) < stack->tcp.cookies_until_ns;
}

static void send_cookie(struct net_stack *stack, const struct tcp_segment *segment)
{
	const struct tcp_header *syn = &segment->header;
	struct tcp_header reply = reply_to(segment, TCP_SYN | TCP_ACK);

	reply.offer = syn->offer;
	reply.offer.mss = mss_of(&syn->offer);
	reply.sequence = secret_make_cookie(stack, &segment->flow, syn->sequence, &reply.offer);
	reply.ack = syn->sequence + 1;
	reply.window = tcp_receive_first_window(stack);
	reply.offer.mss = path_local_mss(stack);
	reply.offer.window_shift = tcp_receive_window_shift(stack);
	reply.has_timestamp = syn->has_timestamp;
	reply.timestamp = (uint32_t)(stack_now(stack) / NS_PER_MS) +
			  secret_timestamp_offset(stack, &segment->flow);
	reply.echo = syn->timestamp;
	stack->tcp.cookies_until_ns = stack_now(stack) + 2 * COOKIE_PERIOD_NS;
	stack->counters.cookies_sent += tcp_packet_reply(stack, segment->back, &reply);
}

/* Data on a SYN is not acknowledged, so the peer sends it again. */
static void answer_syn(struct net_stack *stack, const struct tcp_segment *segment,
		       uint32_t initial_sequence)
{
	struct tcp_connection *connection = NULL;

	if (handshake_at_limit(stack)) {
		stack->counters.drop_tcp_connection_limit++;
		refuse(stack, segment);
		return;
	}
	if (stack->tcp.groups[TCP_GROUP_HALF_OPEN].count < stack->options.max_half_open)
		connection = create_inbound(stack, segment, &segment->header, initial_sequence);
	if (connection)
		send_first_syn(connection);
	else
		send_cookie(stack, segment);
}

static struct tcp_connection *redeem_cookie(struct net_stack *stack,
					    const struct tcp_segment *segment)
{
	struct tcp_header syn = segment->header;
	uint32_t cookie = syn.ack - 1;

	syn.sequence--;
	if (!secret_open_cookie(stack, &segment->flow, syn.sequence, cookie, &syn.offer)) {
		/* No reset: it may have overtaken the segment that has the cookie. */
		stack->counters.drop_tcp_bad_cookie++;
		return NULL;
	}
	struct tcp_connection *connection = create_inbound(stack, segment, &syn, cookie);
	if (!connection) {
		stack->counters.drop_tcp_no_memory++;
		refuse(stack, segment);
		return NULL;
	}
	stack->counters.cookies_accepted++;
	deadline_restart_retransmit(connection);
	return connection;
}

struct tcp_connection *handshake_stranger(struct net_stack *stack,
					  const struct tcp_segment *segment)
{
	uint8_t flags = segment->header.flags;
	bool listening = tcp_acceptor_of(stack, segment->flow.local_port);

	if (listening && flags == TCP_SYN) {
		answer_syn(stack, segment, secret_initial_sequence(stack, &segment->flow));
		return NULL;
	}
	if (listening && (flags & ~TCP_FIN) == TCP_ACK && cookies_in_use(stack))
		return redeem_cookie(stack, segment);
	if (flags == TCP_SYN)
		stack->counters.drop_tcp_no_listener++;
	else
		stack->counters.drop_tcp_no_connection++;
	if (!listening || (flags & TCP_ACK))
		refuse(stack, segment);
	return NULL;
}

/* The new numbers start beyond the old, however fast those were used (RFC 9293, 3.6.1). */
void handshake_reopen(struct tcp_connection *old, const struct tcp_segment *segment)
{
	struct net_stack *stack = old->stack;
	uint32_t step = secret_initial_sequence(stack, &segment->flow) % REOPEN_SPREAD;

	tcp_finish(old);
	if (tcp_acceptor_of(stack, segment->flow.local_port))
		answer_syn(stack, segment, old->sender.board.end + step);
	else
		handshake_stranger(stack, segment);
}

static void establish(struct tcp_connection *connection, const struct tcp_header *header)
{
	struct tcp_sender *sender = &connection->sender;
	uint64_t now_ns = tcp_now(connection);

	if (sender->syns_sent == 1)
		rtt_sample(&sender->rtt, now_ns - sender->sent_ns, now_ns);
	else
		recovery_time_echo(connection, header);
	cubic_init(&connection->recovery.cubic, sender->mss);
	if (sender->backoff > 1)
		connection->recovery.cubic.window = sender->mss; /* RFC 6928, 2 */
	/* RFC 6298, 5.7: after a lost SYN and with no sample, start from a longer timeout. */
	sender->backoff = sender->backoff > 0 && sender->rtt.smoothed_ns == 0 ? 2 : 0;
	sender->syn_due = false;
	sender->window = (uint32_t)header->window
			 << (header->flags & TCP_SYN ? 0 : sender->window_shift);
	sender->largest_window = sender->window;
	sender->window_sequence = header->sequence;
	sender->progress_ns = sender->sent_ns = connection->heard_ns = now_ns;
	connection->path_error = 0;
	connection->state = STATE_ESTABLISHED;
	deadline_clear(connection, DEADLINE_RETRANSMIT);
	deadline_start_keepalive(connection);
}

static void report_connected(struct tcp_connection *connection)
{
	connection->stack->counters.connections_opened++;
	tcp_want_ack(connection);
	if (connection->sender.blocked)
		tcp_want_event(connection);
	if (connection->owned)
		connection->stream.handler->connected(&connection->stream);
	else
		connection->state = STATE_FIN_WAIT_1;
}

void handshake_syn_sent(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	const struct tcp_header *header = &segment->header;
	struct net_counters *counters = &connection->stack->counters;
	bool acks = header->flags & TCP_ACK;

	if (acks && header->ack != connection->sender.board.end) {
		counters->drop_tcp_bad_ack++;
		refuse(connection->stack, segment);
	} else if ((header->flags & TCP_RST) && !acks) {
		counters->drop_tcp_bad_reset++;
	} else if (header->flags & TCP_RST) {
		counters->connections_reset++;
		tcp_fail(connection, -ECONNREFUSED);
	} else if (!(header->flags & TCP_SYN)) {
		counters->drop_tcp_flags++;
	} else if (acks) {
		take_syn(connection, header);
		establish(connection, header);
		report_connected(connection);
	} else {
		/* Both ends are opening at once. */
		take_syn(connection, header);
		connection->state = STATE_SYN_RECEIVED;
		connection->sender.syn_due = true;
		tcp_want_output(connection);
	}
}

/* Returns the counter of the reason for turning it away, or NULL. */
static uint64_t *offer_to_listener(struct tcp_connection *connection,
				   const struct tcp_segment *segment)
{
	struct net_stack *stack = connection->stack;
	struct acceptor *acceptor = tcp_acceptor_of(stack, connection->flow.local_port);

	if (!acceptor)
		return &stack->counters.drop_tcp_refused;
	if (handshake_at_limit(stack))
		return &stack->counters.drop_tcp_connection_limit;
	if (!admit(connection, &segment->back->mac))
		return &stack->counters.drop_tcp_no_memory;
	establish(connection, &segment->header);
	connection->owned = true;
	if (!acceptor->accepted(acceptor, &connection->stream)) {
		connection->owned = false;
		return &stack->counters.drop_tcp_refused;
	}
	stack->counters.connections_accepted++;
	return NULL;
}

/* One copy of a SYN may get a cookie and another this connection. The peer answers either. */
static bool check_final_ack(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	struct net_stack *stack = connection->stack;
	uint32_t ack = segment->header.ack;
	struct tcp_offer offer;

	if (ack == connection->sender.board.end)
		return true;
	if (connection->outbound || !cookies_in_use(stack)) {
		refuse(stack, segment);
		return false;
	}
	if (!secret_open_cookie(stack, &segment->flow, connection->receiver.next - 1, ack - 1,
				&offer))
		return false;
	stack->counters.cookies_accepted++;
	scoreboard_init(&connection->sender.board, stack->env.heap, ack);
	connection->sender.syns_sent = 0; /* so ours is not timed */
	return true;
}

bool handshake_complete(struct tcp_connection *connection, const struct tcp_segment *segment)
{
	if (!check_final_ack(connection, segment)) {
		connection->stack->counters.drop_tcp_bad_ack++;
		return false;
	}
	if (connection->outbound) {
		establish(connection, &segment->header);
		report_connected(connection);
	} else {
		uint64_t *reason = offer_to_listener(connection, segment);

		if (reason) {
			++*reason;
			tcp_abort(connection);
		}
	}
	return connection->state != STATE_CLOSED;
}
