/*
 * What a voter keeps for the brokers that follow the log without a vote: its latest entries, and
 * for one that is further behind, a snapshot to send in parts. A zeroed history is empty.
 */
#pragma once

#include "control/metadata/image.h"
#include "control/peer/messages.h"

#define HISTORY_ENTRIES 1024

struct history {
	struct slice entries[HISTORY_ENTRIES]; /* by offset, each with its size before it */
	int64_t last_offset;
	size_t count, bytes;
	struct slice snapshot; /* made on demand, and kept while the entries follow on from it */
	int64_t snapshot_offset;
};

/* Copies the entry that follows the last. */
void history_add(struct history *history, struct slice entry, int64_t offset);
void history_clear(struct history *history);

/* Gives an encoded follow_response, which the caller frees. `image` shows the last entry. */
struct slice history_answer(struct history *history, const struct image *image,
			    const struct follow_request *request);
