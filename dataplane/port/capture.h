/*
 * Records the ports' packets in a pcapng file, since tcpdump cannot see a NIC that the kernel does
 * not have. Polling threads only copy into a ring, and miss a packet rather than wait; a thread of
 * the capture's own writes the file. There is one capture at a time, and it always ends by itself.
 * Call these from one thread, which is not a polling one.
 */
#pragma once

#include <limits.h>

#include "base/error.h"

#define CAPTURE_MAX_SNAP_BYTES 65535
#define CAPTURE_MIN_SNAP_BYTES 64
#define CAPTURE_MIN_FILE_BYTES (4 * KIB)
#define CAPTURE_MAX_SECONDS 86400

struct ports;

struct capture_options {
	const char *path;     /* a new file */
	const char *port;     /* a port's name, or NULL for all */
	uint32_t host;	      /* only TCP with this address at either end, or 0 */
	uint16_t tcp_port;    /* only TCP with this port at either end, or 0 */
	uint32_t snap_bytes;  /* of each packet */
	uint64_t max_bytes;   /* of the file */
	uint64_t max_packets; /* 0 for no limit */
	uint32_t max_seconds;
};

/* Every packet whole, for a minute or 100 MiB. It has no path. */
struct capture_options capture_default_options(void);

struct capture_status {
	uint64_t id; /* counts the captures of this process; 0 before the first */
	bool running;
	char path[PATH_MAX];
	uint64_t packets, bytes;
	uint64_t missed;    /* because the file did not keep up */
	const char *ending; /* why it ended, such as "time limit"; NULL while it runs */
	int failure;	    /* the errno that ended it, or 0 */
};

int ports_capture_start(struct ports *ports, const struct capture_options *options,
			struct error *error) MUST_USE;

/* Does not wait. The file is complete when the status is no longer `running`. */
void ports_capture_stop(struct ports *ports);

/* Of the running capture, or else the last. */
void ports_capture_status(struct ports *ports, struct capture_status *status);
