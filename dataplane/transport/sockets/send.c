/* Writing into a stream's queue, sending it, and taking turns at the span pool. */
#include <errno.h>

#include "dataplane/transport/sockets/internal.h"

/* A stream may always queue the first. Up to the second, it depends on the socket's free room. */
#define ALLOWANCE_LEAST (8 * KIB)
#define ALLOWANCE_MAX MIB

/* A shorter loan is copied: that is cheaper, and the bytes after a loan start a new chunk. */
#define LOAN_LEAST (2 * KIB)

#define VECTORS_MAX 256
#define POOL_RECHECK_NS (10 * NS_PER_MS)

struct vectored_send {
	struct msghdr message;
	struct iovec vectors[];
};

static void queue_writer(struct socket_stream *socket)
{
	if (!link_listed(&socket->writer))
		list_append(&socket->sockets->writers, &socket->writer);
}

static void wait_for_pool(struct socket_stream *socket)
{
	socket->sockets->counters.pool_waits++;
	socket->sockets->pool_short = true;
	queue_writer(socket);
}

/* Only bulk comes here, so the system call is made once for many kilobytes. */
static void measure_room(struct socket_stream *socket)
{
	if (socket->room_measured || socket->state != SOCKET_OPEN)
		return;
	socket->room_measured = true;
	/* The kernel charges its own overhead to the same room. */
	size_t room = descriptor_send_room(socket->descriptor) / 4 * 3;
	socket->allowance = MIN(room, ALLOWANCE_MAX);
}

/* How much of a write the stream may take. If not all, `writable` will follow. */
static size_t admit(struct socket_stream *socket, size_t size)
{
	struct sockets *sockets = socket->sockets;
	size_t queued = socket->output.size;

	if (unlikely(socket->state == SOCKET_BROKEN || size == 0))
		return 0;
	if (unlikely(sockets->pool_short && sockets->serving != socket)) {
		wait_for_pool(socket);
		return 0;
	}
	socket_stream_schedule(socket);
	if (likely(queued + size <= ALLOWANCE_LEAST))
		return size;

	measure_room(socket);
	size_t allowance = MAX(socket->allowance, ALLOWANCE_LEAST);
	if (queued + size <= allowance)
		return size;
	socket->wants_room = true;
	return allowance - MIN(queued, allowance);
}

size_t socket_write(struct stream *stream, const void *bytes, size_t size)
{
	struct socket_stream *socket = socket_stream_of(stream);
	size_t admitted = admit(socket, size);
	size_t copied = byte_queue_append(&socket->output, socket->sockets->config.span_pool, bytes,
					  admitted);

	if (unlikely(copied < admitted))
		wait_for_pool(socket);
	return copied;
}

size_t socket_write_loan(struct stream *stream, const struct loan *loan)
{
	struct socket_stream *socket = socket_stream_of(stream);

	if (loan->size < LOAN_LEAST)
		return socket_write(stream, loan->data, loan->size);

	struct loan part = {loan->buffer, loan->data, admit(socket, loan->size)};
	if (byte_queue_append_loan(&socket->output, socket->sockets->config.span_pool, &part))
		return part.size;
	wait_for_pool(socket);
	return 0;
}

static bool pool_has_room(struct span_pool *pool)
{
	return pool->used < pool->count && buffer_pool_available(&pool->chunks) > 0;
}

unsigned socket_wake_writers(struct sockets *sockets)
{
	const struct sockets_config *config = &sockets->config;
	struct list batch;
	unsigned woken = 0;

	if (likely(list_empty(&sockets->writers) && !sockets->pool_short))
		return 0;

	list_init(&batch);
	list_move_all(&batch, &sockets->writers);
	for (struct link *link; pool_has_room(config->span_pool) && (link = list_pop(&batch));) {
		struct socket_stream *socket = CONTAINER_OF(link, struct socket_stream, writer);

		sockets->serving = socket;
		socket->wants_room = false;
		socket->stream.handler->writable(&socket->stream);
		woken++;
	}
	sockets->serving = NULL;

	/* Those not reached stay ahead of those refused again. */
	list_move_all(&batch, &sockets->writers);
	list_move_all(&sockets->writers, &batch);
	sockets->pool_short = !list_empty(&sockets->writers);
	/* The pool's other users free chunks without telling us. */
	if (sockets->pool_short && !timer_armed(&sockets->pool_timer))
		timer_arm(config->timers, &sockets->pool_timer,
			  config->clock->now_ns + POOL_RECHECK_NS);
	return woken;
}

static void send_done(struct uring_op *op, int result, unsigned cqe_flags UNUSED)
{
	struct socket_stream *socket = CONTAINER_OF(op, struct socket_stream, send_op);
	struct sockets *sockets = socket->sockets;

	socket->sending = false;
	heap_free(sockets->config.heap, socket->vectored);
	socket->vectored = NULL;
	if (unlikely(result < 0)) {
		socket_stream_schedule(socket);
		if (result != -EAGAIN && result != -EINTR)
			socket_stream_fail(socket, result);
		return;
	}
	sockets->counters.sends++;
	sockets->counters.sent_bytes += (size_t)result;
	byte_queue_consume(&socket->output, sockets->config.span_pool, (size_t)result);
	socket->allowance = 0;
	socket->room_measured = false;
	if (socket->output.size || socket->disowned)
		socket_stream_schedule(socket);
	if (socket->wants_room && socket->state == SOCKET_OPEN)
		queue_writer(socket);
}

/* NULL when the heap is full. */
static struct vectored_send *gather(struct heap *heap, const struct span *span)
{
	size_t count = 0;

	for (const struct span *at = span; at && count < VECTORS_MAX; at = at->next)
		count++;

	struct vectored_send *send =
		heap_allocate(heap, sizeof(*send) + count * sizeof(send->vectors[0]));
	if (!send)
		return NULL;
	send->message = (struct msghdr){.msg_iov = send->vectors, .msg_iovlen = count};
	for (size_t i = 0; i < count; i++, span = span->next)
		send->vectors[i] = (struct iovec){(void *)span->data, span->size};
	return send;
}

void socket_send_start(struct socket_stream *socket)
{
	const struct sockets_config *config = &socket->sockets->config;
	const struct span *first = socket->output.first;
	struct io_uring_sqe *sqe = uring_prepare(config->uring, &socket->send_op);

	socket->vectored = first->next ? gather(config->heap, first) : NULL;
	if (socket->vectored)
		io_uring_prep_sendmsg(sqe, socket->descriptor, &socket->vectored->message,
				      MSG_NOSIGNAL);
	else
		io_uring_prep_send(sqe, socket->descriptor, first->data, first->size, MSG_NOSIGNAL);
	socket->send_op.done = send_done;
	socket->sending = true;
}
