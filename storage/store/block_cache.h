/*
 * Blocks of segments, read from disk for consumers that are behind the tail. It has a pool of its
 * own, so that they cannot evict the tail, and a bound on reading ahead, so that they cannot fill
 * the disk's queue in front of commits.
 */
#pragma once

#include "storage/store/open_files.h"
#include "storage/store/tail.h"

#define EXPECTED_READS_MAX 64

struct block_request {
	struct open_file *file;
	uint64_t segment_id;
	uint32_t position;
	uint32_t ahead_to; /* blocks below this are likely to be wanted next */
	uint32_t size;	   /* the file's bytes below this are final */
};

struct block_cache {
	struct buffer_pool buffers;
	struct cached_block *blocks;
	struct hash_table table;
	struct list unused; /* loaded blocks that no task waits for, oldest first */
	struct list waiters;
	struct disk *disk;
	unsigned loading;
	uint64_t loads; /* ever begun */
	uint64_t *bytes_read;

	struct block_request expected[EXPECTED_READS_MAX]; /* they take turns, a block each */
	unsigned expected_count, turn;
	unsigned loading_expected;
	unsigned unclaimed; /* blocks that are held for reads that have not come yet */
};

int block_cache_init(struct block_cache *cache, struct memory *memory, uint32_t block_bytes,
		     uint32_t count, struct error *error) MUST_USE;
void block_cache_destroy(struct block_cache *cache);

/* Gives what is contiguous from the position, until the task next waits. -EBADMSG if short. */
int block_cache_read(struct task *task, struct block_cache *cache,
		     const struct block_request *request, struct piece *piece) MUST_USE;

/*
 * A hint that a consumer will ask for this next. It is read once the disk has room, which is while
 * the consumer's reply is on its way, into half of the cache at most.
 */
void block_cache_expect(struct block_cache *cache, const struct block_request *request);
