#include "dataplane/net/tcp/path.h"

#include <errno.h>

#include "dataplane/net/tcp/deadline.h"
#include "dataplane/net/tcp/recovery.h"

#define PATH_MTU_LIFE_NS (600 * NS_PER_S) /* RFC 1191, 6.3 */

static uint32_t payload_of(const struct tcp_connection *connection, uint32_t mss)
{
	return MIN(mss, connection->peer_mss) - (connection->timestamps ? TCP_TIMESTAMP_SIZE : 0);
}

void path_reset_mss(struct tcp_connection *connection)
{
	struct cubic *cubic = &connection->recovery.cubic;

	connection->sender.mss = payload_of(connection, path_local_mss(connection->stack));
	cubic->window = MAX(cubic->window, connection->sender.mss);
}

/* An old router reports an MTU of zero, and a forger a tiny one. Both get the least we allow. */
static void lower_mtu(struct tcp_connection *connection, uint32_t mtu)
{
	uint32_t mss = payload_of(connection, MAX(mtu, NET_MIN_MTU) - IPV4_SIZE - TCP_SIZE);

	if (mss >= connection->sender.mss)
		return;
	connection->stack->counters.path_mtu_reductions++;
	connection->sender.mss = mss;
	deadline_set(connection, DEADLINE_PATH_MTU, PATH_MTU_LIFE_NS);
	recovery_resend_all(connection);
}

/* RFC 5927: a forger must guess a sequence number that is in flight. */
static bool in_flight(const struct tcp_connection *connection, uint32_t sequence)
{
	const struct scoreboard *board = &connection->sender.board;

	if (!tcp_synchronized(connection))
		return sequence == board->start - 1;
	return sequence - board->start < scoreboard_outstanding(board);
}

/* Only an attempt to connect fails at once. Anything else may outlast the trouble. */
static void report(struct tcp_connection *connection, int error)
{
	if (connection->state == STATE_SYN_SENT)
		tcp_fail(connection, error);
	else
		connection->path_error = error;
}

bool tcp_path_error(struct net_stack *stack, const struct net_flow *flow, uint32_t sequence,
		    int error, uint32_t mtu)
{
	struct tcp_connection *connection = tcp_find(stack, flow);

	if (!connection || !in_flight(connection, sequence))
		return false;
	if (error != -EMSGSIZE)
		report(connection, error);
	else if (tcp_synchronized(connection))
		lower_mtu(connection, mtu);
	return true;
}

void tcp_neighbor_failed(struct list *waiting)
{
	struct list failed;

	/* Moved first, because a handler that ends the neighbor's last user may get it freed. */
	list_init(&failed);
	list_move_all(&failed, waiting);
	for (struct link *link; (link = list_pop(&failed));) {
		struct tcp_connection *connection =
			CONTAINER_OF(link, struct tcp_connection, output_link);

		/* Data that could not leave has started no timer, but must not wait for ever. */
		if (connection->path_error && tcp_now(connection) >= tcp_give_up_ns(connection) &&
		    tcp_now(connection) - connection->heard_ns >=
			    connection->stack->options.give_up_ms * NS_PER_MS) {
			tcp_give_up(connection);
			continue;
		}
		tcp_want_output(connection);
		report(connection, -EHOSTUNREACH);
	}
}

/* Whatever timed out while the link was down need not wait out its backoff. */
void tcp_link_up(struct net_stack *stack)
{
	list_for_each(link, &stack->tcp.groups[TCP_GROUP_OPEN].members) {
		struct tcp_connection *connection =
			CONTAINER_OF(link, struct tcp_connection, group_link);

		if (connection->sender.backoff > 1 &&
		    deadline_is_set(connection, DEADLINE_RETRANSMIT)) {
			connection->sender.backoff = 1;
			deadline_restart_retransmit(connection);
		}
	}
}
