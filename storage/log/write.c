/*
 * Writing the tail to the active segment. A busy log writes only whole blocks, each once. The last,
 * partial block is written, and the file cut to its exact length, when the log gives up its last
 * pin. So a segment that no journal mentions is complete and synced.
 */
#include <stdlib.h>

#include "storage/log/state.h"

#define VECTORS_PER_WRITE 512
#define BYTES_PER_WRITE (8 * MIB)

void log_set_stored(struct log *log, uint32_t position)
{
	if (position <= log->stored)
		return;
	log->volume->unwritten -= position - log->stored;
	log->stored = position;
}

void log_drain(struct log *log)
{
	log->volume->draining += !log->draining;
	log->draining = true;
	log_flush_now(log);
}

void log_end_draining(struct log *log)
{
	if (log->draining)
		log->volume->draining--;
	log->draining = false;
	tail_hold(&log->tail);
}

static int open_active(struct task *task, struct log *log, struct open_file **file)
{
	return open_file_get(task, &log->store->open_files, &log->files, files_active(&log->files),
			     file);
}

static int write_blocks(struct task *task, struct log *log, int file, uint32_t to, unsigned flags)
{
	struct store_counters *counters = &log->store->counters;
	struct iovec vectors[VECTORS_PER_WRITE];
	struct tail *tail = &log->tail;

	while (tail->written < to) {
		unsigned count = tail_vectors(tail, MIN(to, tail->written + BYTES_PER_WRITE),
					      vectors, VECTORS_PER_WRITE);
		size_t size = 0;

		for (unsigned i = 0; i < count; i++)
			size += vectors[i].iov_len;
		log->unsynced |= !(flags & DISK_DURABLE);
		log->allocated = MAX(log->allocated, tail->written + size);

		int result = io_write_vectors(task, file, tail->written, vectors, count, flags);
		if (result < 0)
			return result;
		*(flags & DISK_DURABLE ? &counters->bulk_bytes : &counters->write_back_bytes) +=
			size;
		tail_set_written(tail, tail->written + size);
		log_set_stored(log, tail->written);
		log_end_draining(log);
	}
	return 0;
}

static int sync_written(struct task *task, struct log *log, int file)
{
	if (!log->unsynced)
		return 0;
	log->store->counters.segment_syncs++;

	int result = io_sync(task, file);
	log->unsynced = false;
	return result;
}

static int finish_bulk(struct task *task, struct log *log, const struct open_file *file)
{
	int result = 0;

	/* Or this write could be given an earlier one's lasting failure, and be tried again. */
	if (file->buffered && log->tail.written < log->bulk_to)
		result = sync_written(task, log, file->file);
	if (result == 0)
		result = write_blocks(task, log, file->file, log->bulk_to, DISK_DURABLE);
	if (result == 0 && !log->error)
		log_set_durable(log, log->held);
	return result;
}

/*
 * A write that lengthens a file holds the inode's lock on a kernel worker, and one into allocated
 * space does not. A file system that cannot allocate, or has no room to, does without.
 */
static int preallocate(struct task *task, struct log *log, int file)
{
	uint32_t end = log->tail.end;
	uint64_t ahead = MIN(log->store->tuning.preallocate_bytes, 2 * (uint64_t)end);
	uint64_t size = ALIGN_DOWN(MIN(end + ahead, log->roll_bytes), BLOCK_BYTES);
	uint32_t from = log->allocated;

	if (end <= from || size <= end || log->volume->allowance < 64 * (int64_t)ahead)
		return 0;
	log->allocated = size;
	log->volume->allowance -= (int64_t)(size - from);

	int result = io_allocate(task, file, from, size - from);
	return result == -EIO ? result : 0;
}

static void begin_bulk(struct log *log)
{
	log->bulk_from = log->journaled.position;
	log->bulk_end = log_end_mark(log);
	log->bulk_to = ALIGN_DOWN(log->tail.end, BLOCK_BYTES);
	/* The entry for the rest goes to disk beside the write, not after it. */
	log_request_entry(log);
}

int log_write_bulk(struct task *task, struct log *log)
{
	struct open_file *file;
	int result = open_active(task, log, &file);

	if (result == 0 && !log_bulk_out(log))
		result = preallocate(task, log, file->file);
	if (result == 0 && !log_bulk_out(log) && log_bulk_ready(log) && !log->error &&
	    !(log->wants & WANT(JOB_DELETE)))
		begin_bulk(log);
	if (result == 0)
		result = finish_bulk(task, log, file);
	open_file_put(file);
	return result;
}

int log_write_back(struct task *task, struct log *log)
{
	struct open_file *file;
	int result = open_active(task, log, &file);

	if (result == 0)
		result = write_blocks(task, log, file->file,
				      ALIGN_DOWN(log->durable.position, BLOCK_BYTES), 0);
	open_file_put(file);
	return result;
}

static int write_exact_end(struct task *task, struct log *log, int file, uint32_t end)
{
	uint8_t *block = io_allocate_blocks(BLOCK_BYTES);
	size_t size = ALIGN_UP(tail_copy_partial(&log->tail, end, block), BLOCK_BYTES);
	int result =
		io_write(task, file, ALIGN_DOWN(end, BLOCK_BYTES), (struct slice){block, size}, 0);

	free(block);
	log->unsynced = true;
	if (result == 0 && (size || log->allocated > end))
		result = io_resize(task, file, end);
	if (result == 0) {
		log->allocated = end;
		log_set_stored(log, end);
	}
	return result;
}

/* Makes the segment hold durably all that is durable, but for the last block if `exact` is off. */
static int sync_segment(struct task *task, struct log *log, bool exact)
{
	struct open_file *file;
	int result = open_active(task, log, &file);

	if (result == 0)
		result = finish_bulk(task, log, file);

	uint32_t end = log->durable.position;
	if (result == 0)
		result = write_blocks(task, log, file->file, ALIGN_DOWN(end, BLOCK_BYTES), 0);
	/* A bulk write whose entry is still to come has gone further already. */
	if (result == 0 && exact && log->tail.written <= end)
		result = write_exact_end(task, log, file->file, end);
	if (result == 0)
		result = sync_written(task, log, file->file);
	open_file_put(file);
	return result;
}

int log_checkpoint(struct task *task, struct log *log)
{
	struct journal *journal = &log->volume->journal;
	struct pin *old = &log->pins[journal->retiring];
	const struct pin *next = &log->pins[!journal->retiring];
	bool moved_on = link_listed(&next->link) && next->round <= journal->completed;
	int result = sync_segment(task, log, !moved_on);

	if (result == 0)
		journal_unpin(journal, old);
	return result;
}

int log_settle(struct task *task, struct log *log)
{
	int result = log_may_write(log) ? sync_segment(task, log, true) : 0;

	for (unsigned slot = 0; result == 0 && slot < 2; slot++)
		journal_unpin(&log->volume->journal, &log->pins[slot]);
	return result;
}
