#include "storage/disk/envelope.h"

#include <errno.h>

#include "protocol/batch.h"

enum {
	AT_CRC = 4,
	AT_VERSION = 8,
	AT_SIZE = 12
};

struct writer envelope_begin(void *space, size_t size)
{
	struct writer writer = writer_of(space, size);

	writer_claim(&writer, ENVELOPE_BYTES);
	return writer;
}

struct slice envelope_end(const struct writer *writer, uint32_t magic)
{
	struct slice all = writer_bytes(writer);
	uint8_t *frame = writer->start;

	store_be32(frame, magic);
	store_be32(frame + AT_VERSION, ENVELOPE_VERSION);
	store_be32(frame + AT_SIZE, all.size - ENVELOPE_BYTES);
	store_be32(frame + AT_CRC, crc32c(0, frame + AT_VERSION, all.size - AT_VERSION));
	return all;
}

int envelope_open(struct slice bytes, uint32_t magic, struct reader *body)
{
	if (bytes.size < ENVELOPE_BYTES || load_be32(bytes.data) != magic)
		return -EBADMSG;

	size_t size = load_be32(bytes.data + AT_SIZE);
	if (size > bytes.size - ENVELOPE_BYTES ||
	    load_be32(bytes.data + AT_CRC) !=
		    crc32c(0, bytes.data + AT_VERSION, ENVELOPE_BYTES - AT_VERSION + size))
		return -EBADMSG;
	if (load_be32(bytes.data + AT_VERSION) != ENVELOPE_VERSION)
		return -EPROTONOSUPPORT;
	*body = reader_of((struct slice){bytes.data + ENVELOPE_BYTES, size}, NULL);
	return 0;
}
