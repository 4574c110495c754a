/*
 * The name service's sockets. They have an epoll set of their own, so that however many are busy,
 * the control thread's loop sees one descriptor, and they are read only when it has time for them.
 *
 * A connection holds memory only for bytes that have come and are not yet handled, and for replies
 * that its socket has not taken. While it has the second kind, it is not read. Nor is it read past
 * the start of a large frame until there is room for all of that.
 */
#pragma once

#include "control/namesrv/large_frames.h"
#include "control/namesrv/listener.h"
#include "control/namesrv/service.h"

#define TURN_NS (500 * NS_PER_US)
#define SMALL_FRAME_MAX (16 * KIB)

/*
 * So that look-ups and heartbeats need not wait for everyone's large requests. A new connection
 * starts in the quick lane, but is screened there: its first request that could be dear waits in
 * the slow one, so that connecting again gains nothing.
 */
enum connection_lane {
	LANE_QUICK, /* its last turn was short, and left it nothing to do */
	LANE_SLOW,  /* any other */
	LANE_COUNT,
};

struct name_connections {
	struct name_service *service;
	int epoll_fd;
	struct name_listener listener;
	size_t count, limit;
	struct list all;
	struct list ready[LANE_COUNT]; /* each has something to do, and they take turns */
	struct large_frames large;
	struct heap heap;    /* of all else that they hold */
	struct list holders; /* of that; the one that has been still for longest is first */
	struct timers timers;
	struct timer tidy;

	/* The connection in hand uses these, and keeps only what is left over. */
	struct byte_vector output;
	uint8_t input[SMALL_FRAME_MAX];
};

/* Close them even if this fails. */
int name_connections_open(struct name_connections *set, struct name_service *service, size_t limit,
			  struct error *error) MUST_USE;
void name_connections_close(struct name_connections *set);

/* Accepts some new connections, and finds some that are ready. */
void name_connections_poll(struct name_connections *set);

static inline bool name_connections_ready(const struct name_connections *set)
{
	return !list_empty(&set->ready[LANE_QUICK]) || !list_empty(&set->ready[LANE_SLOW]);
}

/* Gives a turn to the first in a lane, if there is one. It starts no request after TURN_NS. */
bool name_connections_serve(struct name_connections *set, enum connection_lane lane);

/* For the service's hooks. */
void name_connection_resume(struct name_client *client, struct slice reply);
void name_connection_hang_up(struct route_session *session);
