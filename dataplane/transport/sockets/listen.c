/* Listening. The ring says when connections wait, and a turn accepts a bounded burst of them. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/check.h"
#include "dataplane/transport/sockets/internal.h"

#define ACCEPT_BURST 32
#define ACCEPT_RETRY_NS (50 * NS_PER_MS)

struct listener {
	struct sockets *sockets;
	struct acceptor *acceptor; /* NULL once it has stopped */
	int descriptor;
	struct uring_op poll_op; /* out, or being handled, unless `retry` is armed */
	struct timer retry;
	struct link member;
};

static void destroy(struct listener *listener)
{
	timer_cancel(&listener->retry);
	link_remove(&listener->member);
	close(listener->descriptor);
	free(listener);
}

static void watch(struct listener *listener)
{
	io_uring_prep_poll_add(uring_prepare(listener->sockets->config.uring, &listener->poll_op),
			       listener->descriptor, POLLIN);
}

static void retry_fired(struct timer *timer)
{
	watch(CONTAINER_OF(timer, struct listener, retry));
}

static void offer(struct listener *listener, int descriptor, const struct sockaddr *peer)
{
	struct sockets *sockets = listener->sockets;
	struct socket_stream *socket = socket_stream_create(sockets, descriptor);

	if (!socket) {
		sockets->counters.refused++;
		descriptor_reset_on_close(descriptor);
		close(descriptor);
		return;
	}
	sockets->counters.accepted++;
	socket->stream.local = descriptor_local(descriptor);
	socket->stream.peer = endpoint_from_socket(peer);
	if (!listener->acceptor->accepted(listener->acceptor, &socket->stream))
		stream_abort(&socket->stream);
}

/* False when trying again at once would fail again, as at the open-file limit. */
static bool accept_burst(struct listener *listener)
{
	for (unsigned i = 0; i < ACCEPT_BURST && listener->acceptor; i++) {
		struct sockaddr_storage peer;
		socklen_t size = sizeof(peer);
		int descriptor = accept4(listener->descriptor, (struct sockaddr *)&peer, &size,
					 SOCK_CLOEXEC);

		if (descriptor >= 0)
			offer(listener, descriptor, (struct sockaddr *)&peer);
		else if (errno != ECONNABORTED && errno != EINTR)
			return errno == EAGAIN;
	}
	return true;
}

static void poll_done(struct uring_op *op, int result, unsigned cqe_flags UNUSED)
{
	struct listener *listener = CONTAINER_OF(op, struct listener, poll_op);
	struct sockets *sockets = listener->sockets;
	bool healthy = result >= 0 && accept_burst(listener);

	if (!listener->acceptor) {
		destroy(listener);
	} else if (healthy) {
		watch(listener);
	} else {
		sockets->counters.accept_errors++;
		timer_arm(sockets->config.timers, &listener->retry,
			  sockets->config.clock->now_ns + ACCEPT_RETRY_NS);
	}
}

int socket_listen(struct transport *transport, struct acceptor *acceptor, struct error *error)
{
	int descriptor = descriptor_listen(&acceptor->address, error);

	if (descriptor < 0)
		return descriptor;

	struct listener *listener = must_allocate(1, sizeof(*listener));
	*listener = (struct listener){
		.sockets = CONTAINER_OF(transport, struct sockets, transport),
		.acceptor = acceptor,
		.descriptor = descriptor,
		.poll_op.done = poll_done,
		.retry.fire = retry_fired,
	};
	list_append(&listener->sockets->listeners, &listener->member);
	acceptor->listening = listener;
	watch(listener);
	return 0;
}

static void stop(struct listener *listener)
{
	listener->acceptor->listening = NULL;
	listener->acceptor = NULL;
	if (timer_armed(&listener->retry)) {
		destroy(listener);
		return;
	}
	/* The kernel stops listening now, though the poll keeps the socket a little longer. */
	shutdown(listener->descriptor, SHUT_RD);
	socket_cancel(listener->sockets, &listener->poll_op);
}

void socket_unlisten(struct transport *transport UNUSED, struct acceptor *acceptor)
{
	if (acceptor->listening)
		stop(acceptor->listening);
}

void socket_unlisten_all(struct sockets *sockets)
{
	list_for_each(at, &sockets->listeners) {
		struct listener *listener = CONTAINER_OF(at, struct listener, member);

		if (listener->acceptor)
			stop(listener);
	}
}
