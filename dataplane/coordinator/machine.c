#include "dataplane/coordinator/machine.h"

#include "base/utf8.h"
#include "control/access/denials.h"

void machine_memory_init(struct machine_memory *memory, size_t limit)
{
	*memory = (struct machine_memory){.limit = limit};
	heap_init(&memory->heap, SIZE_MAX / 2);
}

bool machine_has_room(struct machine_host *host, size_t bytes)
{
	const struct machine_memory *memory = host->memory;

	return memory->heap.used + memory->charged + bytes <= memory->limit;
}

bool machine_has_reserve(struct machine_host *host, size_t bytes)
{
	const struct machine_memory *memory = host->memory;

	return memory->heap.used + memory->charged + bytes <= memory->limit + memory->limit / 8;
}

void *machine_allocate(struct machine_host *host, size_t count, size_t size)
{
	struct machine_memory *memory = host->memory;

	/* The heap's own limit is out of reach, so it never gives pooled blocks back by itself. */
	if (memory->heap.cached > memory->limit)
		heap_trim(&memory->heap);

	void *block = heap_allocate_zeroed(&memory->heap, count * size);
	ASSERT(block);
	return block;
}

void machine_keep(struct machine_host *host, struct slice *kept, struct slice value)
{
	uint8_t *copy = NULL;

	if (kept->data && value.data && slice_equal(*kept, value))
		return;
	if (value.data)
		copy = memcpy(machine_allocate(host, value.size, 1), value.data, value.size);
	machine_free(host, kept->data);
	*kept = (struct slice){copy, value.size};
}

void *scratch_allocate(struct arena *scratch, size_t count, size_t size)
{
	void *block = arena_allocate(scratch, count, size);

	ASSERT(block);
	return memset(block, 0, count * size);
}

struct slice machine_encode(struct arena *scratch, int16_t number, const struct message_type *type,
			    const void *message, int16_t version)
{
	size_t size = sizeof(number) + type->size(message, version);
	struct writer writer = writer_of(scratch_allocate(scratch, size, 1), size);

	write_int16(&writer, number);
	type->encode(message, &writer, version);
	return writer_bytes(&writer);
}

/* Java's String.hashCode, which runs over UTF-16 code units. */
int32_t machine_partition_of(struct slice key, int32_t partition_count)
{
	uint32_t hash = 0;

	while (key.size > 0) {
		uint32_t character = utf8_take(&key);

		if (character > 0xffff) {
			hash = hash * 31 + 0xd800 + ((character - 0x10000) >> 10);
			character = 0xdc00 + (character & 0x3ff);
		}
		hash = hash * 31 + character;
	}
	/* Kafka takes the magnitude, and calls that of the least integer 0. */
	uint32_t magnitude = (hash > INT32_MAX ? -hash : hash) & INT32_MAX;

	return (int32_t)(magnitude % (uint32_t)partition_count);
}

int16_t call_topic_denial(const struct machine_host *host, struct call *call, struct slice topic)
{
	if (call_may_use(host, call, topic))
		return KAFKA_NONE;
	call->denials++;
	denial_log(&call->caller, call->api_key, call->on_topics, ACL_TOPIC, topic);
	return KAFKA_TOPIC_AUTHORIZATION_FAILED;
}
