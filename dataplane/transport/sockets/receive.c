/*
 * Receiving. A stream has one single-shot receive out, so that a pause stops it at once; a
 * multishot receive would let one paused stream fill every buffer before its cancel took effect.
 */
#include <errno.h>
#include <sys/mman.h>

#include "base/check.h"
#include "dataplane/transport/sockets/internal.h"

static uint8_t *buffer_at(const struct receive_buffers *buffers, uint32_t index)
{
	return buffers->region + (size_t)index * buffers->size;
}

static size_t region_size(const struct receive_buffers *buffers)
{
	return ((size_t)buffers->count + 1) * buffers->size;
}

static size_t ring_size(const struct receive_buffers *buffers)
{
	return buffers->count * sizeof(struct io_uring_buf);
}

static void provide(struct receive_buffers *buffers, uint16_t index)
{
	io_uring_buf_ring_add(buffers->ring, buffer_at(buffers, index), buffers->size, index,
			      io_uring_buf_ring_mask(buffers->count), 0);
	io_uring_buf_ring_advance(buffers->ring, 1);
}

static int register_ring(struct receive_buffers *buffers, struct uring *uring)
{
	void *ring = mmap(NULL, ring_size(buffers), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (ring == MAP_FAILED)
		return -ENOMEM;

	struct io_uring_buf_reg request = {.ring_addr = (uintptr_t)ring,
					   .ring_entries = buffers->count};
	int result;
	while ((result = io_uring_register_buf_ring(&uring->ring, &request, 0)) == -EEXIST)
		request.bgid++;
	if (result < 0) {
		munmap(ring, ring_size(buffers));
		return result;
	}
	buffers->ring = ring;
	buffers->group = request.bgid;
	return 0;
}

int receive_buffers_init(struct sockets *sockets, struct error *error)
{
	struct receive_buffers *buffers = &sockets->buffers;
	struct memory *memory = sockets->config.memory;

	ASSERT(powerof2(buffers->count) && buffers->count <= 32768);
	buffers->region = memory->reserve(memory, region_size(buffers));
	if (!buffers->region)
		return error_set(error, -ENOMEM, "cannot reserve %zu MiB for socket buffers",
				 howmany(region_size(buffers), MIB));

	int result = register_ring(buffers, sockets->config.uring);
	if (result < 0) {
		memory->release(memory, buffers->region, region_size(buffers));
		return error_set(error, result, "cannot give io_uring its socket buffers: %s; %s",
				 strerror(-result),
				 result == -ENOMEM ? "raise the locked-memory limit (ulimit -l)"
						   : "run Linux 6.1 or later");
	}
	for (uint32_t i = 0; i < buffers->count; i++)
		provide(buffers, (uint16_t)i);
	return 0;
}

void receive_buffers_destroy(struct sockets *sockets)
{
	struct receive_buffers *buffers = &sockets->buffers;
	struct memory *memory = sockets->config.memory;

	io_uring_unregister_buf_ring(&sockets->config.uring->ring, buffers->group);
	munmap(buffers->ring, ring_size(buffers));
	memory->release(memory, buffers->region, region_size(buffers));
}

/* Returns how much is done with. */
static size_t deliver(struct socket_stream *socket, const uint8_t *bytes, size_t size)
{
	if (socket->disowned)
		return size;

	/* Set first, so that a resume from inside the handler is not lost. */
	socket->paused = true;
	size_t taken = socket->stream.handler->received(&socket->stream, bytes, size);

	ASSERT(taken <= size);
	if (taken < size && !socket->disowned) {
		socket->sockets->counters.pauses++;
		return taken;
	}
	socket->paused = false;
	return size;
}

void socket_drop_held(struct socket_stream *socket)
{
	if (socket->held.data)
		provide(&socket->sockets->buffers, socket->held_buffer);
	socket->held = (struct slice){0};
}

void socket_deliver_held(struct socket_stream *socket)
{
	size_t taken = deliver(socket, socket->held.data, socket->held.size);

	socket->held.data += taken;
	socket->held.size -= taken;
	if (socket->held.size == 0)
		socket_drop_held(socket);
}

void socket_resume(struct stream *stream)
{
	struct socket_stream *socket = socket_stream_of(stream);

	if (socket->paused) {
		socket->paused = false;
		socket_stream_schedule(socket);
	}
}

static void count_received(struct socket_stream *socket, size_t size)
{
	socket->sockets->counters.receives++;
	socket->sockets->counters.received_bytes += size;
}

static void received_nothing(struct socket_stream *socket, int result)
{
	if (result == 0) {
		socket->input_ended = true;
		if (!socket->disowned)
			socket->stream.handler->ended(&socket->stream);
	} else if (result != -EAGAIN && result != -EINTR) {
		socket_stream_fail(socket, result);
	}
}

/*
 * With no buffer free, peek, and then remove only what the owner took. The rest stays in the
 * socket, so any number of streams can pause and the others still make progress.
 */
static void receive_unbuffered(struct socket_stream *socket)
{
	struct receive_buffers *buffers = &socket->sockets->buffers;
	uint8_t *spare = buffer_at(buffers, buffers->count);
	ssize_t size = recv(socket->descriptor, spare, buffers->size, MSG_PEEK | MSG_DONTWAIT);

	socket->sockets->counters.unbuffered_receives++;
	if (size <= 0) {
		received_nothing(socket, size < 0 ? -errno : 0);
		return;
	}
	size_t taken = deliver(socket, spare, (size_t)size);
	if (taken == 0)
		return;
	count_received(socket, taken);
	if (recv(socket->descriptor, spare, taken, MSG_TRUNC | MSG_DONTWAIT) != (ssize_t)taken)
		socket_stream_fail(socket, -ECONNRESET);
}

static void receive_done(struct uring_op *op, int result, unsigned cqe_flags)
{
	struct socket_stream *socket = CONTAINER_OF(op, struct socket_stream, receive_op);

	socket->receiving = false;
	socket->input_waiting = result > 0 && (cqe_flags & IORING_CQE_F_SOCK_NONEMPTY);
	socket_stream_schedule(socket);
	if (cqe_flags & IORING_CQE_F_BUFFER) {
		socket->held_buffer = (uint16_t)(cqe_flags >> IORING_CQE_BUFFER_SHIFT);
		socket->held.data = buffer_at(&socket->sockets->buffers, socket->held_buffer);
	}
	if (result > 0 && socket->state != SOCKET_BROKEN) {
		socket->held.size = (size_t)result;
		count_received(socket, socket->held.size);
		socket_deliver_held(socket);
		return;
	}
	socket_drop_held(socket);
	if (socket->state == SOCKET_BROKEN)
		return;
	if (result == -ENOBUFS)
		receive_unbuffered(socket);
	else
		received_nothing(socket, result);
}

void socket_receive_start(struct socket_stream *socket)
{
	struct sockets *sockets = socket->sockets;
	struct io_uring_sqe *sqe = uring_prepare(sockets->config.uring, &socket->receive_op);

	io_uring_prep_recv(sqe, socket->descriptor, NULL, sockets->buffers.size, 0);
	sqe->flags |= IOSQE_BUFFER_SELECT;
	sqe->buf_group = sockets->buffers.group;
	/* Saves a failed try, and keeps an idle stream from spinning when no buffer is free. */
	if (!socket->input_waiting)
		sqe->ioprio |= IORING_RECVSEND_POLL_FIRST;
	socket->receive_op.done = receive_done;
	socket->receiving = true;
}
