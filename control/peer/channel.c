#include "control/peer/channel.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

#include "protocol/wire.h"

#define HEADER_SIZE 20
#define READ_BYTES (16 * KIB)
#define BODY_BYTES_MAX (128 * MIB)
#define UNSENT_BYTES_MAX (256 * MIB)

struct channel {
	uv_stream_t *stream;
	const struct channel_handlers *handlers;
	void *context;
	bool closed;
	uint8_t *bytes; /* grows with what has come, never with what a header declares */
	size_t size, capacity;
};

struct outgoing {
	uv_write_t write;
	uint8_t bytes[];
};

static void on_allocate(uv_handle_t *stream, size_t suggested UNUSED, uv_buf_t *space)
{
	struct channel *channel = stream->data;

	if (channel->capacity - channel->size < READ_BYTES) {
		channel->capacity = 2 * channel->size + READ_BYTES;
		channel->bytes = must_resize(channel->bytes, channel->capacity, 1);
	}
	*space = uv_buf_init((char *)channel->bytes + channel->size,
			     (unsigned)(channel->capacity - channel->size));
}

/* Returns how much it used, which is nothing if the frame is not whole. */
static size_t deliver(struct channel *channel, struct slice bytes)
{
	struct reader reader = reader_of(bytes, NULL);
	uint32_t size = read_uint32(&reader);
	struct frame frame;

	frame.id = read_uint32(&reader);
	frame.code = read_int16(&reader);
	frame.version = read_int16(&reader);
	frame.offset = read_int64(&reader);
	frame.body = read_raw(&reader, size);
	if (size > BODY_BYTES_MAX)
		channel->handlers->broken(channel->context);
	if (channel->closed || !reader_ok(&reader))
		return 0;
	channel->handlers->frame(channel->context, &frame);
	return HEADER_SIZE + size;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *space UNUSED)
{
	struct channel *channel = stream->data;
	size_t used = 0;

	if (size < 0) {
		channel->handlers->broken(channel->context);
		return;
	}
	channel->size += (size_t)size;
	for (size_t more = 1; more && !channel->closed; used += more)
		more = deliver(channel,
			       (struct slice){channel->bytes + used, channel->size - used});
	channel->size -= used;
	if (used)
		memmove(channel->bytes, channel->bytes + used, channel->size);
	if (!channel->size && channel->capacity > READ_BYTES) {
		channel->capacity = READ_BYTES;
		channel->bytes = must_resize(channel->bytes, READ_BYTES, 1);
	}
}

struct channel *channel_open(struct uv_stream_s *stream, const struct channel_handlers *handlers,
			     void *context)
{
	struct channel *channel = must_allocate(1, sizeof(*channel));

	*channel = (struct channel){.stream = stream, .handlers = handlers, .context = context};
	stream->data = channel;
	uv_read_start(stream, on_allocate, on_read);
	return channel;
}

static void on_closed(uv_handle_t *stream)
{
	struct channel *channel = stream->data;

	free(channel->bytes);
	free(channel);
	free(stream);
}

void channel_close(struct channel *channel)
{
	channel->closed = true;
	uv_close((uv_handle_t *)channel->stream, on_closed);
}

/* Reading then meets the end, and reports it. */
static void sever(uv_stream_t *stream)
{
	uv_os_fd_t fd;

	if (uv_fileno((uv_handle_t *)stream, &fd) == 0)
		shutdown(fd, SHUT_RDWR);
}

static void on_written(uv_write_t *write, int status)
{
	if (status)
		sever(write->handle);
	free(write);
}

void channel_send(struct channel *channel, const struct frame *frame)
{
	size_t size = HEADER_SIZE + frame->body.size;
	struct outgoing *outgoing = must_allocate(1, sizeof(*outgoing) + size);
	struct writer writer = writer_of(outgoing->bytes, size);
	uv_buf_t buffer = uv_buf_init((char *)outgoing->bytes, (unsigned)size);

	write_uint32(&writer, (uint32_t)frame->body.size);
	write_uint32(&writer, frame->id);
	write_int16(&writer, frame->code);
	write_int16(&writer, frame->version);
	write_int64(&writer, frame->offset);
	write_raw(&writer, frame->body);
	if (uv_stream_get_write_queue_size(channel->stream) > UNSENT_BYTES_MAX ||
	    uv_write(&outgoing->write, channel->stream, &buffer, 1, on_written)) {
		sever(channel->stream);
		free(outgoing);
	}
}
