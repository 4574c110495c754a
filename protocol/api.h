/* The Kafka APIs that have a schema. Which of them a broker serves is for the broker to say. */
#pragma once

#include "protocol/messages/api_keys.h" /* enum api_key: API_PRODUCE, API_LIST_OFFSETS, ... */
#include "protocol/wire.h"

struct api_info {
	const char *name; /* as Kafka spells it: "ListOffsets" */
	enum api_key key;
	int16_t min_version;
	int16_t max_version;
	int16_t first_flexible; /* INT16_MAX if none is */
};

struct api_codec {
	const struct message_type *request;
	const struct message_type *response;
};

/* By key, and zeroed where there is no such API. */
extern const struct api_info api_infos[API_KEY_LIMIT];

/* Using this table links every message's codec. To link fewer, name them: &produce_request_type. */
extern const struct api_codec api_codecs[API_KEY_LIMIT];

/* NULL for a key that has no schema. */
static inline const struct api_info *api_find(int key)
{
	return key >= 0 && key < API_KEY_LIMIT && api_infos[key].name ? &api_infos[key] : NULL;
}

static inline bool api_has_version(const struct api_info *api, int16_t version)
{
	return version >= api->min_version && version <= api->max_version;
}
