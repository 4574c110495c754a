/* Which partition a record goes to when it names none. */
#include "client/accumulator/topic.h"

#define MURMUR_SEED 0x9747b28cU
#define MURMUR_MULTIPLIER 0x5bd1e995U

/* As Java's client hashes it: MurmurHash2, with Kafka's seed and without its sign. */
static uint32_t hash_key(struct slice key)
{
	uint32_t hash = MURMUR_SEED ^ (uint32_t)key.size;
	size_t whole = ALIGN_DOWN(key.size, 4);

	for (size_t at = 0; at < whole; at += 4) {
		uint32_t word = __builtin_bswap32(load_be32(key.data + at)) * MURMUR_MULTIPLIER;

		hash = hash * MURMUR_MULTIPLIER ^ (word ^ word >> 24) * MURMUR_MULTIPLIER;
	}
	for (size_t at = whole; at < key.size; at++)
		hash ^= (uint32_t)key.data[at] << 8 * (at - whole);
	if (whole < key.size)
		hash *= MURMUR_MULTIPLIER;
	hash = (hash ^ hash >> 13) * MURMUR_MULTIPLIER;
	return (hash ^ hash >> 15) & INT32_MAX;
}

int32_t millrace_partition_for_key(const void *key, size_t key_size, int32_t partition_count)
{
	if (partition_count < 1)
		return -1;
	return (int32_t)(hash_key((struct slice){key, key ? key_size : 0}) %
			 (uint32_t)partition_count);
}

/* A partition that has a leader, if any has. */
static struct partition *draw(const struct topic *topic, struct random *random)
{
	uint64_t count = (uint64_t)topic->partition_count, start = random_below(random, count);

	for (uint64_t i = 0; i < count; i++)
		if (topic->partitions[(start + i) % count]->leader_id != NO_LEADER)
			return topic->partitions[(start + i) % count];
	return topic->partitions[start];
}

/* The shorter queue of two, so that a slow broker is given less. */
void topic_move_sticky(struct topic *topic, struct random *random)
{
	struct partition *one = draw(topic, random), *other = draw(topic, random);

	topic->sticky = other->batch_count < one->batch_count ? other : one;
	topic->sticky_bytes = 0;
}

struct partition *topic_sticky(struct topic *topic, struct random *random)
{
	if (!topic->sticky)
		topic_move_sticky(topic, random);
	return topic->sticky;
}
