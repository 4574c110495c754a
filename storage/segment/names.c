#include "storage/segment/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define OFFSET_DIGITS 20
#define DIGITS "0123456789"

struct path segment_path(const char *folder, int64_t base_offset, const char *suffix)
{
	char name[NAME_MAX + 1];

	snprintf(name, sizeof(name), "%020" PRId64 "%s", base_offset, suffix);
	return path_join(folder, name);
}

const char *segment_name_parse(const char *name, int64_t *base_offset)
{
	if (strspn(name, DIGITS) != OFFSET_DIGITS)
		return NULL;

	unsigned long long value = strtoull(name, NULL, 10);
	if (value > INT64_MAX)
		return NULL;
	*base_offset = (int64_t)value;
	return name + OFFSET_DIGITS;
}

bool partition_name_format(struct slice topic, int32_t partition, struct partition_name *name)
{
	name->text[0] = '\0';
	if (!topic_name_is_legal(topic) || partition < 0)
		return false;
	snprintf(name->text, sizeof(name->text), "%.*s-%" PRId32, SLICE_ARGS(topic), partition);
	return true;
}

bool partition_name_parse(const char *name, struct slice *topic, int32_t *partition)
{
	const char *dash = strrchr(name, '-');
	struct partition_name again;

	if (!dash)
		return false;
	*topic = (struct slice){(const uint8_t *)name, dash - name};
	*partition = (int32_t)strtol(dash + 1, NULL, 10);
	return partition_name_format(*topic, *partition, &again) && strcmp(again.text, name) == 0;
}

bool name_ends_with(const char *name, const char *suffix)
{
	size_t length = strlen(name);

	return length >= strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
}
