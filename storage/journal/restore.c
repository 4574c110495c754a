#include "storage/journal/restore.h"

#include <stdlib.h>

#include "storage/journal/format.h"

#define STAGING_BYTES (256 * KIB)

/* A run of adjoining fragments, gathered so that it goes to the file in large writes. */
struct run {
	struct task *task;
	int file;
	uint32_t trusted;
	uint32_t position; /* of the staged bytes, on a block boundary */
	size_t size;
	uint8_t *staged, *block;
};

static int write_whole_blocks(struct run *run)
{
	size_t whole = ALIGN_DOWN(run->size, BLOCK_BYTES);
	int result = io_write(run->task, run->file, run->position,
			      (struct slice){run->staged, whole}, 0);

	run->position += whole;
	run->size -= whole;
	memmove(run->staged, run->staged + whole, run->size);
	return result;
}

static int read_block(struct run *run, uint8_t *block)
{
	memset(block, 0, BLOCK_BYTES);
	return io_read(run->task, run->file, run->position, block, BLOCK_BYTES);
}

/*
 * The rest of the last block may be acknowledged bulk data that no journal holds. In that case the
 * block is already right, and rewriting it would put that data at risk.
 */
static int end_run(struct run *run)
{
	int result = write_whole_blocks(run);

	if (result < 0 || run->size == 0 || run->position + run->size < run->trusted)
		return result;
	result = read_block(run, run->block);
	if (result < 0)
		return result;
	if ((size_t)result >= run->size && memcmp(run->block, run->staged, run->size) == 0)
		return 0;
	memcpy(run->block, run->staged, run->size);
	return io_write(run->task, run->file, run->position,
			(struct slice){run->block, BLOCK_BYTES}, 0);
}

/* A run starts inside a block only where the journal is damaged. */
static int begin_run(struct run *run, uint32_t position)
{
	run->position = ALIGN_DOWN(position, BLOCK_BYTES);
	run->size = position - run->position;

	int result = run->size ? read_block(run, run->staged) : 0;
	return MIN(result, 0);
}

static int add_fragment(struct run *run, struct fragment fragment)
{
	int result = 0;

	if (fragment.position < run->position || fragment.position > run->position + run->size) {
		result = end_run(run);
		if (result == 0)
			result = begin_run(run, fragment.position);
	}

	/* Where fragments overlap, their bytes are the same. */
	size_t at = run->position + run->size - fragment.position;
	for (size_t piece; result == 0 && at < fragment.size; at += piece) {
		piece = MIN(fragment.size - at, STAGING_BYTES - run->size);
		memcpy(run->staged + run->size, fragment.bytes + at, piece);
		run->size += piece;
		if (run->size == STAGING_BYTES)
			result = write_whole_blocks(run);
	}
	return result;
}

int restore_segment(struct task *task, const char *path, const struct fragment *fragments,
		    size_t count, uint32_t trusted)
{
	struct run run = {task, io_open(task, path, DISK_WRITABLE | DISK_CREATE | DISK_DIRECT),
			  .trusted = trusted};
	int result = 0;

	if (run.file < 0)
		return run.file;
	run.staged = aligned_alloc(BLOCK_BYTES, STAGING_BYTES + BLOCK_BYTES);
	ASSERT(run.staged);
	run.block = run.staged + STAGING_BYTES;
	for (size_t i = 0; result == 0 && i < count; i++)
		result = add_fragment(&run, fragments[i]);
	if (result == 0)
		result = end_run(&run);
	free(run.staged);
	io_close(task, run.file);
	return result;
}
