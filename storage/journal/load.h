/* Reads one shard's journal into memory, and finds the rounds that a replay must apply. */
#pragma once

#include "storage/journal/format.h"

struct loaded_round {
	struct round_header header;
	struct slice entries;
	unsigned slot;
};

struct loaded_journal {
	uint8_t *files[2];
	struct loaded_round *rounds; /* in order */
	size_t count, capacity;
	bool damaged; /* a round that had completed is unreadable; this has been reported */
};

/* `sizes` are the two files', or 0 for one that is absent. Free it even if this fails. */
int journal_load(struct task *task, const char *log_folder, unsigned shard, const uint64_t sizes[2],
		 struct loaded_journal *journal) MUST_USE;
void loaded_journal_free(struct loaded_journal *journal);
