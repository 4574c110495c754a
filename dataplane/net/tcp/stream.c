#include "dataplane/net/tcp/stream.h"

#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/share.h"

#define SLACK_BYTES (4 * KIB)
#define WORTH_WAKING_BYTES (2 * KIB)
#define WORTH_RETAINING_BYTES 512 /* a smaller loan is copied, so that it pins no buffer */
#define STARVED_RETRY_NS NS_PER_MS
#define REVIEWS_PER_GIVE_UP 24 /* so one every 5 s, by default */

static struct tcp_connection *connection_of(struct stream *stream)
{
	return CONTAINER_OF(stream, struct tcp_connection, stream);
}

static size_t room_of(const struct tcp_connection *connection)
{
	const struct tcp_sender *sender = &connection->sender;
	const struct cubic *cubic = &connection->recovery.cubic;
	size_t ahead = MAX(cubic->window, 2 * sender->mss);
	size_t limit = MIN(sender->window, scoreboard_outstanding(&sender->board) + ahead);

	if (share_plentiful(connection->stack))
		limit += SLACK_BYTES;
	limit = MIN(limit, connection->stack->options.send_bytes);
	return limit > sender->queue.size ? limit - sender->queue.size : 0;
}

/* While others wait for pool, a writer joins the line and does not take what they waited for. */
static size_t pool_room_of(struct tcp_connection *connection)
{
	struct net_stack *stack = connection->stack;

	if (unlikely(!list_empty(&stack->tcp.starved)) && stack->tcp.served != connection)
		return 0;
	return (size_t)share_for_sending(stack) * stack->env.pool->chunks.buffer_size;
}

static void note_short_write(struct tcp_connection *connection, bool starved)
{
	struct net_stack *stack = connection->stack;

	connection->sender.blocked = true;
	if (!starved)
		return;
	stack->counters.writes_starved++;
	if (!link_listed(&connection->starved_link))
		list_append(&stack->tcp.starved, &connection->starved_link);
}

/* The bytes are copied unless they have a buffer. */
static size_t enqueue(struct tcp_connection *connection, struct loan bytes)
{
	struct net_stack *stack = connection->stack;
	struct byte_queue *queue = &connection->sender.queue;
	size_t offered = bytes.size;

	if (connection->state == STATE_CLOSED || offered == 0)
		return 0;

	size_t pool_room = pool_room_of(connection), wanted = MIN(offered, room_of(connection));
	uint32_t spans = stack->env.pool->used;
	bytes.size = wanted;
	if (!bytes.buffer)
		bytes.size = byte_queue_append(queue, stack->env.pool, bytes.data,
					       MIN(wanted, pool_room));
	else if (pool_room == 0 || !byte_queue_append_loan(queue, stack->env.pool, &bytes))
		bytes.size = 0;
	stack->tcp.send_spans += stack->env.pool->used - spans;

	if (unlikely(bytes.size < offered))
		note_short_write(connection, bytes.size < wanted);
	tcp_want_output(connection);
	return bytes.size;
}

static size_t write_copy(struct stream *stream, const void *bytes, size_t size)
{
	return enqueue(connection_of(stream), (struct loan){NULL, bytes, size});
}

static size_t write_loan(struct stream *stream, const struct loan *loan)
{
	if (loan->size < WORTH_RETAINING_BYTES)
		return write_copy(stream, loan->data, loan->size);
	return enqueue(connection_of(stream), *loan);
}

static bool has_room(const struct tcp_connection *connection)
{
	return room_of(connection) >= (connection->sender.queue.size ? WORTH_WAKING_BYTES : 1);
}

/* Output follows even if the handler writes nothing, for a part of a segment may have waited. */
static void wake_writer(struct tcp_connection *connection)
{
	connection->sender.blocked = false;
	tcp_want_output(connection);
	connection->stream.handler->writable(&connection->stream);
}

void tcp_offer_room(struct tcp_connection *connection)
{
	if (connection->sender.blocked && connection->state != STATE_CLOSED &&
	    !link_listed(&connection->starved_link) && has_room(connection))
		wake_writer(connection);
}

/*
 * A queue holds about two round trips' worth, so a peer that takes under an eighth of it between
 * reviews is hoarding. Its timer ends it, as a handler that ran here could change the list.
 */
static void review_hoarders(struct tcp *tcp)
{
	list_for_each(link, &tcp->groups[TCP_GROUP_OPEN].members) {
		struct tcp_connection *connection =
			CONTAINER_OF(link, struct tcp_connection, group_link);
		struct tcp_sender *sender = &connection->sender;

		if (tcp->reviewed && sender->owed_bytes > 0)
			deadline_set(connection, DEADLINE_LIFE, 0);
		sender->owed_bytes =
			sender->queue.size > HOARD_BYTES ? (uint32_t)(sender->queue.size / 8) : 0;
	}
	tcp->reviewed = true;
}

static void watch_starvation(struct net_stack *stack)
{
	struct tcp *tcp = &stack->tcp;

	/* With the link down, no peer is to blame. */
	if (list_empty(&tcp->starved) || !stack->link_up) {
		tcp->review_ns = 0;
		tcp->reviewed = false;
	} else if (stack_now(stack) >= tcp->review_ns) {
		if (tcp->review_ns != 0)
			review_hoarders(tcp);
		tcp->review_ns = stack_now(stack) +
				 stack->options.give_up_ms * NS_PER_MS / REVIEWS_PER_GIVE_UP;
	}
}

unsigned tcp_serve_starved(struct net_stack *stack)
{
	struct tcp *tcp = &stack->tcp;
	unsigned served = 0;

	/* A writer is starved again only by using up the share, so this ends. */
	while (!list_empty(&tcp->starved) && share_for_sending(stack) > 0 &&
	       served <= tcp->groups[TCP_GROUP_OPEN].count) {
		struct tcp_connection *connection =
			CONTAINER_OF(list_pop(&tcp->starved), struct tcp_connection, starved_link);

		tcp->served = connection;
		tcp_offer_room(connection);
		served++;
	}
	tcp->served = NULL;
	watch_starvation(stack);
	if (!list_empty(&tcp->starved) && !timer_armed(&tcp->starved_timer))
		timer_arm(stack->env.timers, &tcp->starved_timer,
			  stack_now(stack) + STARVED_RETRY_NS);
	return served;
}

/* Chunks also come back from the NIC and from other threads, and neither wakes a sleeping loop. */
void tcp_starved_timer_fire(struct timer *timer)
{
	tcp_serve_starved(CONTAINER_OF(timer, struct net_stack, tcp.starved_timer));
}

static void resume(struct stream *stream)
{
	struct tcp_connection *connection = connection_of(stream);

	if (!connection->receiver.paused)
		return;
	connection->receiver.paused = false;
	tcp_want_event(connection);
}

static void disown(struct tcp_connection *connection)
{
	connection->owned = connection->sender.blocked = false;
	link_remove(&connection->starved_link);
	resume(&connection->stream);
}

static void close_stream(struct stream *stream)
{
	struct tcp_connection *connection = connection_of(stream);

	disown(connection);
	if (connection->state == STATE_CLOSED ||
	    (connection->state == STATE_SYN_SENT && connection->sender.queue.size == 0)) {
		tcp_finish(connection);
		return;
	}
	/* One that is still connecting closes once it is established. */
	if (connection->state == STATE_ESTABLISHED)
		connection->state = STATE_FIN_WAIT_1;
	else if (connection->state == STATE_CLOSE_WAIT)
		connection->state = STATE_LAST_ACK;
	deadline_set(connection, DEADLINE_LIFE, connection->stack->options.linger_ms * NS_PER_MS);
	tcp_want_output(connection);
}

static void abort_stream(struct stream *stream)
{
	disown(connection_of(stream));
	tcp_abort(connection_of(stream));
}

const struct stream_ops tcp_stream_ops = {
	.write = write_copy,
	.write_loan = write_loan,
	.resume = resume,
	.close = close_stream,
	.abort = abort_stream,
};
