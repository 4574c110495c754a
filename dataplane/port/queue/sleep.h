/* Lets an idle thread sleep on one descriptor until any of its queues has something for it. */
#pragma once

#include "dataplane/port/queue/queue.h"

enum wake_source {
	WAKE_BY_NOTHING,    /* no packet can come */
	WAKE_BY_TIME,	    /* the device must be polled */
	WAKE_BY_DESCRIPTOR, /* which is readable while packets wait */
	WAKE_BY_INTERRUPT,  /* which must be turned on for each sleep */
};

struct queue_watch {
	struct queue *queue;
	unsigned flags; /* the port's, when the rest was decided */
	enum wake_source source;
	int fd; /* in the epoll set, or -1 */
};

struct sleeper {
	int epoll_fd;
	struct mailbox *mailbox; /* NULL with one thread */
	const struct clock *clock;
	uint64_t last_packet_ns;
	struct queue_watch watches[NIC_MAX_PORTS];
	unsigned watch_count;
};

int sleeper_init(struct sleeper *sleeper, struct ports *ports, unsigned index,
		 const struct clock *clock, struct error *error) MUST_USE;
void sleeper_destroy(struct sleeper *sleeper);

/* As port_thread_begin_sleep and port_thread_end_sleep. */
uint64_t sleeper_begin(struct sleeper *sleeper);
void sleeper_end(struct sleeper *sleeper);
