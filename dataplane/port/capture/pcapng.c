#include "dataplane/port/capture/pcapng.h"

#include <string.h>

#include "base/check.h"

enum block_type {
	BLOCK_SECTION = 0x0a0d0d0a,
	BLOCK_INTERFACE = 1,
	BLOCK_STATISTICS = 5,
	BLOCK_PACKET = 6,
};

enum option_code {
	OPTION_END = 0,
	SECTION_APPLICATION = 4,
	INTERFACE_NAME = 2,
	INTERFACE_TIME_RESOLUTION = 9,
	PACKET_FLAGS = 2,
	PACKET_QUEUE = 6,
	STATISTICS_DROPPED = 7,
};

#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define LINK_TYPE_ETHERNET 1
#define NANOSECOND_DIGITS 9
#define PACKET_OVERHEAD 52

/*
 * | type | size | fields | payload, padded to 4 | options | end of options | size |
 * The fields and options are gathered here.
 */
struct block {
	uint8_t bytes[160];
	size_t size;
	size_t fields_size;
};

static void put(struct block *block, const void *bytes, size_t size)
{
	ASSERT(size <= sizeof(block->bytes) - block->size);
	memcpy(block->bytes + block->size, bytes, size);
	block->size += ALIGN_UP(size, 4);
}

static void put_word(struct block *block, uint32_t value)
{
	put(block, &value, sizeof(value));
}

static void put_halves(struct block *block, uint16_t first, uint16_t second)
{
	put(block, (uint16_t[]){first, second}, 4);
}

static void put_time(struct block *block, uint64_t time_ns)
{
	put_word(block, time_ns >> 32);
	put_word(block, (uint32_t)time_ns);
}

static void put_option(struct block *block, enum option_code code, const void *value, size_t size)
{
	if (block->fields_size == 0)
		block->fields_size = block->size;
	put_halves(block, code, size);
	put(block, value, size);
}

static size_t write_block(FILE *file, enum block_type type, struct block *block,
			  const void *payload, size_t payload_size)
{
	size_t padded = ALIGN_UP(payload_size, 4);
	uint32_t size = 16 + block->size + padded;

	put_halves(block, OPTION_END, 0);
	put_word(block, size);
	fwrite((uint32_t[]){type, size}, 4, 2, file);
	fwrite(block->bytes, 1, block->fields_size, file);
	fwrite(payload, 1, payload_size, file);
	fwrite(&(uint32_t){0}, 1, padded - payload_size, file);
	fwrite(block->bytes + block->fields_size, 1, block->size - block->fields_size, file);
	return size;
}

size_t pcapng_write_section(FILE *file)
{
	static const char application[] = "millrace " MILLRACE_VERSION;
	struct block block = {0};

	put_word(&block, BYTE_ORDER_MAGIC);
	put_halves(&block, 1, 0);		      /* the format's version */
	put(&block, &(int64_t){-1}, sizeof(int64_t)); /* the section's size is not known */
	put_option(&block, SECTION_APPLICATION, application, strlen(application));
	return write_block(file, BLOCK_SECTION, &block, "", 0);
}

size_t pcapng_write_interface(FILE *file, const char *name, uint32_t snap_bytes)
{
	struct block block = {0};

	put_halves(&block, LINK_TYPE_ETHERNET, 0);
	put_word(&block, snap_bytes);
	put_option(&block, INTERFACE_NAME, name, strlen(name));
	put_option(&block, INTERFACE_TIME_RESOLUTION, &(uint8_t){NANOSECOND_DIGITS}, 1);
	return write_block(file, BLOCK_INTERFACE, &block, "", 0);
}

size_t pcapng_write_packet(FILE *file, const struct pcapng_packet *packet, const void *bytes)
{
	struct block block = {0};

	put_word(&block, packet->interface);
	put_time(&block, packet->time_ns);
	put_word(&block, packet->kept);
	put_word(&block, packet->size);
	put_option(&block, PACKET_FLAGS, &(uint32_t){packet->direction}, 4);
	put_option(&block, PACKET_QUEUE, &(uint32_t){packet->queue}, 4);
	return write_block(file, BLOCK_PACKET, &block, bytes, packet->kept);
}

size_t pcapng_packet_size(const struct pcapng_packet *packet)
{
	return PACKET_OVERHEAD + ALIGN_UP(packet->kept, 4);
}

size_t pcapng_write_statistics(FILE *file, unsigned interface, uint64_t time_ns, uint64_t missed)
{
	struct block block = {0};

	put_word(&block, interface);
	put_time(&block, time_ns);
	put_option(&block, STATISTICS_DROPPED, &missed, sizeof(missed));
	return write_block(file, BLOCK_STATISTICS, &block, "", 0);
}
