#include "storage/ledger/epochs.h"

#include <stdlib.h>

#define ENTRY_BYTES 12

static void set_count(struct epochs *epochs, uint32_t count)
{
	epochs->count = count;
	epochs->latest_plus_one = count ? (int32_t)(epochs->entries[count - 1].epoch + 1U) : 0;
}

void epochs_cut_end(struct epochs *epochs, int64_t offset)
{
	while (epochs->count && epochs->entries[epochs->count - 1].offset >= offset)
		set_count(epochs, epochs->count - 1);
}

void epochs_begin(struct epochs *epochs, int32_t epoch, int64_t offset)
{
	if (epoch < 0 || epoch == epochs_latest(epochs))
		return;
	epochs_cut_end(epochs, offset);
	while (epochs->count && epochs_latest(epochs) > epoch)
		set_count(epochs, epochs->count - 1);
	if (epoch == epochs_latest(epochs))
		return;
	epochs->entries = must_resize(epochs->entries, epochs->count + 1, sizeof(*epochs->entries));
	epochs->entries[epochs->count] = (struct log_epoch){epoch, offset};
	set_count(epochs, epochs->count + 1);
}

static uint32_t count_begun_by(const struct epochs *epochs, int64_t offset)
{
	uint32_t count = epochs->count;

	while (count && epochs->entries[count - 1].offset > offset)
		count--;
	return count;
}

void epochs_cut_start(struct epochs *epochs, int64_t offset)
{
	uint32_t begun = count_begun_by(epochs, offset);

	if (begun == 0)
		return;
	epochs->count -= begun - 1;
	memmove(epochs->entries, epochs->entries + begun - 1,
		epochs->count * sizeof(*epochs->entries));
	epochs->entries[0].offset = offset;
}

int32_t epochs_at(const struct epochs *epochs, int64_t offset)
{
	uint32_t begun = count_begun_by(epochs, offset);

	return begun ? epochs->entries[begun - 1].epoch : -1;
}

struct log_epoch epochs_end(const struct epochs *epochs, int32_t epoch, int64_t log_end)
{
	uint32_t next = epochs->count;

	if (epoch < 0 || epoch > epochs_latest(epochs))
		return (struct log_epoch){-1, -1};
	while (next && epochs->entries[next - 1].epoch > epoch)
		next--;
	return (struct log_epoch){
		.epoch = next ? epochs->entries[next - 1].epoch : epoch,
		.offset = next < epochs->count ? epochs->entries[next].offset : log_end,
	};
}

size_t epochs_size(const struct epochs *epochs)
{
	return 4 + (size_t)epochs->count * ENTRY_BYTES;
}

void epochs_encode(const struct epochs *epochs, struct writer *writer)
{
	write_uint32(writer, epochs->count);
	for (uint32_t i = 0; i < epochs->count; i++) {
		write_int32(writer, epochs->entries[i].epoch);
		write_int64(writer, epochs->entries[i].offset);
	}
}

void epochs_decode(struct epochs *epochs, struct reader *reader)
{
	for (uint32_t left = read_uint32(reader); left && reader_ok(reader); left--) {
		int32_t epoch = read_int32(reader);

		epochs_begin(epochs, epoch, read_int64(reader));
	}
}

void epochs_free(struct epochs *epochs)
{
	free(epochs->entries);
	*epochs = (struct epochs){0};
}
