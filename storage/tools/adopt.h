/*
 * Copies one of Kafka's partitions into a log folder of ours. Batches keep every byte, and so their
 * offsets. Indexes, leader epochs and aborted transactions are worked out from them on the way.
 */
#pragma once

#include "base/uuid.h"
#include "storage/tools/tool.h"

struct adoption {
	const struct found_log *source;
	const char *folder; /* the log folder, which the caller has locked */
	const char *name;   /* TOPIC-PARTITION, which must not exist in it */
	struct uuid topic_id;
	int64_t start_offset;
	int32_t index_interval_bytes;
	bool may_be_torn; /* Kafka crashed, so it would cut an unfinished last write too */
	bool abort_open_transactions;

	/* What it found. */
	int64_t end_offset;
	int32_t last_epoch;
	int64_t highest_producer_id;
};

/* The partition appears whole and durable, or not at all. Any damage is a failure. */
int adopt_log(struct tool *tool, struct adoption *adoption) MUST_USE;

/* Removes an adopted partition. A crash leaves it whole, or under a name that an import clears. */
int adopt_undo(struct task *task, const char *folder, const char *name) MUST_USE;
