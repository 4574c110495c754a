#include "protocol/header.h"

#define FIXED_SIZE 8

static inline void decode_fixed(struct request_header *header, struct reader *reader)
{
	header->api_key = read_int16(reader);
	header->api_version = read_int16(reader);
	header->correlation_id = read_int32(reader);
}

/* The client id keeps its old form in a flexible header, so that any broker can read it. */
static inline bool decode_rest(struct request_header *header, struct reader *reader, int version)
{
	header->client_id = version >= 1 ? read_string(reader, false, true) : (struct slice){0};
	if (version >= 2)
		reader_skip_tags(reader);
	return reader_ok(reader);
}

static int version_of(const struct request_header *header)
{
	return request_header_version(header->api_key, header->api_version);
}

bool request_header_decode(struct request_header *header, struct reader *reader)
{
	decode_fixed(header, reader);
	return decode_rest(header, reader, version_of(header));
}

bool request_header_decode_as(struct request_header *header, struct reader *reader,
			      int header_version)
{
	decode_fixed(header, reader);
	return decode_rest(header, reader, header_version);
}

size_t request_header_size_as(const struct request_header *header, int header_version)
{
	if (header_version == 0)
		return FIXED_SIZE;
	return FIXED_SIZE + wire_string_size(header->client_id, false) + (header_version >= 2);
}

size_t request_header_size(const struct request_header *header)
{
	return request_header_size_as(header, version_of(header));
}

void request_header_encode_as(const struct request_header *header, struct writer *writer,
			      int header_version)
{
	write_int16(writer, header->api_key);
	write_int16(writer, header->api_version);
	write_int32(writer, header->correlation_id);
	if (header_version >= 1)
		write_string(writer, header->client_id, false, true);
	if (header_version >= 2)
		write_int8(writer, 0);
}

void request_header_encode(const struct request_header *header, struct writer *writer)
{
	request_header_encode_as(header, writer, version_of(header));
}
