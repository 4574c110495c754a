/*
 * Writes the blocks of a pcapng file, in the host's byte order. A failure shows in ferror.
 * DPDK's writer is not used: it needs mbufs set aside at start, names interfaces after DPDK's
 * devices and not our ports, and has a different interface in each release that we support.
 */
#pragma once

#include <stdio.h>

#include "base/common.h"

/* The values are the format's. */
enum capture_direction {
	CAPTURE_INBOUND = 1,
	CAPTURE_OUTBOUND = 2,
};

struct pcapng_packet {
	uint64_t time_ns; /* since the Unix epoch */
	uint32_t size;	  /* on the wire */
	uint32_t kept;	  /* of its first bytes */
	uint16_t interface;
	uint16_t queue;
	enum capture_direction direction;
};

/* Each returns the bytes that it adds. Interfaces are numbered in the order that they are written.
 */
size_t pcapng_write_section(FILE *file);
size_t pcapng_write_interface(FILE *file, const char *name, uint32_t snap_bytes);
size_t pcapng_write_packet(FILE *file, const struct pcapng_packet *packet, const void *bytes);
size_t pcapng_write_statistics(FILE *file, unsigned interface, uint64_t time_ns, uint64_t missed);

size_t pcapng_packet_size(const struct pcapng_packet *packet);

#define PCAPNG_STATISTICS_SIZE 40
