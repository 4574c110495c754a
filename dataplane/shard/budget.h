/*
 * How one shard's `memory` is divided. Each use has a limit of its own, so that none can take the
 * room that another needs in order to finish and give memory back.
 */
#pragma once

#include "base/common.h"

#define CHUNK_SIZE 4096
#define SOCKET_BUFFER_SIZE 65536

struct budget {
	/* Pools, reserved at start out of `memory`. The ports' packet buffers take the rest. */
	size_t store_bytes;
	uint32_t chunk_count;
	uint32_t socket_buffer_count;

	/* Limits of heaps, which take ordinary memory as they need it. */
	size_t general_bytes;	  /* connections and codecs */
	size_t frame_bytes;	  /* requests that arrive in several pieces */
	size_t request_bytes;	  /* decoded requests and encoded replies */
	size_t extract_bytes;	  /* fetched records that were copied rather than lent */
	size_t session_bytes;	  /* what fetches know of their partitions */
	size_t replication_bytes; /* what leaders and followers send each other */
	size_t coordinator_bytes; /* for each kind of coordinator; and again, their replies */

	/* What encrypted connections may reserve. An idle one uses a fraction of its share. */
	size_t tls_bytes;

	/* Fetched records in replies that have not left yet. */
	size_t reply_bytes;
};

struct budget budget_divide(size_t memory_bytes);
