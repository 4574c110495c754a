#include "dataplane/partition/parcel.h"

size_t parcel_spliced_bytes(const struct parcel *parcel)
{
	size_t size = 0;

	for (const struct splice *splice = parcel->splices; splice; splice = splice->next)
		size += splice->extract->size;
	return size;
}

static void place_splice(void *owner UNUSED, size_t position, void *splice, size_t size UNUSED)
{
	((struct splice *)splice)->position = position;
}

struct writer parcel_writer(struct parcel *parcel)
{
	struct writer writer = writer_of(parcel->bytes, parcel->size);

	writer.gap = place_splice;
	return writer;
}

static bool write_bytes_until(struct parcel *parcel, size_t position, struct stream *stream,
			      size_t *moved)
{
	if (parcel->written == position)
		return true;

	size_t taken =
		stream_write(stream, parcel->bytes + parcel->written, position - parcel->written);
	parcel->written += taken;
	*moved += taken;
	return parcel->written == position;
}

static bool write_pieces(struct parcel *parcel, struct stream *stream, size_t *moved)
{
	if (!parcel->piece)
		parcel->piece = parcel->splices->extract->first;
	for (; parcel->piece; parcel->piece = parcel->piece->next) {
		struct loan rest = parcel->piece->loan;

		rest.data += parcel->piece_written;
		rest.size -= parcel->piece_written;

		size_t taken = rest.buffer ? stream_write_loan(stream, &rest)
					   : stream_write(stream, rest.data, rest.size);
		*moved += taken;
		parcel->piece_written += taken;
		if (taken < rest.size)
			return false;
		parcel->piece_written = 0;
	}
	return true;
}

static void drop_splice(struct parcel *parcel, struct shard *shard)
{
	struct splice *splice = parcel->splices;

	parcel->splices = splice->next;
	extract_release(splice->extract, shard);
}

bool parcel_write(struct parcel *parcel, struct stream *stream, struct shard *shard, size_t *moved)
{
	while (parcel->splices) {
		if (!write_bytes_until(parcel, parcel->splices->position, stream, moved) ||
		    !write_pieces(parcel, stream, moved))
			return false;
		drop_splice(parcel, shard);
	}
	return write_bytes_until(parcel, parcel->size, stream, moved);
}

void parcel_discard(struct parcel *parcel, struct shard *shard)
{
	while (parcel->splices)
		drop_splice(parcel, shard);
}
