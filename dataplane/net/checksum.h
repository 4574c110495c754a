/* The Internet checksum (RFC 1071), over bytes that may come in pieces of any length. */
#pragma once

#include <netinet/in.h>

#include "base/bytes.h"

/* A zeroed one has summed nothing. The sum is of words as this machine loads them. */
struct checksum {
	uint64_t sum;
	bool odd; /* an odd number of bytes has been added */
};

void checksum_add(struct checksum *checksum, const void *bytes, size_t size);

/* Begins with fields that are not in memory: the plain sum of their 16-bit or 32-bit values. */
static inline struct checksum checksum_of_words(uint64_t sum)
{
	return (struct checksum){(uint64_t)htobe32((uint32_t)sum) + htobe32(sum >> 32), false};
}

/* Begins with the pseudo-header of a TCP segment of `size` bytes. */
static inline struct checksum checksum_begin_tcp(uint32_t source, uint32_t destination,
						 uint32_t size)
{
	return checksum_of_words((uint64_t)source + destination + IPPROTO_TCP + size);
}

/* Writes the field, which was zero when it was summed. */
void checksum_store(const struct checksum *checksum, uint8_t *field);

/* Whether bytes that include their checksum add up. */
bool checksum_good(const struct checksum *checksum);

static inline struct checksum checksum_of(const void *bytes, size_t size)
{
	struct checksum checksum = {0};

	checksum_add(&checksum, bytes, size);
	return checksum;
}
