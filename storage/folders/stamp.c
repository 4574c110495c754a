#include "storage/folders/stamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/text.h"

#define STAMP_VERSION 1
#define STAMP_BYTES_LIMIT (64 * KIB)
#define LOG_FOLDER_KEY "log.dir"

struct value {
	char text[FOLDER_PATH_LIMIT + 1];
};

/* Finds the key's next line from `*at`, and moves past it. */
static bool next_value(const char **at, const char *key, struct value *value)
{
	while (**at) {
		const char *line = *at;
		size_t length = strcspn(line, "\n");
		size_t skipped = strlen(key) + 1;

		*at += length + (line[length] == '\n');
		if (length >= skipped && strncmp(line, key, skipped - 1) == 0 &&
		    line[skipped - 1] == '=') {
			snprintf(value->text, sizeof(value->text), "%.*s", (int)(length - skipped),
				 line + skipped);
			return true;
		}
	}
	return false;
}

static int parse_number(const char *text, const char *key, int64_t *number, struct error *error)
{
	struct value value;

	if (!next_value(&text, key, &value))
		return error_set(error, -EINVAL, "%s is missing", key);
	if (text_parse_integer(text_trim(value.text), 0, INT32_MAX, number, error) < 0)
		return error_wrap(error, -EINVAL, "%s", key);
	return 0;
}

static int parse_id(const char *text, const char *key, struct uuid *id, struct error *error)
{
	struct value value;

	if (!next_value(&text, key, &value) || !uuid_parse(text_trim(value.text), id))
		return error_set(error, -EINVAL, "%s is missing, or is not an id", key);
	return 0;
}

static int parse(struct stamp *stamp, struct error *error)
{
	int64_t version;
	int64_t node_id = 0;
	int result = parse_number(stamp->text, "version", &version, error);

	if (result == 0 && version != STAMP_VERSION)
		return error_set(error, -EINVAL,
				 "version %" PRId64 " is not one that this Millrace reads",
				 version);
	if (result == 0)
		result = parse_number(stamp->text, "node.id", &node_id, error);
	if (result == 0)
		result = parse_id(stamp->text, "cluster.id", &stamp->cluster_id, error);
	if (result == 0)
		result = parse_id(stamp->text, "directory.id", &stamp->directory_id, error);
	stamp->node_id = (int32_t)node_id;
	return result;
}

int stamp_read(struct task *task, const char *folder, struct stamp *stamp, struct error *error)
{
	struct path path = path_join(folder, STAMP_NAME);
	struct slice bytes;
	int result = io_load(task, path.text, STAMP_BYTES_LIMIT, &bytes);

	*stamp = (struct stamp){0};
	if (result < 0)
		return error_set(error, result, "cannot read %s: %s", path.text, strerror(-result));
	result = text_decode(path.text, bytes.data, bytes.size, &stamp->text, error);
	free((void *)bytes.data);
	if (result < 0)
		return -EINVAL;
	return parse(stamp, error) < 0 ? error_wrap(error, -EINVAL, "%s", path.text) : 0;
}

bool stamp_lists_log_folder(const struct stamp *stamp, const char *path)
{
	struct value value;

	for (const char *at = stamp->text; at && next_value(&at, LOG_FOLDER_KEY, &value);)
		if (strcmp(value.text, path) == 0)
			return true;
	return false;
}

int stamp_write(struct task *task, const struct folders *folders, const struct folder *folder)
{
	struct path path = path_join(folder->path, STAMP_NAME);
	char *text = must_allocate(STAMP_BYTES_LIMIT, 1);
	size_t size = snprintf(text, STAMP_BYTES_LIMIT,
			       "# Written by Millrace. Do not edit.\nversion=%d\nnode.id=%" PRId32
			       "\ncluster.id=%s\ndirectory.id=%s\n",
			       STAMP_VERSION, folders->node_id,
			       uuid_format(folders->cluster_id).text, uuid_format(folder->id).text);

	/* A new folder is listed only once it has its own stamp, or it would look lost. */
	for (unsigned i = 0; i < folders->log_count; i++)
		if (folders->all[i].in_use)
			size += snprintf(text + size, STAMP_BYTES_LIMIT - size,
					 LOG_FOLDER_KEY "=%s\n", folders->all[i].path);

	int result = io_replace(task, path.text, (struct slice){(uint8_t *)text, size});
	free(text);
	return result < 0 ? result : io_sync_folder(task, folder->path);
}
