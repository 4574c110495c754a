#include "tests/unit/dataplane/net/support/frame.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "base/check.h"

struct frame *frame_create(size_t size)
{
	struct frame *frame = must_allocate(1, sizeof(*frame) + size);

	frame->size = size;
	return frame;
}

struct frame *frame_copy(const void *bytes, size_t size)
{
	struct frame *frame = frame_create(size);

	memcpy(frame->bytes, bytes, size);
	return frame;
}

struct frame *frame_pop(struct list *frames)
{
	struct link *link = list_pop(frames);

	return link ? CONTAINER_OF(link, struct frame, link) : NULL;
}

void frames_free(struct list *frames)
{
	list_for_each(link, frames)
		free(CONTAINER_OF(link, struct frame, link));
	list_init(frames);
}

static size_t link_size(const struct frame *frame)
{
	return load_be16(frame->bytes + 12) == 0x8100 ? 18 : 14;
}

uint16_t frame_type(const struct frame *frame)
{
	return load_be16(frame->bytes + link_size(frame) - 2);
}

uint8_t *frame_network(struct frame *frame)
{
	return frame->bytes + link_size(frame);
}

uint8_t *frame_transport(struct frame *frame)
{
	return frame_network(frame) + (frame_network(frame)[0] & 0x0f) * 4;
}

bool frame_is_tcp(struct frame *frame)
{
	return frame_type(frame) == 0x0800 && frame_network(frame)[9] == IPPROTO_TCP;
}

uint16_t reference_checksum(uint32_t sum, const uint8_t *bytes, size_t size)
{
	uint64_t total = sum;

	for (size_t i = 0; i + 1 < size; i += 2)
		total += load_be16(bytes + i);
	if (size % 2)
		total += (uint32_t)bytes[size - 1] << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return (uint16_t)~total;
}

void frame_seal_ip(struct frame *frame)
{
	uint8_t *ip = frame_network(frame);

	store_be16(ip + 10, 0);
	store_be16(ip + 10, reference_checksum(0, ip, (size_t)(frame_transport(frame) - ip)));
}

void frame_seal_transport(struct frame *frame)
{
	uint8_t *ip = frame_network(frame), *header = frame_transport(frame);
	uint32_t size = load_be16(ip + 2) - (uint32_t)(header - ip), pseudo = 0;
	uint8_t *field = header + (frame_is_tcp(frame) ? 16 : 2);

	if (frame_is_tcp(frame))
		pseudo = (uint16_t)~reference_checksum(IPPROTO_TCP + size, ip + 12, 8);
	store_be16(field, 0);
	store_be16(field, reference_checksum(pseudo, header, size));
}

bool frame_is_sealed(const struct frame *frame)
{
	struct frame *copy = frame_copy(frame->bytes, frame->size);

	frame_seal_ip(copy);
	frame_seal_transport(copy);

	bool same = memcmp(copy->bytes, frame->bytes, frame->size) == 0;
	free(copy);
	return same;
}

void pattern_fill(uint8_t *bytes, uint64_t position, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = pattern_at(position + i);
}

bool pattern_matches(const uint8_t *bytes, uint64_t position, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] != pattern_at(position + i))
			return false;
	return true;
}
