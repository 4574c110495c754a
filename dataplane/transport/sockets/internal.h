/*
 * What the files of the kernel-socket transport share.
 *
 * Calls on a stream and completions only change its state and schedule it. The flush then advances
 * each scheduled stream, and is the only place that starts a send or a receive, or frees a stream.
 */
#pragma once

#include "dataplane/transport/sockets.h"

/* The buffers that the kernel chooses from when bytes arrive. */
struct receive_buffers {
	struct io_uring_buf_ring *ring;
	uint8_t *region; /* `count` buffers, then one that is never in the ring */
	uint32_t size, count;
	uint16_t group;
};

struct sockets {
	struct transport transport;
	struct sockets_config config;
	struct receive_buffers buffers;
	struct list listeners, streams;
	uint32_t stream_count;
	struct list scheduled;

	struct list writers;	       /* to be told `writable`, oldest first */
	bool pool_short;	       /* until `writers` empties, nobody may write out of turn */
	struct socket_stream *serving; /* whose turn it is */
	struct timer pool_timer;

	struct sockets_counters counters;
};

enum socket_state {
	SOCKET_CONNECTING,
	SOCKET_OPEN,
	SOCKET_SHUT,   /* closed, with everything sent; waits for the peer to finish too */
	SOCKET_BROKEN, /* failed, aborted or finished: nothing more is sent or received */
};

struct socket_stream {
	struct stream stream;
	struct sockets *sockets;
	int descriptor;
	enum socket_state state;
	bool disowned; /* closed or aborted, so its handler is never called again */
	bool cancelled;
	struct link scheduled;

	struct uring_op receive_op;
	bool receiving, paused, input_ended;
	bool input_waiting; /* the last receive left bytes in the socket */
	uint16_t held_buffer;
	struct slice held; /* what the owner has not taken, inside held_buffer */

	struct uring_op send_op;
	bool sending, wants_room, room_measured;
	size_t allowance; /* how much `output` may hold */
	struct byte_queue output;
	struct vectored_send *vectored;
	struct link writer;

	struct uring_op connect_op;
	bool connecting;
	struct sockaddr_storage connect_address;
	struct timer close_timer;
	struct link member;
};

/* lifecycle.c */

/* Takes the descriptor, unless it returns NULL: at the connection or memory limit. */
struct socket_stream *socket_stream_create(struct sockets *sockets, int descriptor);
void socket_stream_advance(struct socket_stream *socket);
void socket_stream_fail(struct socket_stream *socket, int error);
int socket_stream_connect(struct transport *transport, const struct endpoint *peer,
			  const struct stream_handler *handler, void *owner,
			  struct stream **stream);

static inline struct socket_stream *socket_stream_of(struct stream *stream)
{
	return CONTAINER_OF(stream, struct socket_stream, stream);
}

static inline void socket_stream_schedule(struct socket_stream *socket)
{
	if (!link_listed(&socket->scheduled))
		list_append(&socket->sockets->scheduled, &socket->scheduled);
}

static inline void socket_cancel(struct sockets *sockets, struct uring_op *op)
{
	io_uring_prep_cancel(uring_prepare(sockets->config.uring, NULL), op, 0);
}

/* receive.c */
int receive_buffers_init(struct sockets *sockets, struct error *error) MUST_USE;
void receive_buffers_destroy(struct sockets *sockets);
void socket_receive_start(struct socket_stream *socket);
void socket_deliver_held(struct socket_stream *socket);
void socket_drop_held(struct socket_stream *socket);
void socket_resume(struct stream *stream);

/* send.c */
size_t socket_write(struct stream *stream, const void *bytes, size_t size);
size_t socket_write_loan(struct stream *stream, const struct loan *loan);
void socket_send_start(struct socket_stream *socket);
unsigned socket_wake_writers(struct sockets *sockets);

/* listen.c */
int socket_listen(struct transport *transport, struct acceptor *acceptor, struct error *error);
void socket_unlisten(struct transport *transport, struct acceptor *acceptor);
void socket_unlisten_all(struct sockets *sockets);

/* descriptor.c: plain system calls. Those that make a descriptor return it or a negative errno. */
int descriptor_open(const struct endpoint *address);
int descriptor_listen(const struct endpoint *address, struct error *error);
struct endpoint descriptor_local(int descriptor);
void descriptor_reset_on_close(int descriptor);
size_t descriptor_send_room(int descriptor);
