/*
 * One request, from its decoding until its reply has been written.
 *
 * A handler ends it with exactly one of the four calls at the bottom, at once or later, and must
 * not touch it afterwards. A request is never taken from its handler, even when its connection has
 * closed, so work on other threads can safely point into it.
 */
#pragma once

#include "dataplane/api/connection.h"
#include "dataplane/partition/extract.h"

/* Fetched records, which belong after the first `position` bytes of a reply. */
struct splice {
	struct splice *next;
	size_t position;
	struct extract *extract;
};

struct reply {
	uint8_t *bytes;
	size_t size, written;
	struct splice
		*splices;    /* in order; a handler adds them, and the reply owns their extracts */
	struct piece *piece; /* of the first splice, once writing has reached it */
	size_t piece_written;
};

enum request_state {
	REQUEST_WORKING,
	REQUEST_ANSWERED,
	REQUEST_CLOSES, /* the connection closes in its reply's place */
};

struct request {
	struct link link;
	struct connection *connection;
	struct service *service;
	const struct served_api *api;
	struct request_header header;
	struct slice body;
	struct frame frame; /* empty unless the request arrived in pieces */
	struct arena arena;
	enum request_state state;
	struct reply reply;

	void *work; /* the handler's */
	void (*hurry)(struct request *request);
	struct link long_poll_link;
};

/* Decodes the request and calls its handler. Takes the frame, if there is one. */
void request_begin(struct connection *connection, const struct served_api *api, struct slice bytes,
		   struct frame *frame);
void request_free(struct request *request);

/* The image is good until the handler returns to the loop. */
static inline const struct image *request_image(const struct request *request)
{
	return request->service->partitions->image;
}

/* Uninitialised, and freed with the request. NULL at the limit: see request_out_of_memory. */
#define request_allocate(request, type, count) \
	((type *)arena_allocate(&(request)->arena, (size_t)(count), sizeof(type)))

/* Copies borrowed bytes into the request. False at the limit. */
bool request_keep(struct request *request, struct slice *bytes) MUST_USE;

/*
 * Marks a request that may wait for long. `hurry` is called at most once, when the connection is
 * closing or memory is short, and has the request end soon, though not from within that call.
 */
void request_may_wait(struct request *request, void (*hurry)(struct request *request));
void request_hurry(struct request *request);

/* Encodes a response of the API's type. Any external records in it are the reply's splices. */
void request_reply(struct request *request, const void *response);
void request_reply_encoded(struct request *request, struct slice body);
void request_end_silently(struct request *request);

/* Closes the connection once earlier requests are answered, and counts the cause. */
void request_refuse(struct request *request, uint64_t *counter);

static inline void request_out_of_memory(struct request *request)
{
	request_refuse(request, &request->service->counters.closed_no_memory);
}
