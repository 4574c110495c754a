#include "dataplane/net/tcp/deadline.h"

#include "dataplane/net/tcp/path.h"
#include "dataplane/net/tcp/receive.h"
#include "dataplane/net/tcp/recovery.h"
#include "dataplane/net/tcp/share.h"

#define MAX_SYN_ACK_RETRIES 3 /* so a half-open connection lasts 15 s */
#define MIN_WINDOW_PROBES 3

static void life_ended(struct tcp_connection *connection)
{
	if (connection->state == STATE_TIME_WAIT)
		tcp_finish(connection);
	else
		tcp_give_up(connection);
}

static void loss_probe_due(struct tcp_connection *connection)
{
	connection->sender.loss_probe_due = true;
	deadline_restart_retransmit(connection);
	tcp_want_output(connection);
}

static void retransmit_due(struct tcp_connection *connection)
{
	struct tcp_sender *sender = &connection->sender;

	if (tcp_now(connection) >= tcp_give_up_ns(connection) ||
	    (connection->group == TCP_GROUP_HALF_OPEN && sender->backoff >= MAX_SYN_ACK_RETRIES)) {
		tcp_give_up(connection);
		return;
	}
	connection->stack->counters.timeouts++;
	if (tcp_synchronized(connection))
		recovery_timed_out(connection);
	else
		sender->syn_due = true;
	sender->backoff += sender->backoff < UINT8_MAX;
	deadline_restart_retransmit(connection);
	tcp_want_output(connection);
}

static void send_probe(struct tcp_connection *connection)
{
	connection->unanswered_probes += connection->unanswered_probes < UINT8_MAX;
	connection->sender.probe_due = true;
	tcp_want_output(connection);
}

/* Only a peer that took back a window can have made us queue this much that it will not take. */
static bool hoards_pool(const struct tcp_connection *connection)
{
	const struct net_stack *stack = connection->stack;

	return connection->sender.queue.size > HOARD_BYTES && !list_empty(&stack->tcp.starved) &&
	       stack_now(stack) - connection->sender.sent_ns >=
		       stack->options.give_up_ms * NS_PER_MS;
}

/* Any other peer may keep its window shut for as long as it answers (RFC 9293, 3.8.6.1). */
static void window_probe_due(struct tcp_connection *connection)
{
	struct tcp_sender *sender = &connection->sender;
	bool silent = connection->unanswered_probes >= MIN_WINDOW_PROBES &&
		      tcp_now(connection) >= tcp_give_up_ns(connection);

	if (silent || hoards_pool(connection)) {
		tcp_give_up(connection);
		return;
	}
	connection->stack->counters.window_probes++;
	send_probe(connection);
	sender->probe_backoff += sender->probe_backoff < UINT8_MAX;
	deadline_set(connection, DEADLINE_WINDOW_PROBE,
		     tcp_timeout_ns(connection, sender->probe_backoff));
}

static uint64_t idle_at_ns(const struct tcp_connection *connection)
{
	return connection->heard_ns + connection->stack->options.keepalive_idle_ms * NS_PER_MS;
}

void deadline_start_keepalive(struct tcp_connection *connection)
{
	if (connection->stack->options.keepalive_idle_ms > 0)
		deadline_set_at(connection, DEADLINE_KEEPALIVE, idle_at_ns(connection));
}

static void keepalive_due(struct tcp_connection *connection)
{
	const struct net_options *options = &connection->stack->options;

	if (tcp_now(connection) < idle_at_ns(connection)) {
		deadline_start_keepalive(connection);
		return;
	}
	/* Either of those timers finds a dead peer by itself. */
	if (!deadline_is_set(connection, DEADLINE_RETRANSMIT) &&
	    !deadline_is_set(connection, DEADLINE_WINDOW_PROBE)) {
		if (connection->unanswered_probes >= options->keepalive_probes) {
			tcp_give_up(connection);
			return;
		}
		connection->stack->counters.keepalive_probes++;
		send_probe(connection);
	}
	deadline_set(connection, DEADLINE_KEEPALIVE, options->keepalive_interval_ms * NS_PER_MS);
}

static void ack_due(struct tcp_connection *connection)
{
	connection->receiver.late_ack_ns = tcp_now(connection);
	tcp_want_ack(connection);
}

static void (*const on_deadline[DEADLINE_COUNT])(struct tcp_connection *connection) = {
	[DEADLINE_LIFE] = life_ended,
	[DEADLINE_REORDER] = recovery_reorder_due,
	[DEADLINE_LOSS_PROBE] = loss_probe_due,
	[DEADLINE_RETRANSMIT] = retransmit_due,
	[DEADLINE_WINDOW_PROBE] = window_probe_due,
	[DEADLINE_KEEPALIVE] = keepalive_due,
	[DEADLINE_ACK] = ack_due,
	[DEADLINE_PATH_MTU] = path_reset_mss,
	[DEADLINE_ISLANDS] = tcp_receive_drop_islands,
};

static void fire(struct timer *timer)
{
	struct tcp_connection *connection = CONTAINER_OF(timer, struct tcp_connection, timer);
	uint64_t next_ns = TIMER_NEVER;

	/* Closing clears every deadline, which ends both loops. */
	for (unsigned which = 0; which < DEADLINE_COUNT; which++) {
		if (connection->deadlines_ns[which] <= tcp_now(connection)) {
			deadline_clear(connection, which);
			on_deadline[which](connection);
		}
	}
	for (unsigned which = 0; which < DEADLINE_COUNT; which++)
		next_ns = MIN(next_ns, connection->deadlines_ns[which]);
	if (next_ns != TIMER_NEVER)
		timer_arm(connection->stack->env.timers, timer, next_ns);
}

void deadlines_init(struct tcp_connection *connection)
{
	timer_cancel(&connection->timer);
	connection->timer.fire = fire;
	for (unsigned which = 0; which < DEADLINE_COUNT; which++)
		deadline_clear(connection, which);
}
