#include "protocol/header.h"

#define FIXED_SIZE 8

static bool is_flexible(const struct request_header *header)
{
	return request_header_version(header->api_key, header->api_version) >= 2;
}

/* The client id keeps its old form in a flexible header, so that any broker can read it. */
bool request_header_decode(struct request_header *header, struct reader *reader)
{
	header->api_key = read_int16(reader);
	header->api_version = read_int16(reader);
	header->correlation_id = read_int32(reader);
	header->client_id = read_string(reader, false, true);
	if (is_flexible(header))
		reader_skip_tags(reader);
	return reader_ok(reader);
}

size_t request_header_size(const struct request_header *header)
{
	return FIXED_SIZE + wire_string_size(header->client_id, false) + is_flexible(header);
}

void request_header_encode(const struct request_header *header, struct writer *writer)
{
	write_int16(writer, header->api_key);
	write_int16(writer, header->api_version);
	write_int32(writer, header->correlation_id);
	write_string(writer, header->client_id, false, true);
	if (is_flexible(header))
		write_int8(writer, 0);
}
