/*
 * A byte stream, and the transports that carry one: our TCP, kernel sockets, and layers over
 * either. All of it belongs to one thread.
 *
 * A handler is called only from the transport's polling, flushing and timers, never from inside a
 * call on a stream, and it may make any call on any stream. The owner ends every stream, failed or
 * not, with exactly one stream_close or stream_abort, and hears nothing from it afterwards.
 */
#pragma once

#include "base/buffer.h"
#include "base/endpoint.h"

struct stream;
struct transport;

struct stream_handler {
	/*
	 * Borrows the next bytes, and returns how many it took. Taking fewer pauses the stream: the
	 * transport keeps the rest, and lets the window close, until stream_resume.
	 */
	size_t (*received)(struct stream *stream, const uint8_t *bytes, size_t size);
	/* A write came up short, and there is room again. */
	void (*writable)(struct stream *stream);
	/* An outbound stream is established. */
	void (*connected)(struct stream *stream);
	/* The peer has finished sending, and every byte was taken. Writing still works. */
	void (*ended)(struct stream *stream);
	/* Refused, reset or timed out, as a negative errno. Later writes take nothing. */
	void (*failed)(struct stream *stream, int error);
};

struct stream_ops {
	size_t (*write)(struct stream *stream, const void *bytes, size_t size);
	size_t (*write_loan)(struct stream *stream, const struct loan *loan);
	void (*resume)(struct stream *stream);
	void (*close)(struct stream *stream);
	void (*abort)(struct stream *stream);
};

struct stream {
	const struct stream_ops *ops;
	const struct stream_handler *handler;
	void *owner;
	struct endpoint local, peer;
};

/* Copies what there is room for, and returns how much. It leaves at the turn's flush. */
static inline size_t stream_write(struct stream *stream, const void *bytes, size_t size)
{
	return stream->ops->write(stream, bytes, size);
}

/* The same without the copy. The stream retains the buffer; the caller keeps its own loan. */
static inline size_t stream_write_loan(struct stream *stream, const struct loan *loan)
{
	return stream->ops->write_loan(stream, loan);
}

static inline void stream_resume(struct stream *stream)
{
	stream->ops->resume(stream);
}

/* Sends what was written, for a bounded time, and then closes. Further input is discarded. */
static inline void stream_close(struct stream *stream)
{
	stream->ops->close(stream);
}

/* Resets the connection, and drops what was not sent. */
static inline void stream_abort(struct stream *stream)
{
	stream->ops->abort(stream);
}

/* The caller's, and alive until it stops listening. */
struct acceptor {
	struct endpoint address;
	/* Sets the stream's handler and owner, or returns false to have it reset. */
	bool (*accepted)(struct acceptor *acceptor, struct stream *stream);
	void *listening; /* the transport's */
};

struct transport_ops {
	/* Every thread that serves an address listens on it with its own transport. */
	int (*listen)(struct transport *transport, struct acceptor *acceptor, struct error *error);
	void (*unlisten)(struct transport *transport, struct acceptor *acceptor);
	/* Returns 0 or a negative errno. Bytes may be written before `connected`. */
	int (*connect)(struct transport *transport, const struct endpoint *peer,
		       const struct stream_handler *handler, void *owner, struct stream **stream);
};

struct transport {
	const struct transport_ops *ops;
};
