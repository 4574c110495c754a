/* Where each leader epoch began in a log. Both epochs and offsets rise. A zeroed list is empty. */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"
#include "storage/log.h"

struct epochs {
	struct log_epoch *entries;
	uint32_t count;
	int32_t latest_plus_one; /* kept here so that an append need not touch the entries */
};

static inline int32_t epochs_latest(const struct epochs *epochs)
{
	return (int32_t)((uint32_t)epochs->latest_plus_one - 1);
}

/* Drops any entries that contradict it. Ignores a negative epoch, and the latest one. */
void epochs_begin(struct epochs *epochs, int32_t epoch, int64_t offset);

/* Forgets the epochs that begin at or after `offset`. */
void epochs_cut_end(struct epochs *epochs, int64_t offset);

/* Forgets what is below `offset`. */
void epochs_cut_start(struct epochs *epochs, int64_t offset);

/* -1 if it is not known. */
int32_t epochs_at(const struct epochs *epochs, int64_t offset);
struct log_epoch epochs_end(const struct epochs *epochs, int32_t epoch, int64_t log_end);

size_t epochs_size(const struct epochs *epochs);
void epochs_encode(const struct epochs *epochs, struct writer *writer);
void epochs_decode(struct epochs *epochs, struct reader *reader);
void epochs_free(struct epochs *epochs);
