/*
 * Frames over a stream whose other end has been proved.
 *
 *   uint32 size of the body | uint32 id | int16 code | int16 version | int64 offset | body
 *
 * A request's code is its API's key. An answer has its request's id, and an error for its code.
 */
#pragma once

#include "base/bytes.h"

struct channel;
struct uv_stream_s;

/* Requests that any voter answers. Every other is for the controller. */
enum peer_key {
	PEER_SURVEY = 2000,
	PEER_FOLLOW,
};

struct frame {
	uint32_t id;
	int16_t code, version;
	int64_t offset;
	struct slice body;
};

struct channel_handlers {
	void (*frame)(void *context, const struct frame *frame); /* borrows it */
	void (*broken)(void *context); /* the owner is to close it; never from within a call here */
};

/* Takes the stream. */
struct channel *channel_open(struct uv_stream_s *stream, const struct channel_handlers *handlers,
			     void *context);

/* No handler runs after this. */
void channel_close(struct channel *channel);

/* Copies the frame. */
void channel_send(struct channel *channel, const struct frame *frame);
