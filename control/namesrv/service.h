/* Answers a name server's requests, from frame to frame. It has no sockets and reads no clock. */
#pragma once

#include "base/counters.h"
#include "control/control.h"
#include "control/namesrv/decoder.h"
#include "control/namesrv/routes/routes.h"

#define NAMESRV_COUNTERS(X)                                                        \
	X(requests, "Requests taken")                                              \
	X(route_lookups, "Requests for a topic's route")                           \
	X(registrations, "Registrations taken")                                    \
	X(refused_registrations, "Registrations turned away")                      \
	X(bad_requests, "Requests that were malformed, damaged or unknown")        \
	X(bad_frames, "Connections closed for a frame that could not be read")     \
	X(denied_connections, "Connections from outside namesrv.allowed.networks") \
	X(excess_connections, "Connections beyond the limit")                      \
	X(evicted_connections, "Connections closed because buffers were short")    \
	X(stalled_frames, "Connections closed for a large frame that had stopped") \
	X(pauses, "Times that it stood back after long work, for the rest of the loop")

struct namesrv_counters {
	NAMESRV_COUNTERS(COUNTER_FIELD)
};

extern const struct counter_table namesrv_counter_table;

struct name_client {
	struct route_session session;
	bool waiting;  /* for `resume`; until then it must offer no frame */
	bool screened; /* any request of its that could be dear is put off */
	struct store_write *write;
	struct link decoder_link;
};

struct name_service {
	const struct namesrv_settings *settings;
	struct routes routes;
	const struct image *image; /* the owner's; NULL until one is published */
	struct heap heap;	   /* for the request in hand, and its reply */
	struct decoder decoder;
	size_t write_count;
	struct namesrv_counters counters;
	uint64_t longest_slice_ns; /* for which it has kept the loop waiting */
	uint64_t log_second;
	unsigned log_lines; /* in that second */

	/* The owner sets these. The reply that ends a client's wait may be empty. */
	void *owner;
	void (*submit)(void *owner, struct control_call *call);
	void (*offload)(void *owner); /* asks for decoder_work, and then decoder_finish */
	void (*resume)(void *owner, struct name_client *client, struct slice reply);
};

void name_service_init(struct name_service *service, const struct namesrv_settings *settings,
		       uint64_t now_ns);

/* Once every client has ended and every call is done. */
void name_service_destroy(struct name_service *service);

void name_client_begin(struct name_client *client);
void name_client_end(struct name_service *service, struct name_client *client);

enum frame_outcome {
	FRAME_TAKEN,
	FRAME_PUT_OFF, /* offer it again, once the output is sent and the client is not waiting */
	FRAME_UNREADABLE, /* its connection should close */
};

/* Appends any reply. */
enum frame_outcome name_service_take(struct name_service *service, struct name_client *client,
				     struct slice frame, struct byte_vector *output) MUST_USE;
