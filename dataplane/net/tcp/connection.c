#include "dataplane/net/tcp/connection.h"

#include <errno.h>

#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/listen.h"
#include "dataplane/net/tcp/output.h"
#include "dataplane/net/tcp/receive.h"
#include "dataplane/net/tcp/secret.h"
#include "dataplane/net/tcp/stream.h"

#define TIME_WAIT_NS (60 * NS_PER_S)

static uint64_t key_of(const struct net_flow *flow)
{
	return (uint64_t)flow->peer_address << 32 | (uint32_t)flow->peer_port << 16 |
	       flow->local_port;
}

static uint64_t hash_key(uint64_t key)
{
	return hash_bytes(&key, sizeof(key));
}

struct tcp_connection *tcp_find(const struct net_stack *stack, const struct net_flow *flow)
{
	uint64_t key = key_of(flow), hash = hash_key(key);

	hash_table_for_each_match(link, &stack->tcp.table, hash) {
		struct tcp_connection *connection =
			CONTAINER_OF(link, struct tcp_connection, hash_link);

		if (key_of(&connection->flow) == key)
			return connection;
	}
	return NULL;
}

static void leave_group(struct tcp_connection *connection)
{
	if (link_listed(&connection->group_link))
		connection->stack->tcp.groups[connection->group].count--;
	link_remove(&connection->group_link);
}

void tcp_join_group(struct tcp_connection *connection, enum tcp_group group)
{
	struct tcp *tcp = &connection->stack->tcp;

	leave_group(connection);
	connection->group = group;
	list_append(&tcp->groups[group].members, &connection->group_link);
	tcp->groups[group].count++;
}

static struct tcp_connection *oldest_of(const struct tcp *tcp, enum tcp_group group)
{
	struct link *link = list_first(&tcp->groups[group].members);

	return link ? CONTAINER_OF(link, struct tcp_connection, group_link) : NULL;
}

struct tcp_connection *tcp_create(struct net_stack *stack, const struct net_flow *flow,
				  enum tcp_state state, uint32_t initial_sequence)
{
	struct tcp_connection *connection =
		heap_allocate_zeroed(stack->env.heap, sizeof(*connection));

	if (!connection)
		return NULL;
	connection->flow = *flow;
	connection->state = state;
	connection->stack = stack;
	connection->stream = (struct stream){
		.ops = &tcp_stream_ops,
		.local = endpoint_from_ipv4(flow->local_address, flow->local_port),
		.peer = endpoint_from_ipv4(flow->peer_address, flow->peer_port),
	};
	connection->route.address = flow->peer_address;
	connection->timestamp_offset = secret_timestamp_offset(stack, flow);
	connection->heard_ns = connection->sender.progress_ns = stack_now(stack);

	/* The handshake looks after the SYN, so the scoreboard starts beyond it. */
	scoreboard_init(&connection->sender.board, stack->env.heap, initial_sequence + 1);
	deadlines_init(connection);
	hash_table_insert(&stack->tcp.table, &connection->hash_link, hash_key(key_of(flow)));
	tcp_join_group(connection, TCP_GROUP_HALF_OPEN);
	return connection;
}

void tcp_dequeue(struct tcp_connection *connection, size_t size)
{
	struct net_stack *stack = connection->stack;
	uint32_t spans = stack->env.pool->used;

	byte_queue_consume(&connection->sender.queue, stack->env.pool, size);
	stack->tcp.send_spans -= spans - stack->env.pool->used;
	connection->sender.owed_bytes -= (uint32_t)MIN(size, connection->sender.owed_bytes);
}

static void stop_sending(struct tcp_connection *connection)
{
	tcp_dequeue(connection, connection->sender.queue.size);
	scoreboard_clear(&connection->sender.board);
	deadlines_init(connection);
	link_remove(&connection->starved_link);
	link_remove(&connection->output_link);
	if (connection->neighbor)
		neighbor_release(connection->neighbor);
	connection->neighbor = NULL;
}

/* Received bytes stay until the flush, since a handler may be reading them. */
void tcp_finish(struct tcp_connection *connection)
{
	if (connection->state != STATE_CLOSED) {
		connection->state = STATE_CLOSED;
		stop_sending(connection);
		hash_table_remove(&connection->stack->tcp.table, &connection->hash_link);
		tcp_join_group(connection, TCP_GROUP_CLOSED);
	}
	tcp_want_event(connection);
}

/* RFC 9293, 3.10.5: in the other states the peer has nothing to forget, or has closed too. */
static bool peer_needs_reset(const struct tcp_connection *connection)
{
	return connection->state != STATE_CLOSED && connection->state != STATE_SYN_SENT &&
	       connection->state != STATE_TIME_WAIT;
}

void tcp_abort(struct tcp_connection *connection)
{
	bool resets = peer_needs_reset(connection) && connection->stack->link_up;

	tcp_finish(connection);
	if (resets) {
		connection->reset_due = true;
		tcp_want_output(connection);
	}
}

static void report_failure(struct tcp_connection *connection, int error)
{
	if (connection->owned)
		connection->stream.handler->failed(&connection->stream, error);
}

void tcp_fail(struct tcp_connection *connection, int error)
{
	tcp_finish(connection);
	report_failure(connection, error);
}

void tcp_give_up(struct tcp_connection *connection)
{
	connection->stack->counters.connections_timed_out++;
	if (tcp_synchronized(connection))
		tcp_abort(connection);
	else
		tcp_finish(connection);
	report_failure(connection, connection->path_error ? connection->path_error : -ETIMEDOUT);
}

void tcp_enter_time_wait(struct tcp_connection *connection)
{
	struct net_stack *stack = connection->stack;
	bool entering = connection->state != STATE_TIME_WAIT;

	if (entering &&
	    stack->tcp.groups[TCP_GROUP_TIME_WAIT].count >= stack->options.max_time_wait) {
		stack->counters.time_wait_evicted++;
		tcp_finish(oldest_of(&stack->tcp, TCP_GROUP_TIME_WAIT));
	}
	connection->state = STATE_TIME_WAIT;
	stop_sending(connection);
	tcp_join_group(connection, TCP_GROUP_TIME_WAIT);
	deadline_set(connection, DEADLINE_LIFE, TIME_WAIT_NS);
	if (connection->receiver.acks_due)
		tcp_want_output(connection);
}

void tcp_reap(struct tcp_connection *connection)
{
	tcp_receive_discard(connection);
	if (connection->owned || connection->reset_due)
		return;
	link_remove(&connection->event_link);
	link_remove(&connection->output_link);
	leave_group(connection);
	heap_free(connection->stack->env.heap, connection);
}

void tcp_init(struct net_stack *stack)
{
	struct tcp *tcp = &stack->tcp;

	tcp->transport.ops = &tcp_transport_ops;
	tcp->starved_timer.fire = tcp_starved_timer_fire;
	list_init(&tcp->events);
	list_init(&tcp->output);
	list_init(&tcp->starved);
	list_init(&tcp->listeners);
	for (unsigned group = 0; group < TCP_GROUP_COUNT; group++)
		list_init(&tcp->groups[group].members);
}

void tcp_destroy(struct net_stack *stack)
{
	for (unsigned group = 0; group < TCP_GROUP_COUNT; group++) {
		for (struct tcp_connection *last; (last = oldest_of(&stack->tcp, group));) {
			tcp_abort(last);
			if (last->reset_due)
				tcp_send_reset(last);
			last->owned = last->reset_due = false;
			tcp_reap(last);
		}
	}
	tcp_unlisten_all(stack);
	timer_cancel(&stack->tcp.starved_timer);
	hash_table_destroy(&stack->tcp.table);
}
