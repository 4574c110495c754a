/* A stream from its connect or accept until its descriptor is closed. */
#include <errno.h>
#include <unistd.h>

#include "dataplane/transport/sockets/internal.h"

_Static_assert(sizeof(struct socket_stream) <= 496, "an idle connection costs one 512-byte block");

static void disown(struct socket_stream *socket)
{
	socket->disowned = true;
	socket->paused = false;
	socket->wants_room = false;
	link_remove(&socket->writer);
	socket_stream_schedule(socket);
}

static void socket_abort(struct stream *stream)
{
	struct socket_stream *socket = socket_stream_of(stream);

	descriptor_reset_on_close(socket->descriptor);
	socket->state = SOCKET_BROKEN;
	disown(socket);
}

static void close_timed_out(struct timer *timer)
{
	struct socket_stream *socket = CONTAINER_OF(timer, struct socket_stream, close_timer);

	socket->sockets->counters.close_timeouts++;
	/* A peer that is denied some bytes must not see an orderly end. */
	if (socket->state != SOCKET_SHUT)
		descriptor_reset_on_close(socket->descriptor);
	socket->state = SOCKET_BROKEN;
	socket_stream_schedule(socket);
}

static void socket_close(struct stream *stream)
{
	struct socket_stream *socket = socket_stream_of(stream);
	const struct sockets_config *config = &socket->sockets->config;

	if (socket->state == SOCKET_CONNECTING && socket->output.size == 0)
		socket->state = SOCKET_BROKEN;
	if (socket->state != SOCKET_BROKEN)
		timer_arm(config->timers, &socket->close_timer,
			  config->clock->now_ns + config->close_timeout_ns);
	disown(socket);
}

static const struct stream_ops stream_ops = {
	.write = socket_write,
	.write_loan = socket_write_loan,
	.resume = socket_resume,
	.close = socket_close,
	.abort = socket_abort,
};

struct socket_stream *socket_stream_create(struct sockets *sockets, int descriptor)
{
	if (sockets->stream_count >= sockets->config.max_connections)
		return NULL;

	struct socket_stream *socket = heap_allocate(sockets->config.heap, sizeof(*socket));
	if (!socket)
		return NULL;
	*socket = (struct socket_stream){
		.stream.ops = &stream_ops,
		.sockets = sockets,
		.descriptor = descriptor,
		.state = SOCKET_OPEN,
		.close_timer.fire = close_timed_out,
	};
	list_append(&sockets->streams, &socket->member);
	sockets->stream_count++;
	socket_stream_schedule(socket);
	return socket;
}

static void destroy(struct socket_stream *socket)
{
	struct sockets *sockets = socket->sockets;

	close(socket->descriptor);
	timer_cancel(&socket->close_timer);
	link_remove(&socket->scheduled);
	link_remove(&socket->member);
	sockets->stream_count--;
	heap_free(sockets->config.heap, socket);
}

void socket_stream_fail(struct socket_stream *socket, int error)
{
	if (socket->state == SOCKET_BROKEN)
		return;
	socket->state = SOCKET_BROKEN;
	socket->sockets->counters.failed++;
	link_remove(&socket->writer);
	socket_stream_schedule(socket);
	if (!socket->disowned)
		socket->stream.handler->failed(&socket->stream, error);
}

static void connect_done(struct uring_op *op, int result, unsigned cqe_flags UNUSED)
{
	struct socket_stream *socket = CONTAINER_OF(op, struct socket_stream, connect_op);

	socket->connecting = false;
	socket_stream_schedule(socket);
	if (result < 0)
		socket_stream_fail(socket, result);
	if (socket->state == SOCKET_BROKEN)
		return;
	socket->state = SOCKET_OPEN;
	socket->stream.local = descriptor_local(socket->descriptor);
	socket->sockets->counters.connected++;
	if (!socket->disowned)
		socket->stream.handler->connected(&socket->stream);
}

int socket_stream_connect(struct transport *transport, const struct endpoint *peer,
			  const struct stream_handler *handler, void *owner, struct stream **stream)
{
	struct sockets *sockets = CONTAINER_OF(transport, struct sockets, transport);
	int descriptor = descriptor_open(peer);

	if (descriptor < 0)
		return descriptor;

	struct socket_stream *socket = socket_stream_create(sockets, descriptor);
	if (!socket) {
		close(descriptor);
		return -ENOBUFS;
	}
	socket->stream.handler = handler;
	socket->stream.owner = owner;
	socket->stream.peer = *peer;
	socket->state = SOCKET_CONNECTING;
	socket->connecting = true;
	socket->connect_op.done = connect_done;

	socklen_t size = endpoint_to_socket(peer, &socket->connect_address);
	io_uring_prep_connect(uring_prepare(sockets->config.uring, &socket->connect_op), descriptor,
			      (struct sockaddr *)&socket->connect_address, size);
	*stream = &socket->stream;
	return 0;
}

/* The descriptor and the queued bytes stay until the kernel has finished with them. */
static void wind_down(struct socket_stream *socket)
{
	struct sockets *sockets = socket->sockets;

	if (!socket->cancelled) {
		socket->cancelled = true;
		if (socket->connecting)
			socket_cancel(sockets, &socket->connect_op);
		if (socket->receiving)
			socket_cancel(sockets, &socket->receive_op);
		if (socket->sending)
			socket_cancel(sockets, &socket->send_op);
	}
	socket_drop_held(socket);
	if (!socket->sending)
		byte_queue_clear(&socket->output, sockets->config.span_pool);
	if (socket->disowned && !socket->connecting && !socket->receiving && !socket->sending)
		destroy(socket);
}

/*
 * Closing a socket with input unread resets it, which can destroy our last bytes on their way. So a
 * closed stream shuts only its sending side, and discards input until the peer finishes too.
 */
static void advance_close(struct socket_stream *socket)
{
	if (socket->state == SOCKET_OPEN && socket->output.size == 0) {
		shutdown(socket->descriptor, SHUT_WR);
		socket->state = SOCKET_SHUT;
	}
	if (socket->state == SOCKET_SHUT && socket->input_ended)
		socket->state = SOCKET_BROKEN;
}

void socket_stream_advance(struct socket_stream *socket)
{
	if (socket->held.size && !socket->paused && socket->state != SOCKET_BROKEN)
		socket_deliver_held(socket);
	if (socket->disowned)
		advance_close(socket);

	if (socket->state == SOCKET_BROKEN) {
		wind_down(socket);
	} else if (socket->state != SOCKET_CONNECTING) {
		if (socket->output.size && !socket->sending)
			socket_send_start(socket);
		if (!socket->receiving && !socket->paused && !socket->held.size &&
		    !socket->input_ended)
			socket_receive_start(socket);
	}
}
