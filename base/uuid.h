/* The 128-bit ids of topics, clusters and folders, written as Kafka does: URL-safe base64. */
#pragma once

#include <string.h>

#include "base/common.h"

struct uuid {
	uint8_t bytes[16];
};

struct uuid_text {
	char text[23];
};

static inline bool uuid_equal(struct uuid a, struct uuid b)
{
	return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

static inline bool uuid_is_zero(struct uuid id)
{
	return uuid_equal(id, (struct uuid){{0}});
}

/* Never one of Kafka's reserved ids, nor one whose text starts with a dash. */
struct uuid uuid_random(void);

struct uuid_text uuid_format(struct uuid id);
bool uuid_parse(const char *text, struct uuid *id) MUST_USE;
