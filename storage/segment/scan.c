#include "storage/segment/scan.h"

#include <stdlib.h>

/* The window doubles with each read, so a short look is cheap and a long scan is fast. */
#define FIRST_WINDOW_BYTES (32 * KIB)
#define WINDOW_BYTES MIB

static int read_file(struct scan *scan, uint32_t position, uint8_t *blocks, size_t size)
{
	return io_read(scan->task, scan->file, position, blocks, size);
}

int scan_open(struct scan *scan, struct task *task, const char *path, uint64_t size)
{
	*scan = (struct scan){
		.task = task,
		.size = MIN(size, SEGMENT_BYTES_LIMIT),
		.end_offset = INT64_MAX,
		.read = read_file,
		.file = io_open(task, path, DISK_DIRECT),
	};
	return size > SEGMENT_BYTES_LIMIT ? -EFBIG : MIN(scan->file, 0);
}

void scan_close(struct scan *scan)
{
	if (scan->file >= 0)
		io_close(scan->task, scan->file);
	free(scan->window);
}

static int fill_window(struct scan *scan, uint32_t position, size_t size)
{
	uint32_t from = ALIGN_DOWN(position, BLOCK_BYTES);
	size_t usual = MIN(MAX(2 * scan->window_capacity, FIRST_WINDOW_BYTES), WINDOW_BYTES);
	size_t wanted = MIN(MAX(position - from + size, usual), scan->size - from);

	wanted = ALIGN_UP(wanted, BLOCK_BYTES);
	if (wanted > scan->window_capacity) {
		free(scan->window);
		scan->window = io_allocate_blocks(wanted);
		scan->window_capacity = wanted;
	}

	int result = scan->read(scan, from, scan->window, wanted);
	scan->window_position = from;
	scan->window_size = MAX(result, 0);
	return MIN(result, 0);
}

static bool in_window(const struct scan *scan, uint32_t position, size_t size)
{
	return scan->window && position >= scan->window_position &&
	       position - scan->window_position + size <= scan->window_size;
}

/* The bytes last until the next look. */
static int look(struct scan *scan, uint32_t position, size_t size, const uint8_t **bytes)
{
	if (position + size > scan->size)
		return -EBADMSG;

	int result = in_window(scan, position, size) ? 0 : fill_window(scan, position, size);
	if (result < 0)
		return result;
	if (!in_window(scan, position, size))
		return -EBADMSG;
	*bytes = scan->window + (position - scan->window_position);
	return 0;
}

/* In pieces, so that a damaged length cannot make it reserve that much memory. */
static int check_crc(struct scan *scan, uint32_t position, const uint8_t *header)
{
	size_t size = batch_size(header);
	uint32_t crc = 0;

	for (size_t at = BATCH_AT_ATTRIBUTES, piece; at < size; at += piece) {
		const uint8_t *bytes;

		piece = MIN(size - at, WINDOW_BYTES - BLOCK_BYTES);
		int result = look(scan, position + at, piece, &bytes);
		if (result < 0)
			return result;
		crc = crc32c(crc, bytes, piece);
	}
	return crc == batch_crc(header) ? 0 : -EBADMSG;
}

/*
 * The CRC does not cover the base offset. If damage has raised one, every later batch would seem to
 * go backwards, so a jump counts only if the batch after it agrees.
 */
static int check_jump(struct scan *scan, uint32_t position, const uint8_t *header)
{
	uint32_t after = position + batch_size(header);
	const uint8_t *next;
	int result = look(scan, after, BATCH_HEADER_SIZE, &next);

	if (result < 0)
		return result == -EBADMSG ? 0 : result;
	if (header_is_plausible(next, scan->size - after,
				scan->next_offset + batch_last_offset_delta(header) + 1) &&
	    batch_base_offset(next) <= batch_last_offset(header))
		return -EBADMSG;
	return 0;
}

/* Returns the size of the sound batch that is there. */
static int check_batch(struct scan *scan, uint32_t position)
{
	uint8_t header[BATCH_HEADER_SIZE];
	const uint8_t *bytes;
	int result = look(scan, position, sizeof(header), &bytes);

	if (result < 0)
		return result;
	if (!header_is_plausible(bytes, scan->size - position, scan->next_offset) ||
	    batch_last_offset(bytes) >= scan->end_offset)
		return -EBADMSG;
	memcpy(header, bytes, sizeof(header));
	result = check_crc(scan, position, header);
	if (result == 0 && batch_base_offset(header) > scan->next_offset)
		result = check_jump(scan, position, header);
	return result < 0 ? result : (int)batch_size(header);
}

int scan_next(struct scan *scan, struct slice *batch)
{
	if (scan->position >= scan->size)
		return 0;

	int size = check_batch(scan, scan->position);
	int result = size < 0 ? size : look(scan, scan->position, size, &batch->data);
	if (result < 0)
		return result;
	batch->size = size;
	scan->position += size;
	scan->next_offset = batch_last_offset(batch->data) + 1;
	return 1;
}

static int resume_at(struct scan *scan, uint32_t position)
{
	int result = check_batch(scan, position);

	if (result < 0)
		return result == -EBADMSG ? 0 : result;
	scan->position = position;
	return 1;
}

/* Trying the damaged batch's own length first avoids mistaking a record's value for a batch. */
static int resume_by_length(struct scan *scan)
{
	const uint8_t *header;
	int result = look(scan, scan->position, BATCH_HEADER_SIZE, &header);

	if (result < 0)
		return result == -EBADMSG ? 0 : result;

	size_t size = batch_size(header);
	if (size < BATCH_HEADER_SIZE || size >= scan->size - scan->position)
		return 0;
	return resume_at(scan, scan->position + size);
}

int scan_skip_damage(struct scan *scan)
{
	int result = resume_by_length(scan);

	for (uint32_t at = scan->position + 1; result == 0; at++) {
		const uint8_t *header;

		result = look(scan, at, BATCH_HEADER_SIZE, &header);
		if (result == -EBADMSG) {
			scan->position = scan->size;
			return 0;
		}
		if (result == 0 && batch_magic(header) == BATCH_MAGIC)
			result = resume_at(scan, at);
	}
	return result;
}
