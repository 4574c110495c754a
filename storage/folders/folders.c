/* The life of `struct folders`. What a start checks is in start.c. */
#include "storage/folders/folders.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/check.h"
#include "base/logger.h"
#include "base/random.h"
#include "base/text.h"
#include "storage/folders/stamp.h"
#include "storage/folders/start.h"

#define METADATA_FOLDER "metadata"

void folder_fail(struct folder *folder, const char *why)
{
	if (!atomic_exchange(&folder->failed, true))
		logger_error("the log folder %s is offline, with its partitions, until the next "
			     "start: %s",
			     folder->path, why);
}

static struct folder *find_folder(struct folders *folders, const char *path)
{
	for (unsigned i = 0; i < folders->count; i++)
		if (strcmp(folders->all[i].path, path) == 0)
			return &folders->all[i];
	return NULL;
}

static char *make_absolute(const char *path)
{
	char *here = path[0] == '/' ? NULL : getcwd(NULL, 0), *absolute;

	if (!here)
		return must_copy_text(path);
	ASSERT(asprintf(&absolute, "%s/%s", here, path + (strncmp(path, "./", 2) ? 0 : 2)) >= 0);
	free(here);
	return absolute;
}

/* Gives the folder with this path, adding it if it is new. */
static int name_folder(struct folders *folders, const char *given, struct folder **folder,
		       struct error *error)
{
	size_t length = text_trim_slashes(slice_of(given)).size;

	if (length == 0 || length > FOLDER_PATH_LIMIT || strchr(given, '\n'))
		return error_set(
			error, -EINVAL,
			"a data folder's path must be one line of 1 to %d bytes: \"%.100s\"",
			FOLDER_PATH_LIMIT, given);

	char *path = memcpy(must_allocate(length + 1, 1), given, length);
	*folder = find_folder(folders, path);
	if (*folder) {
		free(path);
		return 0;
	}
	*folder = &folders->all[folders->count++];
	(*folder)->path = path;
	(*folder)->absolute_path = make_absolute(path);
	(*folder)->lock = -1;
	return 0;
}

static int name_folders(struct folders *folders, const struct folders_options *options,
			struct error *error)
{
	struct folder *folder;

	if (options->path_count == 0 || options->path_count > FOLDER_LIMIT)
		return error_set(error, -EINVAL, "log.dirs has %zu folders; it takes 1 to %d",
				 options->path_count, FOLDER_LIMIT);
	for (size_t i = 0; i < options->path_count; i++) {
		if (name_folder(folders, options->paths[i], &folder, error) < 0)
			return -EINVAL;
		if (folders->count != ++folders->log_count)
			return error_set(error, -EINVAL, "log.dirs names %s twice", folder->path);
	}
	if (name_folder(folders,
			options->metadata_path ? options->metadata_path : options->paths[0],
			&folders->metadata, error) < 0)
		return -EINVAL;

	struct path path = path_join(folders->metadata->path, METADATA_FOLDER);
	folders->metadata_path = must_copy_text(path.text);
	return 0;
}

static void release(struct task *task, struct folders *folders)
{
	for (unsigned i = 0; i < folders->count; i++) {
		if (task && folders->all[i].lock >= 0)
			io_close(task, folders->all[i].lock);
		disk_listing_free(&folders->all[i].deleted);
		free(folders->all[i].path);
		free(folders->all[i].absolute_path);
	}
	catalog_destroy(&folders->catalog);
	free(folders->metadata_path);
	free(folders);
}

int folders_open(struct folders **folders, const struct folders_options *options,
		 struct error *error)
{
	struct blocking_io io;
	int result = blocking_io_begin(&io, options->disk, error);

	if (result < 0)
		return result;

	struct folders *made = must_allocate(1, sizeof(*made));
	made->node_id = options->node_id;
	made->disk = options->disk;
	made->seed = options->seed;
	if (!made->seed)
		random_secure(&made->seed, sizeof(made->seed));
	catalog_init(&made->catalog);
	result = name_folders(made, options, error);
	if (result == 0)
		result = folders_start(&io.task, made, options->clock, error);
	if (result < 0)
		release(&io.task, made);
	else
		*folders = made;
	blocking_io_end(&io);
	return result;
}

/* Only the first open after a crash syncs a log's names, and a clean stop would hide that crash. */
static int sync_unopened_logs(struct task *task, struct catalog *catalog,
			      const struct folder *folder)
{
	struct disk_listing listing;
	int result = io_list(task, folder->path, &listing);

	for (size_t i = 0; result == 0 && i < listing.count; i++) {
		const char *name = listing.entries[i].name;

		if (catalog_never_opened(catalog, name))
			result = io_sync_folder(task, path_join(folder->path, name).text);
	}
	disk_listing_free(&listing);
	return result;
}

/* A failure only makes the next start more careful. */
static void mark_clean_stop(struct task *task, struct catalog *catalog, const struct folder *folder)
{
	struct path path = path_join(folder->path, CLEAN_STOP_NAME);

	if ((!folder->stopped_cleanly && sync_unopened_logs(task, catalog, folder) < 0) ||
	    io_store(task, path.text, (struct slice){0}) < 0 ||
	    io_sync_folder(task, folder->path) < 0)
		logger_warn("cannot write %s; the next start will count as one after a crash",
			    path.text);
}

void folders_close(struct folders *folders)
{
	unsigned made = atomic_load(&folders->stores_made);
	bool all_stopped = made == atomic_load(&folders->stores_stopped);
	struct blocking_io io;
	struct error error;

	if (blocking_io_begin(&io, folders->disk, &error) < 0) {
		logger_warn("cannot mark a clean stop: %s", error.text);
		release(NULL, folders);
		return;
	}
	for (unsigned i = 0; i < folders->log_count; i++) {
		const struct folder *folder = &folders->all[i];

		if (!folder_failed(folder) && (made ? all_stopped : folder->stopped_cleanly))
			mark_clean_stop(&io.task, &folders->catalog, folder);
	}
	release(&io.task, folders);
	blocking_io_end(&io);
}

const char *folders_metadata_path(const struct folders *folders)
{
	return folders->metadata_path;
}

struct uuid folders_metadata_id(const struct folders *folders)
{
	return folders->metadata->id;
}

struct uuid folders_cluster_id(const struct folders *folders)
{
	return folders->cluster_id;
}

int folders_set_cluster_id(struct folders *folders, struct uuid id, struct error *error)
{
	struct blocking_io io;

	if (uuid_equal(id, folders->cluster_id))
		return 0;
	if (!uuid_is_zero(folders->cluster_id))
		return error_set(error, -EINVAL,
				 "%s belongs to cluster %s, not %s; give this node empty folders",
				 folders->metadata->path, uuid_format(folders->cluster_id).text,
				 uuid_format(id).text);

	int result = blocking_io_begin(&io, folders->disk, error);
	if (result < 0)
		return result;
	folders->cluster_id = id;
	for (unsigned i = 0; result == 0 && i < folders->count; i++) {
		const struct folder *folder = &folders->all[i];

		result = folder_failed(folder) ? 0 : stamp_write(&io.task, folders, folder);
		if (result < 0) {
			folders->cluster_id = (struct uuid){{0}};
			error_format(error, "cannot stamp %s: %s", folder->path, strerror(-result));
		}
	}
	blocking_io_end(&io);
	return result;
}

bool folders_stopped_cleanly(const struct folders *folders)
{
	for (unsigned i = 0; i < folders->log_count; i++)
		if (!folders->all[i].stopped_cleanly)
			return false;
	return true;
}

void folders_throttle_moves(struct folders *folders, int64_t rate)
{
	/* What was copied under another rate is not owed under this one. */
	if (atomic_exchange(&folders->move_rate, rate) != rate)
		atomic_store(&folders->moves_resume_ns, 0);
}

size_t folders_count(const struct folders *folders)
{
	return folders->log_count;
}

struct folder_info folders_info(const struct folders *folders, size_t index)
{
	const struct folder *folder = &folders->all[index];

	return (struct folder_info){folder->path, folder->absolute_path, folder->id,
				    folder_failed(folder), folder->is_new};
}
