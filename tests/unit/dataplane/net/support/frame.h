/* Frames for tests to send and inspect. None of the stack's code reads or writes them. */
#pragma once

#include "base/bytes.h"
#include "base/list.h"

enum {
	FIN = 0x01,
	SYN = 0x02,
	RST = 0x04,
	PSH = 0x08,
	ACK = 0x10,
};

struct frame {
	struct link link;
	uint64_t due_ns;
	size_t size;
	uint8_t bytes[];
};

struct frame *frame_create(size_t size);
struct frame *frame_copy(const void *bytes, size_t size);

/* NULL when the list is empty. */
struct frame *frame_pop(struct list *frames);
void frames_free(struct list *frames);

/* These allow for a VLAN tag. */
uint16_t frame_type(const struct frame *frame);
uint8_t *frame_network(struct frame *frame);
uint8_t *frame_transport(struct frame *frame);
bool frame_is_tcp(struct frame *frame);

/* Set the checksums of IP, and of TCP or ICMP. The frame's lengths must be sound. */
void frame_seal_ip(struct frame *frame);
void frame_seal_transport(struct frame *frame);
bool frame_is_sealed(const struct frame *frame);

/* The textbook sum, as the value of the big-endian field. */
uint16_t reference_checksum(uint32_t sum, const uint8_t *bytes, size_t size);

/* Byte `position` of every test stream, so that a misplaced byte shows. */
static inline uint8_t pattern_at(uint64_t position)
{
	return (uint8_t)((uint32_t)position * UINT32_C(2654435761) >> 24);
}

void pattern_fill(uint8_t *bytes, uint64_t position, size_t size);
bool pattern_matches(const uint8_t *bytes, uint64_t position, size_t size);
