#include "control/broker/history.h"

#include <stdlib.h>

#include "control/controller/api/exchange.h"

#define HISTORY_BYTES (16 * MIB)
#define ANSWER_BYTES MIB

static struct slice *entry_at(struct history *history, int64_t offset)
{
	return &history->entries[(uint64_t)offset % HISTORY_ENTRIES];
}

static bool follows_on_from(const struct history *history, int64_t offset)
{
	return history->count && offset >= history->last_offset - (int64_t)history->count;
}

static void drop_snapshot(struct history *history)
{
	free((void *)history->snapshot.data);
	history->snapshot = (struct slice){0};
}

static void drop_oldest(struct history *history)
{
	struct slice *oldest = entry_at(history, history->last_offset - (int64_t)--history->count);

	history->bytes -= oldest->size;
	free((void *)oldest->data);
}

void history_add(struct history *history, struct slice entry, int64_t offset)
{
	uint8_t *copy = must_allocate(entry.size + 4, 1);

	store_be32(copy, (uint32_t)entry.size);
	memcpy(copy + 4, entry.data, entry.size);
	while (history->count == HISTORY_ENTRIES || history->bytes > HISTORY_BYTES)
		drop_oldest(history);
	*entry_at(history, offset) = (struct slice){copy, entry.size + 4};
	history->last_offset = offset;
	history->count++;
	history->bytes += entry.size + 4;
	if (!follows_on_from(history, history->snapshot_offset))
		drop_snapshot(history);
}

void history_clear(struct history *history)
{
	while (history->count)
		drop_oldest(history);
	drop_snapshot(history);
}

static struct slice answer_with_entries(struct history *history, int64_t after)
{
	int64_t last = after;
	size_t size = 0;

	while (last < history->last_offset && size < ANSWER_BYTES)
		size += entry_at(history, ++last)->size;

	struct writer writer = writer_of(must_allocate(size + 1, 1), size);

	while (after < last)
		write_raw(&writer, *entry_at(history, ++after));

	struct slice answer =
		message_encode(&follow_response_type,
			       &(struct follow_response){.entries = writer_bytes(&writer)}, 0);

	free(writer.start);
	return answer;
}

static struct slice answer_with_snapshot(struct history *history, const struct image *image,
					 const struct follow_request *request)
{
	if (!history->snapshot.data) {
		history->snapshot = snapshot_write(image);
		history->snapshot_offset = image->offset;
	}

	size_t size = history->snapshot.size;
	bool resumes = request->snapshot_offset == history->snapshot_offset &&
		       (uint64_t)request->snapshot_position < size;
	size_t position = resumes ? (size_t)request->snapshot_position : 0;
	struct follow_response response = {
		.snapshot_offset = history->snapshot_offset,
		.snapshot_size = (int64_t)size,
		.snapshot_position = (int64_t)position,
		.snapshot_part = {history->snapshot.data + position,
				  MIN(size - position, ANSWER_BYTES)},
	};

	return message_encode(&follow_response_type, &response, 0);
}

struct slice history_answer(struct history *history, const struct image *image,
			    const struct follow_request *request)
{
	if (request->offset >= image->offset)
		return message_encode(&follow_response_type, &(struct follow_response){0}, 0);
	if (follows_on_from(history, request->offset))
		return answer_with_entries(history, request->offset);
	return answer_with_snapshot(history, image, request);
}
