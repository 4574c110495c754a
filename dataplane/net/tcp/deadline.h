/*
 * A connection's timers, which share one place on the wheel. Putting a deadline off or clearing it
 * is only a store: the wheel's timer fires early, finds nothing due and moves on.
 */
#pragma once

#include "dataplane/net/tcp/connection.h"

/* Clears them all. */
void deadlines_init(struct tcp_connection *connection);

static inline void deadline_set_at(struct tcp_connection *connection, enum tcp_deadline which,
				   uint64_t time_ns)
{
	connection->deadlines_ns[which] = time_ns;
	if (!timer_armed(&connection->timer) || time_ns < connection->timer.deadline_ns)
		timer_arm(connection->stack->env.timers, &connection->timer, time_ns);
}

static inline void deadline_set(struct tcp_connection *connection, enum tcp_deadline which,
				uint64_t delay_ns)
{
	deadline_set_at(connection, which, tcp_now(connection) + delay_ns);
}

static inline void deadline_clear(struct tcp_connection *connection, enum tcp_deadline which)
{
	connection->deadlines_ns[which] = TIMER_NEVER;
}

static inline bool deadline_is_set(const struct tcp_connection *connection, enum tcp_deadline which)
{
	return connection->deadlines_ns[which] != TIMER_NEVER;
}

static inline uint64_t tcp_timeout_ns(const struct tcp_connection *connection, unsigned backoff)
{
	return rtt_timeout_ns(&connection->sender.rtt,
			      connection->stack->options.rto_floor_ms * NS_PER_MS, backoff);
}

static inline uint64_t tcp_give_up_ns(const struct tcp_connection *connection)
{
	return connection->sender.progress_ns + connection->stack->options.give_up_ms * NS_PER_MS;
}

static inline void deadline_restart_retransmit(struct tcp_connection *connection)
{
	uint64_t due_ns =
		tcp_now(connection) + tcp_timeout_ns(connection, connection->sender.backoff);

	deadline_set_at(connection, DEADLINE_RETRANSMIT, MIN(due_ns, tcp_give_up_ns(connection)));
}

void deadline_start_keepalive(struct tcp_connection *connection);
