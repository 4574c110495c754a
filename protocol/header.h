/*
 * What comes before a message. A frame is a 32-bit size, then a header, then the message.
 *
 * Request header 0 is the key, version and correlation id; 1 adds the client id; 2 adds tagged
 * fields. Response header 0 is the correlation id; 1 adds tagged fields.
 */
#pragma once

#include "protocol/api.h"

#define FRAME_PREFIX_SIZE 4

struct request_header {
	int16_t api_key;
	int16_t api_version;
	int32_t correlation_id;
	struct slice client_id; /* nullable */
};

/* For any key and version: one with no schema has the header that is not flexible. */
static inline int request_header_version(int16_t api_key, int16_t api_version)
{
	const struct api_info *api = api_find(api_key);

	return api && api_version >= api->first_flexible ? 2 : 1;
}

/* A client must read an ApiVersions reply before it knows the version, so that one never varies. */
static inline int response_header_version(int16_t api_key, int16_t api_version)
{
	return api_key == API_API_VERSIONS ? 0 : request_header_version(api_key, api_version) - 1;
}

/* These follow the header's own key and version, and do not ask that either be supported. */
bool request_header_decode(struct request_header *header, struct reader *reader) MUST_USE;
size_t request_header_size(const struct request_header *header);
void request_header_encode(const struct request_header *header, struct writer *writer);

static inline size_t response_header_size(int header_version)
{
	return header_version >= 1 ? 5 : 4;
}

static inline void response_header_encode(int32_t correlation_id, struct writer *writer,
					  int header_version)
{
	write_int32(writer, correlation_id);
	if (header_version >= 1)
		write_int8(writer, 0);
}

MUST_USE static inline bool response_header_decode(int32_t *correlation_id, struct reader *reader,
						   int header_version)
{
	*correlation_id = read_int32(reader);
	if (header_version >= 1)
		reader_skip_tags(reader);
	return reader_ok(reader);
}
