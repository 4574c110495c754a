#include "dataplane/shard/budget.h"

/* Room for a few batches of Kafka's default largest size, and for a codec's context. */
#define SMALLEST_HEAP (16 * MIB)
#define SOCKET_BUFFERS_MAX 1024

static uint32_t power_of_two_within(size_t count)
{
	return 1U << (63 - __builtin_clzll(MAX(count, 1)));
}

struct budget budget_divide(size_t memory_bytes)
{
	size_t socket_buffers = MIN(memory_bytes / 32 / SOCKET_BUFFER_SIZE, SOCKET_BUFFERS_MAX);
	size_t heap_bytes = MAX(memory_bytes / 4, SMALLEST_HEAP);

	return (struct budget){
		.store_bytes = memory_bytes / 8 * 5,
		.chunk_count = (uint32_t)(memory_bytes / 12 / CHUNK_SIZE),
		.socket_buffer_count = power_of_two_within(socket_buffers),
		.general_bytes = heap_bytes,
		.frame_bytes = heap_bytes,
		.request_bytes = heap_bytes,
		.extract_bytes = heap_bytes,
		.session_bytes = heap_bytes,
		.replication_bytes = heap_bytes,
		.coordinator_bytes = heap_bytes,
		.tls_bytes = 2 * memory_bytes,
		.reply_bytes = memory_bytes / 4,
	};
}
