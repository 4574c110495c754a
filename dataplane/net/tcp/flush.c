/* The end of a turn: first every handler that is owed a call, then every connection's output. */
#include "dataplane/net/tcp/output.h"
#include "dataplane/net/tcp/receive.h"
#include "dataplane/net/tcp/stream.h"

static void handle_event(struct tcp_connection *connection)
{
	if (connection->state == STATE_CLOSED) {
		tcp_reap(connection);
	} else if (tcp_synchronized(connection)) {
		tcp_receive_drain(connection);
		tcp_offer_room(connection);
	}
}

/* An event that a handler causes waits for the next flush, so that this one ends. */
static unsigned handle_events(struct tcp *tcp)
{
	struct list events;
	unsigned count = 0;

	list_init(&events);
	list_move_all(&events, &tcp->events);
	for (struct link *link; (link = list_pop(&events)); count++)
		handle_event(CONTAINER_OF(link, struct tcp_connection, event_link));
	return count;
}

static enum tcp_output_result send_last_word(struct tcp_connection *connection)
{
	if (connection->reset_due && !tcp_send_reset(connection))
		return OUTPUT_DEVICE_FULL;
	connection->reset_due = false;
	tcp_reap(connection);
	return OUTPUT_DONE;
}

static enum tcp_output_result serve(struct tcp_connection *connection)
{
	struct neighbor *neighbor = connection->neighbor;

	if (unlikely(connection->state == STATE_CLOSED))
		return send_last_word(connection);
	if (neighbor) {
		if (unlikely(!neighbor_usable(neighbor, tcp_now(connection)))) {
			list_append(&neighbor->waiting, &connection->output_link);
			return OUTPUT_DONE;
		}
		connection->route.mac = neighbor->mac;
	}
	return tcp_output(connection);
}

/* Those that a full device leaves waiting go first next time, so connections take turns. */
static void send_all(struct net_stack *stack)
{
	struct list waiting;

	list_init(&waiting);
	list_move_all(&waiting, &stack->tcp.output);
	for (struct link *link; (link = list_pop(&waiting));) {
		struct tcp_connection *connection =
			CONTAINER_OF(link, struct tcp_connection, output_link);
		uint64_t packets = stack->counters.packets_sent;
		enum tcp_output_result result = serve(connection);

		if (result == OUTPUT_DONE)
			continue;
		if (stack->counters.packets_sent == packets)
			list_prepend(&waiting, link);
		else
			tcp_want_output(connection);
		if (result == OUTPUT_DEVICE_FULL) {
			stack->counters.device_full++;
			list_move_all(&waiting, &stack->tcp.output);
			list_move_all(&stack->tcp.output, &waiting);
		}
	}
}

unsigned tcp_flush(struct net_stack *stack)
{
	struct tcp *tcp = &stack->tcp;
	unsigned work = list_empty(&tcp->events) ? 0 : handle_events(tcp);

	if (unlikely(!list_empty(&tcp->starved)))
		work += tcp_serve_starved(stack);
	if (stack->link_up && !list_empty(&tcp->output))
		send_all(stack);
	return work;
}
