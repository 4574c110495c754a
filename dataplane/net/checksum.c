#include "dataplane/net/checksum.h"

typedef uint64_t lanes __attribute__((vector_size(16)));

#define BLOCK_SIZE (4 * sizeof(lanes))

static uint16_t fold(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)((sum & UINT16_MAX) + (sum >> 16));
}

/*
 * Sums 32-bit words with no carry to chase. `whole` wraps, but the high halves are also summed
 * apart, so taking them out of it leaves the exact sum of the low halves.
 */
static uint64_t sum_blocks(const uint8_t *bytes, size_t count)
{
	lanes whole = {0}, high = {0};

	for (; count > 0; count--, bytes += BLOCK_SIZE) {
		lanes a, b, c, d;

		memcpy(&a, bytes, sizeof(a));
		memcpy(&b, bytes + sizeof(a), sizeof(b));
		memcpy(&c, bytes + 2 * sizeof(a), sizeof(c));
		memcpy(&d, bytes + 3 * sizeof(a), sizeof(d));
		whole += (a + b) + (c + d);
		high += ((a >> 32) + (b >> 32)) + ((c >> 32) + (d >> 32));
	}
	lanes sum = whole - (high << 32) + high;
	return sum[0] + sum[1];
}

static uint64_t sum_words(const uint8_t *bytes, size_t size)
{
	uint64_t sum = 0;

	for (uint64_t word; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += (word & UINT32_MAX) + (word >> 32);
	}
	for (uint16_t word; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += word;
	}
	return size > 0 ? sum + htobe16((uint16_t)(bytes[0] << 8)) : sum;
}

void checksum_add(struct checksum *checksum, const void *bytes, size_t size)
{
	size_t tail = size % BLOCK_SIZE;
	uint64_t sum = sum_words((const uint8_t *)bytes + size - tail, tail);

	if (size >= BLOCK_SIZE)
		sum += sum_blocks(bytes, size / BLOCK_SIZE);
	checksum->sum += checksum->odd ? __builtin_bswap16(fold(sum)) : sum;
	checksum->odd ^= size & 1;
}

void checksum_store(const struct checksum *checksum, uint8_t *field)
{
	uint16_t value = (uint16_t)~fold(checksum->sum);

	memcpy(field, &value, sizeof(value));
}

bool checksum_good(const struct checksum *checksum)
{
	return fold(checksum->sum) == UINT16_MAX;
}
