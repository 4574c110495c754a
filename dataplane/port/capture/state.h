/* One capture, as its recording threads and its writer share it. */
#pragma once

#include "dataplane/port/capture.h"
#include "dataplane/port/capture/recorder.h"

/* A ring holds records as runs of these. */
#define CAPTURE_UNIT 8

struct capture_record {
	struct pcapng_packet packet;
	uint8_t bytes[ALIGN_UP(CAPTURE_MAX_SNAP_BYTES, CAPTURE_UNIT)];
};

_Static_assert(sizeof(struct pcapng_packet) % CAPTURE_UNIT == 0, "the bytes start on a unit");

/* From one polling thread to the writer. */
struct capture_source {
	struct rte_ring *ring;
	atomic_uint_least64_t missed[NIC_MAX_PORTS];
	struct capture_record making; /* the polling thread's */
	struct capture_record next;   /* the writer's: the oldest, if has_next */
	bool has_next;
};

struct capture {
	struct ports *ports;
	uint64_t id;
	struct capture_options options; /* without its text */
	char path[PATH_MAX];
	int port; /* -1 for all */
	struct capture_source *sources;

	pthread_t writer;
	FILE *file;
	atomic_bool stop_wanted;
	atomic_uint_least64_t packets, bytes;
	int failure;		      /* valid once `ending` is set */
	_Atomic(const char *) ending; /* set last, when the file is closed */
};

static inline uint64_t capture_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* Of one port, or of all for -1. */
uint64_t capture_missed(const struct capture *capture, int port);

/* The writer's thread. It takes a struct capture that has been published to the threads. */
void *capture_write(void *argument);
