#include "storage/compaction/draft.h"

#include <stdlib.h>

#define BUFFER_BYTES (256 * KIB)

int draft_open(struct draft *draft, struct task *task, const struct log_files *files,
	       int64_t base_offset)
{
	*draft = (struct draft){
		.task = task,
		.segment_path = files_path(files, base_offset, NEW_SEGMENT_SUFFIX),
		.index_path = files_path(files, base_offset, NEW_INDEX_SUFFIX),
		.file = -1,
		.index_interval = files->index_interval,
		.blocks = io_allocate_blocks(BUFFER_BYTES),
	};
	index_builder_init(&draft->index, base_offset, files->clock->wall_ms);

	int result = io_remove(task, draft->index_path.text);
	if (result < 0)
		return result;
	draft->file = io_open(task, draft->segment_path.text,
			      DISK_WRITABLE | DISK_CREATE | DISK_EMPTY | DISK_DIRECT);
	return MIN(draft->file, 0);
}

static int write_buffered(struct draft *draft)
{
	struct slice blocks = {draft->blocks, ALIGN_UP(draft->buffered, BLOCK_BYTES)};
	int result =
		blocks.size ? io_write(draft->task, draft->file, draft->written, blocks, 0) : 0;

	draft->written += draft->buffered;
	draft->buffered = 0;
	return result;
}

int draft_add(struct draft *draft, struct slice batch)
{
	int result = 0;

	if (batch.size > SEGMENT_BYTES_LIMIT - draft->index.summary.size)
		return -EFBIG;
	index_add_batch(&draft->index, batch.data, batch_base_offset(batch.data),
			draft->index_interval);
	for (size_t copied = 0; result == 0 && copied < batch.size;) {
		size_t part = MIN(batch.size - copied, BUFFER_BYTES - draft->buffered);

		memcpy(draft->blocks + draft->buffered, batch.data + copied, part);
		copied += part;
		draft->buffered += part;
		if (draft->buffered == BUFFER_BYTES)
			result = write_buffered(draft);
	}
	if (result == 0 && draft->index.entry_count >= 64 * INDEX_PAGE_ENTRIES)
		result = index_write_pages(draft->task, &draft->index, draft->index_path.text);
	return result;
}

int draft_seal(struct draft *draft, struct segment_summary *summary)
{
	int result = write_buffered(draft);

	if (result == 0)
		result = io_resize(draft->task, draft->file, draft->written);
	if (result == 0)
		result = io_sync(draft->task, draft->file);
	if (result == 0)
		result = index_seal(draft->task, &draft->index, draft->index_path.text, summary);
	return result;
}

void draft_close(struct draft *draft)
{
	if (draft->file >= 0)
		io_close(draft->task, draft->file);
	index_builder_free(&draft->index);
	free(draft->blocks);
}

void draft_discard(struct draft *draft)
{
	int result = io_remove(draft->task, draft->segment_path.text);

	if (result == 0)
		result = io_remove(draft->task, draft->index_path.text);
	(void)result;
}
