#include "protocol/batch.h"

#include <isa-l/crc.h>

/* isa-l takes an int for the size. */
#define CRC_STEP GIB

uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
	unsigned char *next = (unsigned char *)data;

	crc = ~crc;
	for (; unlikely(size > CRC_STEP); next += CRC_STEP, size -= CRC_STEP)
		crc = crc32_iscsi(next, CRC_STEP, crc);
	return ~crc32_iscsi(next, (int)size, crc);
}
