/* What a connection has read and not yet handled, or has still to send. */
#pragma once

#include "protocol/byte_vector.h"

/* Bytes, of which the first `used` are done with. It has no memory while there are no others. */
struct backlog {
	struct byte_vector bytes;
	size_t used;
};

static inline struct slice backlog_rest(const struct backlog *backlog)
{
	if (!backlog->bytes.size)
		return (struct slice){0};
	return (struct slice){backlog->bytes.data + backlog->used,
			      backlog->bytes.size - backlog->used};
}

static inline void backlog_use(struct backlog *backlog, size_t size)
{
	backlog->used += size;
	if (backlog->used < backlog->bytes.size)
		return;
	byte_vector_release(&backlog->bytes);
	backlog->used = 0;
}

static inline bool backlog_append(struct backlog *backlog, struct slice more)
{
	struct slice rest = backlog_rest(backlog);

	if (backlog->used && rest.data)
		memmove(backlog->bytes.data, rest.data, rest.size);
	backlog->bytes.size = rest.size;
	backlog->used = 0;
	return byte_vector_append(&backlog->bytes, more);
}
