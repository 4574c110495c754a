/*
 * Blocks of segments, read from disk for consumers that are behind the tail. It has a pool of its
 * own, so that they cannot evict the tail, and a bound on reading ahead, so that they cannot fill
 * the disk's queue in front of commits.
 */
#pragma once

#include "storage/store/open_files.h"
#include "storage/store/tail.h"

struct block_cache {
	struct buffer_pool buffers;
	struct cached_block *blocks;
	struct hash_table table;
	struct list unused; /* loaded blocks that no task waits for, oldest first */
	struct list waiters;
	struct disk *disk;
	unsigned loading;
	uint64_t *bytes_read;
};

int block_cache_init(struct block_cache *cache, struct memory *memory, uint32_t block_bytes,
		     uint32_t count, struct error *error) MUST_USE;
void block_cache_destroy(struct block_cache *cache);

struct block_request {
	struct open_file *file;
	uint64_t segment_id;
	uint32_t position;
	uint32_t ahead_to; /* blocks below this are likely to be wanted next */
	uint32_t size;	   /* the file's bytes below this are final */
};

/* Gives what is contiguous from the position, until the task next waits. -EBADMSG if it is short.
 */
int block_cache_read(struct task *task, struct block_cache *cache,
		     const struct block_request *request, struct piece *piece) MUST_USE;
