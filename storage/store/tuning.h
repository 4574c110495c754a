/* The sizes that a store works with. Tests shrink them, so that rare events become common. */
#pragma once

#include "base/common.h"

struct store_tuning {
	/* Sizes of buffers are powers of two, and at least a block. */
	uint32_t small_page_bytes, small_page_count;
	uint32_t large_page_bytes, large_page_count;
	uint32_t cache_block_bytes, cache_block_count;

	uint32_t bulk_bytes; /* with this much pending, a log writes straight to its segment */
	uint32_t write_back_bytes; /* with this much only in the journal, it writes that too */
	uint32_t round_bytes;	   /* at least bulk_bytes and two blocks */
	uint32_t first_lap_bytes;  /* at least round_bytes and two blocks */
	uint32_t largest_lap_bytes;
	uint32_t preallocate_bytes; /* the most that a segment's file runs ahead of bulk writes */

	uint64_t unsaved_bytes; /* what a recovery may have to scan, over a few busy logs */
	uint32_t producer_limit;
	uint32_t aborted_limit; /* a segment rolls once it has this many aborted transactions */
	size_t cleaner_keys;	/* that one pass of compaction can hold; 0 turns it off */
};

struct store_tuning store_tuning_for(size_t memory_bytes, unsigned shard_count);
